#include "convert/thread_locals.hpp"

#include <sys/mman.h>

namespace memsample {
namespace {

constexpr std::uint64_t first_search_wait = 2 * millisecond;

/// The area that holds `address`, or the end.
template <class Areas> auto area_at(Areas& areas, std::uint64_t address) {
    const auto after = areas.upper_bound(address);
    const bool is_within = after != areas.begin() && address - std::prev(after)->first < std::prev(after)->second.size;
    return is_within ? std::prev(after) : areas.end();
}

} // namespace

void ThreadLocals::note_record(const PerfRecord& record) {
    if (const auto* const mapping = std::get_if<MmapRecord>(&record.body);
        mapping != nullptr && (mapping->protection & PROT_EXEC) != 0 && !is_anonymous(mapping->path)) {
        if (const auto known = processes_.find(mapping->pid); known != processes_.end()) {
            std::vector<std::uint64_t>& new_code = known->second.new_code;
            new_code.push_back(mapping->start);
            // A process that is never sampled again must not make this grow.
            if (constexpr std::size_t most_waiting = 1024; new_code.size() > most_waiting) {
                new_code.clear();
                known->second.next_look = 0;
            }
        }
    }
    if (const auto* const task = std::get_if<TaskRecord>(&record.body); task != nullptr && task->is_exit) {
        end_thread(*task, record.time);
    } else if (task != nullptr && !task->is_synthetic && processes_.contains(task->pid)) {
        // The number may have been an earlier thread's.
        forget_thread(processes_.at(task->pid), task->tid);
    }
}

void ThreadLocals::end_thread(const TaskRecord& task, std::uint64_t time) {
    constexpr std::size_t remembered_exits = 256;
    const auto known = processes_.find(task.pid);
    if (known == processes_.end() || !known->second.threads.contains(task.tid)) {
        return;
    }
    KnownThread& thread = known->second.threads.at(task.tid);
    thread.has_ended = true;
    for (const std::uint64_t start : thread.starts) {
        if (const auto area = known->second.areas.find(start);
            area != known->second.areas.end() && area->second.tid == task.tid) {
            area->second.death = time;
        }
    }
    exits_.push_back(task);
    if (exits_.size() <= remembered_exits) {
        return;
    }
    const TaskRecord oldest = exits_.front();
    exits_.pop_front();
    if (const auto owner = processes_.find(oldest.pid); owner != processes_.end()) {
        const auto& threads = owner->second.threads;
        if (threads.contains(oldest.tid) && threads.at(oldest.tid).has_ended) {
            forget_thread(owner->second, oldest.tid);
        }
        if (threads.empty()) {
            processes_.erase(owner);
        }
    }
}

void ThreadLocals::forget_thread(KnownProcess& known, std::uint32_t tid) {
    if (const auto thread = known.threads.extract(tid)) {
        for (const std::uint64_t start : thread.mapped().starts) {
            if (const auto area = known.areas.find(start); area != known.areas.end() && area->second.tid == tid) {
                known.areas.erase(area);
            }
        }
    }
}

ThreadLocals::KnownProcess& ThreadLocals::known_process(LiveProcess& process) {
    KnownProcess& known = processes_[process.record.pid];
    if (known.id != process.record.id) {
        known = {process.record.id};
    }
    return known;
}

void ThreadLocals::find_areas(std::uint32_t pid, KnownProcess& known, std::uint32_t tid) {
    KnownThread& thread = known.threads.at(tid);
    std::vector<std::uint64_t> starts;
    for (const ThreadModule& module : thread.pointer != 0 ? known.modules : std::span<const ThreadModule>()) {
        const auto start = reader_.start_of(pid, thread.pointer, module);
        if (!start && module.slot != 0) {
            // The process has gone, and what was last seen of it still holds for the rest of its samples.
            starts.insert(starts.end(), thread.starts.begin(), thread.starts.end());
        }
        if (start.value_or(0) == 0 || *start + module.size < *start) {
            continue;
        }
        starts.push_back(*start);
        const auto old = area_at(known.areas, *start);
        if (old == known.areas.end() || old->first != *start || old->second.tid != tid ||
            old->second.code != module.code) {
            known.areas.erase(old != known.areas.end() ? old : known.areas.lower_bound(*start),
                              known.areas.lower_bound(*start + module.size));
            known.areas[*start] = {module.size, module.code, tid};
        }
    }
    std::ranges::sort(starts);
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
    for (const std::uint64_t start : std::exchange(thread.starts, starts)) {
        if (const auto area = known.areas.find(start);
            area != known.areas.end() && area->second.tid == tid && !std::ranges::binary_search(starts, start)) {
            known.areas.erase(area);
        }
    }
}

/// Data that is allocated at its first use can appear at any time, so this looks again, ever more rarely.
void ThreadLocals::look_if_due(LiveProcess& process, KnownProcess& known, std::uint64_t time) {
    constexpr std::uint64_t longest_wait = second;
    constexpr std::uint64_t rest_for_an_area = 200 * microsecond;
    const bool has_new_data = std::ranges::any_of(known.new_code, [&](std::uint64_t address) {
        const Mapping* const mapping = process.space.find(address);
        return mapping != nullptr && mapping->code && reader_.has_thread_data(mapping->code);
    });
    known.new_code.clear();
    const bool is_stale = has_new_data || known.next_look == 0;
    if (!is_stale && time < known.next_look) {
        return;
    }
    const auto is_placed = [](const ThreadModule& module) { return module.distance != 0 || module.slot != 0; };
    // The loader may not have listed a new library yet.
    if (is_stale || (known.wait < longest_wait && !std::ranges::all_of(known.modules, is_placed))) {
        std::vector<ThreadModule> modules = reader_.modules_of(process);
        for (ThreadModule& module : modules) {
            const auto old = std::ranges::find(known.modules, module.code, &ThreadModule::code);
            module.distance = !is_placed(module) && old != known.modules.end() ? old->distance : module.distance;
        }
        known.modules = std::move(modules);
    }
    known.wait = is_stale ? 0 : known.wait;
    for (const auto& [tid, thread] : known.threads) {
        if (!thread.has_ended) {
            find_areas(process.record.pid, known, tid);
        }
    }
    const auto unfixed = static_cast<std::uint64_t>(std::ranges::count(known.modules, 0U, &ThreadModule::distance));
    known.wait = std::clamp(known.wait + known.wait / 2, first_search_wait, longest_wait);
    known.next_look =
        unfixed == 0 ? UINT64_MAX : time + std::max(known.wait, unfixed * known.threads.size() * rest_for_an_area);
}

void ThreadLocals::look_soon(KnownProcess& known, std::uint64_t time) {
    known.wait = 0;
    known.next_look = std::min(known.next_look, time + first_search_wait * known.threads.size());
}

void ThreadLocals::note_thread(LiveProcess& process, std::uint32_t tid, std::uint64_t stack_pointer,
                               std::uint64_t time) {
    constexpr unsigned most_tries = 8;
    KnownProcess& known = known_process(process);
    KnownThread& thread = known.threads[tid];
    if (thread.pointer != 0 || thread.tries == most_tries || time < thread.next_try) {
        return;
    }
    // The first sample may come before the C library has given the thread its pointer.
    thread.next_try = time + (millisecond << thread.tries++);
    thread.pointer = reader_.thread_pointer_of(process, tid, stack_pointer);
    look_if_due(process, known, time);
    find_areas(process.record.pid, known, tid);
    if (thread.pointer != 0 && known.next_look != UINT64_MAX) {
        look_soon(known, time);
    }
    // The main thread may only wait, while others work on its variables.
    if (tid != process.record.pid) {
        note_thread(process, process.record.pid, 0, time);
    }
}

void ThreadLocals::note_pointer(LiveProcess& process, std::uint32_t tid, std::uint64_t pointer, std::uint64_t time) {
    note_thread(process, tid, 0, time);
    KnownProcess& known = known_process(process);
    if (KnownThread& thread = known.threads[tid]; thread.pointer == 0 && process.space.find(pointer) != nullptr) {
        thread.pointer = pointer;
        find_areas(process.record.pid, known, tid);
    }
}

void ThreadLocals::note_code(LiveProcess& process, std::uint32_t tid, const CodeFile* code, std::uint64_t time) {
    KnownProcess& known = known_process(process);
    const bool has_unfixed_data = std::ranges::any_of(known.modules, [code](const ThreadModule& module) {
        return module.code.get() == code && module.distance == 0;
    });
    if (has_unfixed_data && std::ranges::count(known.threads[tid].entered, code) == 0) {
        known.threads[tid].entered.push_back(code);
        find_areas(process.record.pid, known, tid);
        look_soon(known, time);
    }
}

Id ThreadLocals::region_of(LiveProcess& process, std::uint64_t start, Area& area) {
    if (area.region == 0) {
        area.region = catalogue_.add_region(process, {.kind = RegionKind::thread_locals,
                                                      .start = start,
                                                      .end = start + area.size,
                                                      .tid = area.tid,
                                                      .module = catalogue_.module_id(*area.code),
                                                      .base = start - thread_local_origin});
        catalogue_.name_data(*area.code, thread_local_origin);
    }
    return area.region;
}

Id ThreadLocals::region_id(LiveProcess& process, std::uint64_t address, std::uint64_t time, Extent& valid) {
    const auto found = processes_.find(process.record.pid);
    if (found == processes_.end() || found->second.id != process.record.id) {
        return 0;
    }
    KnownProcess& known = found->second;
    look_if_due(process, known, time);
    const auto after = known.areas.upper_bound(address);
    valid.end = after != known.areas.end() ? std::min(valid.end, after->first) : valid.end;
    if (after == known.areas.begin()) {
        return 0;
    }
    auto& [start, area] = *std::prev(after);
    if (address - start >= area.size) {
        valid.begin = std::max(valid.begin, start + area.size);
        return 0;
    }
    valid = {std::max(valid.begin, start), std::min(valid.end, start + area.size)};
    return time <= area.death ? region_of(process, start, area) : 0;
}

Id ThreadLocals::place_relative(LiveProcess& process, std::uint32_t tid, std::uint64_t time, x86::Blame& access) {
    KnownProcess& known = known_process(process);
    look_if_due(process, known, time);
    const bool is_exact = access.address != 0;
    const std::uint64_t distance = std::exchange(access.address, 0) + std::exchange(access.anchor, 0);
    const auto module = std::ranges::find_if(known.modules, [distance](const ThreadModule& own) {
        return own.distance != 0 && distance + own.distance < own.size;
    });
    const std::uint64_t pointer = known.threads.contains(tid) ? known.threads.at(tid).pointer : 0;
    const auto area = pointer != 0 ? area_at(known.areas, pointer + distance) : known.areas.end();
    if (module != known.modules.end() && area != known.areas.end()) {
        (is_exact ? access.address : access.anchor) = pointer + distance;
        return region_of(process, area->first, area->second);
    }
    access.inferred = false;
    if (module == known.modules.end() || !is_exact) {
        return 0;
    }
    access.anchor = distance;
    const std::uint64_t start = 0 - module->distance;
    return region_of(process, start,
                     known.relative_areas.try_emplace(start, Area{module->size, module->code}).first->second);
}

} // namespace memsample
