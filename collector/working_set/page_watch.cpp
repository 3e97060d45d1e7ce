#include "working_set/page_watch.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"
#include "os/perf_kernel.hpp"
#include "os/tasks.hpp"
#include "support/page_size.hpp"

namespace memsample {

PageWatch::PageWatch(SessionWriter& writer, Converter& converter, PageWatchSettings settings)
    : writer_(writer), converter_(converter), settings_(std::move(settings)), ledger_(page_size()), start_(now()),
      cleared_at_(settings_.birth.value_or(start_)), interval_start_(cleared_at_) {
    if (!settings_.birth) {
        clear_marks();
    }
}

std::vector<LiveProcess*> PageWatch::watched_processes() {
    std::vector<LiveProcess*> processes = converter_.processes().running();
    std::erase_if(processes, [this](const LiveProcess* process) { return refused_.contains(process->record.id); });
    return processes;
}

std::vector<SeenMapping> PageWatch::large_mappings_of(LiveProcess& process, bool may_share) {
    const std::uint32_t pid = process.record.pid;
    std::vector<SeenMapping> large;
    for (const MappedPages& pages : read_mapped_pages(root_, pid)) {
        const bool counts = pages.end - pages.start >= huge_page_bytes && !pages.is_from_reserved_pool &&
                            !pages.is_code_of_file && (pages.resident_bytes > 0 || pages.shared);
        const Id region = counts ? regions_.region_of(process, pages) : 0;
        if (region == 0) {
            continue;
        }
        SeenMapping& seen = large.emplace_back(SeenMapping{.pages = pages, .region = region});
        if (pages.shared) {
            seen.shared_memory_bytes = read_shared_memory_bytes(root_, pid, pages);
        }
        if (pages.shared && may_share) {
            seen.mapped_in = pages.resident_bytes > 0 ? read_mapped_in(root_, pid, pages) : PageSet();
        }
    }
    return large;
}

void PageWatch::look() {
    // A process that is not seen again has gone.
    std::map<Id, std::vector<SeenMapping>> seen;
    for (const Id process : ledger_.processes()) {
        seen.try_emplace(process);
    }
    const std::vector<LiveProcess*> processes = watched_processes();
    for (LiveProcess* const process : processes) {
        seen[process->record.id] = large_mappings_of(*process, processes.size() > 1);
    }
    for (auto& [process, mappings] : seen) {
        ledger_.look(process, std::move(mappings));
    }
}

void PageWatch::write_interval() {
    interval_start_ = now();
    for (TouchedPages& row : ledger_.close_interval()) {
        row.since = cleared_at_;
        row.time = interval_start_;
        writer_.add(row);
    }
}

void PageWatch::clear_marks() {
    std::set<int> cpus;
    cleared_at_ = now();
    for (const LiveProcess* const process : watched_processes()) {
        const Process& record = process->record;
        const int error = mark_untouched(root_, record.pid);
        if (error == 0) {
            cpus.merge(last_cpus_of(root_, record.pid));
        } else if (const std::optional<TaskState> state = read_state(root_, record.pid); state && !state->has_ended) {
            refuse(record, error);
        }
    }
    sweeper_.sweep(cpus);
    ledger_.note_clearing();
}

void PageWatch::refuse(const Process& process, int error) {
    if (refused_.empty()) {
        const std::string text = fmt::format(
            "working set of process {} ({}) is not measured, nor that of others like it: /proc/{}/clear_refs: {}",
            process.pid, process.command, process.pid, errno_text(error));
        writer_.add(Note{"The " + text + "."});
        settings_.warn("the " + text);
    }
    refused_.insert(process.id);
}

/// A long run gets longer intervals, so that its file stays small.
std::uint64_t PageWatch::interval_length() const {
    return settings_.fixed_interval != 0 ? settings_.fixed_interval : std::max(second, (now() - start_) / 100);
}

void PageWatch::attend() {
    // The kernel walks the page tables with the process's mmap lock held.
    constexpr std::uint64_t rest_for_work = 30;
    const bool is_interval_over = now() >= interval_start_ + interval_length();
    if (now() < rest_until_ && !(is_interval_over && settings_.fixed_interval != 0)) {
        return;
    }
    const std::uint64_t work_start = now(CLOCK_THREAD_CPUTIME_ID);
    look();
    if (is_interval_over) {
        write_interval();
    }
    if (is_interval_over && (settings_.fixed_interval != 0 || settings_.birth || ledger_.is_all_touched())) {
        clear_marks();
    }
    rest_until_ = now() + rest_for_work * (now(CLOCK_THREAD_CPUTIME_ID) - work_start);
}

void PageWatch::finish() {
    look();
    write_interval();
}

} // namespace memsample
