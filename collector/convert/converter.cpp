#include "convert/converter.hpp"

#include "convert/unwind.hpp"
#include "perf/data_source.hpp"
#include "protocol/channel.hpp"
#include "support/text.hpp"

namespace memsample {
namespace {

bool is_plausible_user_address(std::uint64_t address) {
    return address >= 64 * kib && address >> 47 == 0;
}

bool is_wanted(const SampleRecord& record, const EventRole& role) {
    const AccessKind kind = access_kind_of(record.data_source);
    return (!role.only_accesses || kind != AccessKind::unknown) &&
           (!role.only_user_space || (!record.in_kernel && record.address >> 63 == 0)) &&
           (role.min_latency == 0 || (kind == AccessKind::load && record.latency >= role.min_latency));
}

} // namespace

Converter::Converter(SessionWriter& writer, Surroundings& surroundings, SearchPaths paths,
                     std::uint64_t start_wall_time)
    : writer_(writer), names_(writer, std::move(paths), start_wall_time), processes_(writer, surroundings),
      catalogue_(writer, names_, surroundings), code_(surroundings), gaps_(writer),
      kernel_code_(std::make_shared<CodeFile>(ModuleFiles{{.path = "[kernel]"}})) {}

void Converter::add(const PerfRecord& record, const EventRole& role) {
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
            } else if constexpr (!std::is_same_v<Body, std::monostate>) {
                processes_.apply(body, record.time);
            }
        },
        record.body);
}

void Converter::finish(std::uint64_t all_lost, std::uint64_t time, const std::function<bool(double)>& keep_waiting) {
    gaps_.finish(all_lost, time);
    writer_.flush();
    names_.finish(keep_waiting);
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
    return {catalogue_.site_id(point.code.get(), access), point.base};
}

Converter::DataSpot Converter::region_at(std::uint32_t pid, std::uint64_t time, std::uint64_t address) {
    constexpr std::uint64_t page = 4 * kib;
    LiveProcess& process = processes_.process(pid, time);
    Mapping* const known = process.space.find_data(address);
    const Id region = catalogue_.region_id(
        process, known != nullptr ? known : processes_.find_unreported(process, address, time), address);
    // Describing a mapping may have split it.
    const Mapping* const mapping = process.space.find(address);
    if (mapping == nullptr) {
        return {region, address / page * page, address / page * page + std::min(page, ~(address / page * page))};
    }
    return {region, mapping->start, mapping->end, mapping->image ? &mapping->image->files()->module : nullptr,
            mapping->image_base};
}

Id Converter::thread_at(std::uint32_t pid, std::uint32_t tid, std::uint64_t time) {
    return processes_.thread_id(processes_.process(pid, time), tid);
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
    const AccessKind reported = access_kind_of(record.data_source);
    x86::Blame blame{offset, reported != AccessKind::unknown ? reported : role.kind, 0, record.address};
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
    if (!is_wanted(record, role)) {
        return;
    }
    LiveProcess& process = processes_.process(record.pid, time);
    x86::Registers registers = role.has_x86_registers ? x86::registers_of(record) : x86::Registers{};
    if ((registers.known & x86::set_of(x86::rsp)) != 0) {
        Catalogue::note_stack(process, record.tid, registers.values[x86::rsp]);
    }
    if (!record.in_kernel && process.space.find(record.ip) == nullptr) {
        processes_.find_unreported(process, record.ip, time);
    }
    const auto original = original_place_ && !record.in_kernel ? original_place_(record.pid, record.ip) : std::nullopt;
    const std::uint64_t ip = !original                                                ? record.ip
                             : role.source == Source::timer && original->next_pc != 0 ? original->next_pc
                                                                                      : original->access_pc;
    const CodePoint point = record.in_kernel ? CodePoint{kernel_code_} : locate_code(process, ip);
    const bool in_agent = point.code && base_name(point.code->files()->module.path) == agent::file_name;
    x86::Blame access{in_agent ? 0 : ip - point.base};
    if (original && role.source != Source::timer) {
        access = {access.offset, AccessKind::unknown, 0, record.address};
    } else if (!in_agent && (!original || original->next_pc != 0)) {
        // No address that is derived from the agent's r11 may look real.
        registers.values[x86::r8 + 3] |= original ? std::uint64_t{1} << 56 : 0;
        access = blame(record, ip, role, point, registers);
    }

    Sample sample;
    if (const std::uint64_t place = std::max(access.address, access.anchor); place != 0) {
        Mapping* mapping = process.space.find_data(place);
        if (mapping == nullptr && is_plausible_user_address(place)) {
            mapping = processes_.find_unreported(process, place, time);
        }
        // What was only deduced must at least be mapped; what the kernel reported is kept as it is.
        const bool is_mapped = mapping != nullptr && mapping->kind != Mapping::Kind::reserved;
        if (is_mapped || record.address != 0 ||
            (access.anchor == 0 && !access.inferred && is_plausible_user_address(place))) {
            sample[Field::region] = catalogue_.region_id(process, mapping, place);
        } else {
            access = {access.offset, access.kind, access.size};
        }
    }
    sample[Field::stream] = role.stream;
    sample[Field::thread] = processes_.thread_id(process, record.tid);
    sample[Field::time] = time;
    sample[Field::cpu] = record.cpu ? std::uint64_t{*record.cpu} + 1 : 0;
    sample[Field::site] = catalogue_.site_id(point.code.get(), {.offset = access.offset,
                                                                .kind = access.kind,
                                                                .size = access.size,
                                                                .inferred = access.inferred,
                                                                .in_tracer = original || in_agent});
    sample[Field::code_base] = point.base;
    sample[Field::address] = access.address;
    sample[Field::anchor] = access.anchor;
    sample[Field::weight] = record.period;
    sample[Field::call] =
        original || (record.call_chain.empty() && record.stack.empty()) ? 0 : call_chain(process, record, registers);
    sample[Field::latency] = record.latency;
    sample[Field::outcome] = outcome_of(record.data_source).pack();
    writer_.add(sample);
}

} // namespace memsample
