#pragma once

#include "convert/address_space.hpp"
#include "convert/copied_code.hpp"
#include "convert/live_heap.hpp"
#include "names/code_search.hpp"
#include "store/session_writer.hpp"
#include "support/range.hpp"

#include <deque>
#include <map>
#include <unordered_map>

namespace memsample {

/// What an munmap, or the first half of an mremap, took away.
struct Unmapping {
    std::uint64_t start = 0;
    std::vector<Mapping> mappings;
    UnmappedHeap heap;
};

struct LivePython;

struct LiveProcess {
    struct LiveThread {
        Id id = 0; ///< 0 until it has a sample
        std::string name;
        bool exited = false;
        Unmapping last_unmapping;
        std::uint32_t inner_tid = 0;      ///< as its own pid namespace numbers it; 0 until that is needed
        std::uint64_t place_in_stack = 0; ///< 0 until a sample shows it
    };

    Process record;
    AddressSpace space;
    std::shared_ptr<CodeFile> anonymous_code;
    CopiedCode copied_code;
    std::unordered_map<std::uint32_t, LiveThread> threads;
    std::array<Id, 2> stray_regions{}; ///< for user and for kernel addresses outside every mapping
    std::uint64_t mappings_read_at = 0;
    std::uint64_t long_list_due = 0; ///< many mappings are not read again before this time
    std::uint64_t losses_seen = 0;
    std::uint64_t identified_at = 0;
    bool was_missing = false;           ///< at the last rotation
    std::optional<LiveHeap> heap;       ///< none until an agent tells of it
    std::map<Id, Extent> large_regions; ///< that have samples, and could have huge pages
    std::vector<Range> huge_pages;      ///< the mappings that had mostly such at the last look
    std::shared_ptr<LivePython> python; ///< null until an interpreter is found
    bool was_searched_for_python = false;
    std::uint32_t python_failures = 0; ///< to read it

    /// A region's pages are no longer to be looked for in `gone`.
    void shrink_large_region(Id region, Extent gone);
};

/// The processes and threads of a recording, as of the last record. It forgets those that have
/// ended, so that its size follows what is alive.
class ProcessTable {
public:
    ProcessTable(SessionWriter& writer, Surroundings& surroundings, SearchPaths paths)
        : writer_(writer), surroundings_(surroundings), finder_(std::make_shared<FileFinder>(std::move(paths))) {}

    /// Every process is of this MPI rank.
    void set_rank(std::uint32_t rank_plus_one) { rank_plus_one_ = rank_plus_one; }
    /// Takes over what the table of the file before knew, before any other call.
    void succeed(ProcessTable& earlier);

    /// Returns what it took the place of; see AddressSpace::add.
    std::vector<Mapping> apply(const MmapRecord& record, std::uint64_t time);
    void apply(const CommRecord& record, std::uint64_t time);
    void apply(const TaskRecord& record, std::uint64_t time);
    /// Any record may be missing, so every process's mappings are in doubt.
    void note_loss() { ++losses_; }

    /// Created if it isn't known, and brought up to date after a loss.
    LiveProcess& process(std::uint32_t pid, std::uint64_t time);
    Id thread_id(LiveProcess& process, std::uint32_t tid);
    /// Null if it isn't known.
    LiveProcess* find(std::uint32_t pid);
    bool is_running(std::uint32_t pid) const;
    /// In the order in which they became known.
    std::vector<LiveProcess*> running();
    /// Looks again for a mapping that was never reported, as after mremap. Null if there is none.
    Mapping* find_unreported(LiveProcess& process, std::uint64_t address, std::uint64_t time);

    bool has_seen_fork() const { return has_seen_fork_; }
    /// How many threads and processes have started.
    std::uint64_t threads_started() const { return threads_started_; }

private:
    /// `origin` is the process that it was forked or executed from, or null.
    LiveProcess& start_process(std::uint32_t pid, const LiveProcess* origin, const std::string& command,
                               std::uint64_t time);
    /// Looks up its user and cgroup, which no record gives, unless that was just done.
    void identify(LiveProcess& process, std::uint64_t time);
    void fork_process(const TaskRecord& record, std::uint64_t time);
    std::vector<Mapping> add_mapping(LiveProcess& process, const MmapRecord& record, std::uint64_t time);
    std::vector<MmapRecord> read_mappings(LiveProcess& process, std::uint64_t time);
    void forget_oldest_exit();

    SessionWriter& writer_;
    Surroundings& surroundings_;
    std::shared_ptr<FileFinder> finder_; ///< of debug files with unwind rules
    std::unordered_map<std::uint32_t, LiveProcess> processes_;
    std::deque<std::pair<std::uint32_t, std::uint32_t>> exits_; ///< kept a while, for samples that come late
    std::uint32_t rank_plus_one_ = 0;
    Id last_process_ = 0;
    Id last_thread_ = 0;
    std::uint64_t threads_started_ = 0;
    std::uint64_t losses_ = 0;
    bool has_seen_fork_ = false;
};

} // namespace memsample
