#include "convert/converter.hpp"

#include "convert/own_memory.hpp"
#include "convert/remapping.hpp"
#include "support/page_size.hpp"

namespace memsample {

Converter::Converter(SessionWriter& writer, Surroundings& surroundings, SearchPaths paths,
                     std::uint64_t start_wall_time)
    : writer_(writer), surroundings_(surroundings), names_(writer, paths, start_wall_time),
      processes_(writer, surroundings, std::move(paths)), catalogue_(writer, names_, surroundings), code_(surroundings),
      charger_(writer, catalogue_, code_, surroundings), gaps_(writer), heaps_(writer, catalogue_),
      watcher_(writer, processes_, catalogue_, surroundings),
      kernel_code_(std::make_shared<CodeFile>(ModuleFiles{{.path = std::string(kernel_module)}})),
      own_code_(std::make_shared<CodeFile>(ModuleFiles{{.path = std::string(own_code_module)}})) {}

void Converter::succeed(Converter& earlier) {
    processes_.succeed(earlier.processes_);
    catalogue_.succeed(earlier.catalogue_);
    gaps_.succeed(earlier.gaps_);
    python_namer().succeed(earlier.python_namer());
}

void Converter::add(const PerfRecord& record, const EventRole& role) {
    catalogue_.set_time(record.time);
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

void Converter::describe_access(const CodePoint& point, Id id, const Site& site, const x86::Registers* registers,
                                bool studies_loop) {
    // The agent's and the recorder's own code is all one site, at offset 0.
    if (site.kind == AccessKind::unknown || !point.code || site.offset == 0) {
        return;
    }
    CodeReader::Context context = code_.context_of(*point.code, site.offset, point.base, registers, studies_loop);
    if (context.usage != Usage{}) {
        context.usage.id = id;
        writer_.add(context.usage);
    }
    if (!context.clues.empty()) {
        names_.add(NameWorker::TypeRequest{point.code->files(), id, site.offset, std::move(context.clues)});
    }
}

Id Converter::sampled_site(const CodePoint& point, const Site& site, const x86::Registers* registers) {
    const Id last = catalogue_.last_site();
    const Id id = catalogue_.site_id(point.code.get(), site);
    const bool was_only_traced = id < is_only_traced_.size() && is_only_traced_[id];
    if (was_only_traced) {
        is_only_traced_[id] = false;
    }
    if (id > last || was_only_traced) {
        describe_access(point, id, site, registers, true);
    }
    return id;
}

Id Converter::traced_site(const CodePoint& point, const Site& site) {
    // A large program's trace has a site for every instruction that ran, and to study all their loops would double the
    // recorder's work. Past this many, only those are studied that also draw a sample.
    constexpr std::size_t most_studied = 10'000;
    const Id last = catalogue_.last_site();
    const Id id = catalogue_.site_id(point.code.get(), site);
    if (id > last) {
        is_only_traced_.resize(std::size_t{id} + 1);
        is_only_traced_[id] = true;
        describe_access(point, id, site, nullptr, ++traced_sites_ <= most_studied);
    }
    if (sample_taker_) {
        traced_codes_.resize(std::max<std::size_t>(traced_codes_.size(), id + 1));
        traced_codes_[id] = {point.key_of(site.offset), site.offset};
    }
    return id;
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
    const CodePoint point = is_own_address(process, pc) ? CodePoint{own_code_, pc} : locate_code(process, pc);
    access.offset = pc - point.base;
    return {traced_site(point, access), point.base};
}

Converter::DataSpot Converter::region_at(std::uint32_t pid, std::uint64_t time, std::uint64_t address,
                                         std::uint64_t earliest) {
    LiveProcess& process = processes_.process(pid, time);
    Mapping* known = process.space.find_data(address);
    if (known == nullptr) {
        known = process.space.find_unmapped(address, std::min(earliest, time));
    }
    Extent valid{0, UINT64_MAX};
    const Id region = data_region(
        process, known != nullptr ? known : processes_.find_unreported(process, address, time), address, time, valid);
    const Mapping* const mapping = process.space.find(address);
    const std::uint64_t page = page_start(address);
    const Extent bounds = mapping != nullptr ? Extent{mapping->start, mapping->end}
                                             : Extent{page, page + std::min(smallest_page_bytes, ~page)};
    return {region, std::max(valid.begin, bounds.begin), std::min(valid.end, bounds.end),
            mapping != nullptr && mapping->image ? &mapping->image->files()->module : nullptr,
            mapping != nullptr ? mapping->image_base : 0};
}

void Converter::name_variables(std::uint32_t pid, Extent range) {
    LiveProcess* const process = processes_.find(pid);
    for (std::uint64_t address = range.begin; process != nullptr && address < range.end;
         address += data_stretch_bytes) {
        if (Mapping* const mapping = process->space.find(address); mapping != nullptr && mapping->image) {
            catalogue_.region_id(*process, mapping, address);
        }
    }
}

void Converter::note_thread_pointer(std::uint32_t pid, std::uint32_t tid, std::uint64_t pointer, std::uint64_t time) {
    thread_locals_.note_pointer(processes_.process(pid, time), tid, pointer, time);
}

Id Converter::thread_at(std::uint32_t pid, std::uint32_t tid, std::uint64_t time) {
    LiveProcess& process = processes_.process(pid, time);
    thread_locals_.note_thread(process, tid, 0, time);
    return processes_.thread_id(process, tid);
}

} // namespace memsample
