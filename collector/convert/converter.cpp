#include "convert/converter.hpp"

#include "analysis/code_map.hpp"
#include "convert/remapping.hpp"
#include "convert/unwind.hpp"
#include "perf/data_source.hpp"
#include "protocol/channel.hpp"
#include "support/text.hpp"

namespace memsample {
namespace {

bool is_plausible_user_address(std::uint64_t address) {
    return address >= 64 * kib && address >> 47 == 0;
}

/// The event's own kind wins, since kernels have marked the stores of Intel's E-cores as loads.
AccessKind reported_kind(const SampleRecord& record, const EventRole& role) {
    return role.kind != AccessKind::unknown ? role.kind : access_kind_of(record.data_source);
}

bool is_wanted(const SampleRecord& record, const EventRole& role) {
    const AccessKind kind = reported_kind(record, role);
    return (!role.only_accesses || kind != AccessKind::unknown) &&
           (!role.only_user_space || (!record.in_kernel && record.address >> 63 == 0)) &&
           (role.min_latency == 0 || (kind == AccessKind::load && record.latency >= role.min_latency));
}

} // namespace

Converter::Converter(SessionWriter& writer, Surroundings& surroundings, SearchPaths paths,
                     std::uint64_t start_wall_time)
    : writer_(writer), surroundings_(surroundings), names_(writer, std::move(paths), start_wall_time),
      processes_(writer, surroundings), catalogue_(writer, names_, surroundings), code_(surroundings), gaps_(writer),
      heaps_(writer, catalogue_), watcher_(writer, processes_, catalogue_, surroundings),
      kernel_code_(std::make_shared<CodeFile>(ModuleFiles{{.path = std::string(kernel_module)}})),
      own_code_(std::make_shared<CodeFile>(ModuleFiles{{.path = "[memsample]"}})) {}

void Converter::succeed(Converter& earlier) {
    processes_.succeed(earlier.processes_);
    catalogue_.succeed(earlier.catalogue_);
    gaps_.succeed(earlier.gaps_);
}

void Converter::add(const PerfRecord& record, const EventRole& role) {
    thread_locals_.note_record(record);
    std::visit(
        [&]<class Body>(const Body& body) {
            if constexpr (std::is_same_v<Body, SampleRecord>) {
                gaps_.note_sample(record.cpu, record.time);
                add_sample(body, role, record.time);
            } else if constexpr (std::is_same_v<Body, LostRecord>) {
                gaps_.add_loss(role.stream, body, record.cpu, record.time);
                if (body.in_ring) {
                    processes_.note_loss();
                }
            } else if constexpr (std::is_same_v<Body, ThrottleRecord>) {
                gaps_.add_throttle(role.stream, body, record.time);
            } else if constexpr (std::is_same_v<Body, MmapRecord>) {
                if (const std::vector<Mapping> displaced = processes_.apply(body, record.time); !displaced.empty()) {
                    forget_displaced(*processes_.find(body.pid), heaps_, displaced, record.time);
                }
            } else if constexpr (!std::is_same_v<Body, std::monostate>) {
                end_heap_if_over(record, false);
                processes_.apply(body, record.time);
                end_heap_if_over(record, true);
            }
        },
        record.body);
}

void Converter::finish(std::uint64_t all_lost, std::uint64_t time, const std::function<bool(double)>& keep_waiting) {
    set_paused(false, time);
    gaps_.finish(all_lost, time);
    writer_.flush();
    names_.finish(keep_waiting);
}

void Converter::end_heap_if_over(const PerfRecord& record, bool is_applied) {
    const auto* const name = std::get_if<CommRecord>(&record.body);
    const auto* const task = std::get_if<TaskRecord>(&record.body);
    const std::uint32_t pid = !is_applied && name != nullptr && name->is_exec                            ? name->pid
                              : is_applied && task != nullptr && task->is_exit && !is_running(task->pid) ? task->pid
                                                                                                         : 0;
    if (LiveProcess* const process = pid != 0 ? processes_.find(pid) : nullptr) {
        heaps_.end_process(*process, record.time);
    }
}

void Converter::set_paused(bool is_paused, std::uint64_t time) {
    if (paused_since_ && !is_paused) {
        writer_.add(Gap{0, GapKind::paused, *paused_since_, time});
    }
    paused_since_ = is_paused ? std::optional(paused_since_.value_or(time)) : std::nullopt;
}

Id Converter::data_region(LiveProcess& process, Mapping* mapping, std::uint64_t address, std::uint64_t time,
                          Extent& valid) {
    const std::size_t large_regions = process.large_regions.size();
    Id region = thread_locals_.region_id(process, address, time, valid);
    region = region == 0 && process.heap ? heaps_.region_id(process, address, valid) : region;
    if (region == 0) {
        region = catalogue_.region_id(process, mapping, address);
        // Describing a mapping may have split it.
        mapping = process.space.find(address);
        if (process.heap && mapping != nullptr && !mapping->image &&
            (mapping->kind == Mapping::Kind::heap || mapping->kind == Mapping::Kind::arena ||
             mapping->kind == Mapping::Kind::anonymous)) {
            const Id neighbourhood = heaps_.neighbourhood_id(process, address, time, valid);
            region = neighbourhood != 0 ? neighbourhood : region;
        }
    }
    if (process.large_regions.size() > large_regions) {
        watcher_.note_large_regions(process.record.pid, time);
    }
    return region;
}

Id Converter::access_site(const CodePoint& point, const Site& site, const x86::Registers* registers) {
    const Id last = catalogue_.last_site();
    const Id id = catalogue_.site_id(point.code.get(), site);
    // The agent's and the recorder's own code is all one site, at offset 0.
    if (id > last && site.kind != AccessKind::unknown && point.code && site.offset != 0) {
        CodeReader::Context context = code_.context_of(*point.code, site.offset, point.base, registers);
        if (context.usage.stride != 0 || context.usage.is_updated) {
            context.usage.id = id;
            writer_.add(context.usage);
        }
        if (!context.clues.empty()) {
            names_.add(NameWorker::TypeRequest{point.code->files(), id, site.offset, std::move(context.clues)});
        }
    }
    return id;
}

Id Converter::allocation_chain(LiveProcess& process, std::span<const std::uint64_t> return_addresses) {
    Id call = 0;
    std::tuple<CodePoint, Id, std::uint64_t> innermost;
    for (auto address = return_addresses.rbegin(); address != return_addresses.rend(); ++address) {
        const CodePoint point = locate_code(process, *address - 1);
        const bool with_lines = !point.code || !is_runtime_library(point.code->files()->module.path);
        const Id site = catalogue_.site_id(point.code.get(), {.offset = *address - 1 - point.base}, with_lines);
        call = catalogue_.call_id(call, site);
        innermost = with_lines && point.code ? std::tuple(point, site, *address - point.base) : innermost;
    }
    if (const auto& [point, site, offset] = innermost; site != 0 && typed_allocators_.insert(site).second) {
        names_.add(NameWorker::TypeRequest{point.code->files(), site, offset - 1,
                                           code_.result_clues(*point.code, offset, point.base)});
    }
    return call;
}

Converter::CodePoint Converter::locate_code(LiveProcess& process, std::uint64_t ip) {
    const Mapping* const mapping = process.space.find(ip);
    if (mapping == nullptr || !mapping->code) {
        return {};
    }
    catalogue_.module_id(*mapping->code);
    return {mapping->code, mapping->code_base()};
}

Converter::CodeSpot Converter::site_at(std::uint32_t pid, std::uint64_t time, std::uint64_t pc, Site access) {
    LiveProcess& process = processes_.process(pid, time);
    if (process.space.find(pc) == nullptr) {
        processes_.find_unreported(process, pc, time);
    }
    const CodePoint point = locate_code(process, pc);
    access.offset = pc - point.base;
    return {access_site(point, access, nullptr), point.base};
}

Converter::DataSpot Converter::region_at(std::uint32_t pid, std::uint64_t time, std::uint64_t address,
                                         std::uint64_t earliest) {
    constexpr std::uint64_t page = 4 * kib;
    LiveProcess& process = processes_.process(pid, time);
    Mapping* known = process.space.find_data(address);
    if (known == nullptr) {
        known = process.space.find_unmapped(address, std::min(earliest, time));
    }
    Extent valid{0, UINT64_MAX};
    const Id region = data_region(
        process, known != nullptr ? known : processes_.find_unreported(process, address, time), address, time, valid);
    const Mapping* const mapping = process.space.find(address);
    const std::uint64_t page_start = address / page * page;
    const Extent bounds = mapping != nullptr ? Extent{mapping->start, mapping->end}
                                             : Extent{page_start, page_start + std::min(page, ~page_start)};
    return {region, std::max(valid.begin, bounds.begin), std::min(valid.end, bounds.end),
            mapping != nullptr && mapping->image ? &mapping->image->files()->module : nullptr,
            mapping != nullptr ? mapping->image_base : 0};
}

Id Converter::thread_at(std::uint32_t pid, std::uint32_t tid, std::uint64_t time) {
    LiveProcess& process = processes_.process(pid, time);
    thread_locals_.note_thread(process, tid, 0, time);
    return processes_.thread_id(process, tid);
}

x86::Blame Converter::blame(const SampleRecord& record, std::uint64_t ip, const EventRole& role, const CodePoint& point,
                            const x86::Registers& registers) {
    const std::uint64_t offset = ip - point.base;
    if (role.source == Source::timer && record.address == 0) {
        const bool can_decode =
            point.code && !record.in_kernel &&
            (record.register_mask & x86::sampled_general_registers) == x86::sampled_general_registers;
        return can_decode && role.has_x86_registers ? code_.blame(*point.code, offset, registers, point.base)
                                                    : x86::Blame{offset};
    }
    x86::Blame blame{offset, reported_kind(record, role), 0, record.address};
    // A fault on the instruction's own bytes is a fetch.
    const bool is_data_fault = role.source == Source::faults && record.address - record.ip >= 15;
    if (point.code && record.address != 0 && (is_data_fault || record.exact_ip)) {
        const CodeReader::Access access = code_.access_at(*point.code, offset);
        blame.size = access.size;
        if (blame.kind == AccessKind::unknown && !access.copies_string) {
            blame.kind = access.kind;
        } else if (blame.kind == AccessKind::unknown && (registers.known & x86::set_of(x86::rdi)) != 0) {
            const bool at_destination =
                record.address - registers.values[x86::rdi] <= record.address - registers.values[x86::rsi];
            blame.kind = at_destination ? AccessKind::store : AccessKind::load;
        }
    }
    return blame;
}

Id Converter::call_chain(LiveProcess& process, const SampleRecord& record, const x86::Registers& registers) {
    std::vector<std::uint64_t> callers = unwind(record, registers, [&](std::uint64_t address) -> const UnwindRule* {
        const CodePoint point = locate_code(process, address);
        if (!point.code) {
            return nullptr;
        }
        const std::optional<UnwindRule>& rule = code_.unwind_rule_at(*point.code, address - point.base);
        return rule ? &*rule : nullptr;
    });
    // From the first address that isn't code, the chain is whatever lay on the stack.
    callers.erase(
        std::ranges::find_if(callers, [&](std::uint64_t address) { return !locate_code(process, address).code; }),
        callers.end());
    Id call = 0;
    for (auto address = callers.rbegin(); address != callers.rend(); ++address) {
        const CodePoint point = locate_code(process, *address);
        call = catalogue_.call_id(call, catalogue_.site_id(point.code.get(), {.offset = *address - point.base}));
    }
    return call;
}

void Converter::add_sample(const SampleRecord& record, const EventRole& role, std::uint64_t time) {
    if (role.stream == 0 || (role.samples_whole_cpu && !processes_.is_running(record.pid))) {
        return;
    }
    ++samples_taken_;
    if (paused_since_ || !is_wanted(record, role)) {
        paused_time_ += paused_since_ && role.source == Source::timer ? record.period : 0;
        return;
    }
    LiveProcess& process = processes_.process(record.pid, time);
    x86::Registers registers = role.has_x86_registers ? x86::registers_of(record) : x86::Registers{};
    if ((registers.known & x86::set_of(x86::rsp)) != 0) {
        Catalogue::note_stack(process, record.tid, registers.values[x86::rsp]);
    }
    thread_locals_.note_thread(process, record.tid, registers.values[x86::rsp], time);
    if (!record.in_kernel && process.space.find(record.ip) == nullptr) {
        processes_.find_unreported(process, record.ip, time);
    }
    const auto original = original_place_ && !record.in_kernel ? original_place_(record.pid, record.ip) : std::nullopt;
    const std::uint64_t ip = !original                                                ? record.ip
                             : role.source == Source::timer && original->next_pc != 0 ? original->next_pc
                                                                                      : original->access_pc;
    // Naming the recorder's own samples would be work that draws more of them.
    const CodePoint point = record.in_kernel                        ? CodePoint{kernel_code_}
                            : surroundings_.is_recorder(record.pid) ? CodePoint{own_code_, ip}
                                                                    : locate_code(process, ip);
    thread_locals_.note_code(process, record.tid, point.code.get(), time);
    const bool in_agent = point.code && agent::is_agent_file(base_name(point.code->files()->module.path));
    x86::Blame access{in_agent ? 0 : ip - point.base, reported_kind(record, role)};
    if (original && role.source != Source::timer) {
        access.address = record.address;
    } else if (point.code != own_code_ && !in_agent && (!original || original->next_pc != 0)) {
        // No address that is derived from the agent's r11 may look real.
        registers.values[x86::r8 + 3] |= original ? std::uint64_t{1} << 56 : 0;
        access = blame(record, ip, role, point, registers);
    }

    Sample sample;
    std::uint64_t data_bytes = 0;
    if (access.is_thread_relative) {
        sample[Field::region] = thread_locals_.place_relative(process, record.tid, time, access);
    } else if (const std::uint64_t place = std::max(access.address, access.anchor); place != 0) {
        Mapping* mapping = process.space.find_data(place);
        if (mapping == nullptr && is_plausible_user_address(place)) {
            mapping = processes_.find_unreported(process, place, time);
        }
        // What was only deduced must at least be mapped; what the kernel reported is kept as it is.
        const bool is_mapped = mapping != nullptr && mapping->kind != Mapping::Kind::reserved;
        if (is_mapped || record.address != 0 ||
            (access.anchor == 0 && !access.inferred && is_plausible_user_address(place))) {
            Extent valid{0, UINT64_MAX};
            sample[Field::region] = data_region(process, mapping, place, time, valid);
            data_bytes = mapping != nullptr ? mapping->end - mapping->start : 0;
        } else {
            access = {access.offset, access.kind, access.size};
        }
    }
    sample[Field::stream] = role.stream;
    sample[Field::thread] = processes_.thread_id(process, record.tid);
    sample[Field::time] = time;
    sample[Field::cpu] = record.cpu ? std::uint64_t{*record.cpu} + 1 : 0;
    const bool has_own_registers = role.source == Source::timer && !original && access.address != 0 && !access.inferred;
    sample[Field::site] = access_site(point,
                                      {.offset = access.offset,
                                       .kind = access.kind,
                                       .size = access.size,
                                       .inferred = access.inferred,
                                       .in_tracer = original || in_agent},
                                      has_own_registers ? &registers : nullptr);
    sample[Field::code_base] = point.base;
    sample[Field::address] = access.address;
    sample[Field::anchor] = access.anchor;
    sample[Field::weight] = record.period;
    sample[Field::call] =
        original || (record.call_chain.empty() && record.stack.empty()) ? 0 : call_chain(process, record, registers);
    sample[Field::latency] = record.latency;
    sample[Field::outcome] = outcome_of(record.data_source, role.source).pack();
    if (!sample_taker_) {
        writer_.add(sample);
        return;
    }
    const std::uint64_t module = point.code ? agent::hash_path(point.code->files()->module.path) : 0;
    sample_taker_(sample, {record.tid, role.source == Source::timer, in_agent, original.has_value(),
                           module + access.offset, data_bytes, role.is_beside_timer});
}

} // namespace memsample
