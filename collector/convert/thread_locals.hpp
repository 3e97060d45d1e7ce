#pragma once

#include "convert/catalogue.hpp"
#include "convert/thread_layout.hpp"
#include "x86/blame.hpp"

namespace memsample {

/// Knows where each sampled thread keeps its thread-local data, which lies within a stack, a heap block or a plain
/// mapping, and gives each binary's part of it a region.
class ThreadLocals {
public:
    ThreadLocals(Surroundings& surroundings, Catalogue& catalogue) : catalogue_(catalogue), reader_(surroundings) {}

    void note_record(const PerfRecord& record);
    /// Before a thread's accesses are placed. `stack_pointer` is 0 if it is not known.
    void note_thread(LiveProcess& process, std::uint32_t tid, std::uint64_t stack_pointer, std::uint64_t time);
    /// The agent knows a thread's pointer, which the kernel no longer tells once the thread has ended.
    void note_pointer(LiveProcess& process, std::uint32_t tid, std::uint64_t pointer, std::uint64_t time);
    /// The thread runs this binary's code, whose thread-local data may thus have just been allocated.
    void note_code(LiveProcess& process, std::uint32_t tid, const CodeFile* code, std::uint64_t time);

    /// 0 if the address is not thread-local. It narrows `valid` to where the answer is the same.
    Id region_id(LiveProcess& process, std::uint64_t address, std::uint64_t time, Extent& valid);

    /// For an access whose address or anchor counts from the thread pointer, which no sample has. If it is to a
    /// variable, this adds the thread pointer and returns the region; where that was not found, the distance stays as
    /// an anchor. Any other access loses its address, and gives 0.
    Id place_relative(LiveProcess& process, std::uint32_t tid, std::uint64_t time, x86::Blame& access);

private:
    /// One thread's copy of one binary's data.
    struct Area {
        std::uint64_t size = 0;
        std::shared_ptr<CodeFile> code;
        std::uint32_t tid = 0;
        Id region = 0;
        std::uint64_t death = UINT64_MAX;
    };
    struct KnownThread {
        std::uint64_t pointer = 0;
        unsigned tries = 0; ///< to find the pointer
        std::uint64_t next_try = 0;
        bool has_ended = false;
        std::vector<std::uint64_t> starts;    ///< of its areas
        std::vector<const CodeFile*> entered; ///< of the binaries whose data has no fixed place
    };
    struct KnownProcess {
        Id id = 0;
        std::vector<ThreadModule> modules;
        std::map<std::uint32_t, KnownThread> threads;
        std::map<std::uint64_t, Area> areas;          ///< by start; they don't overlap
        std::map<std::uint64_t, Area> relative_areas; ///< as if the thread pointer were 0
        std::vector<std::uint64_t> new_code; ///< addresses in the binaries that were mapped since the last look
        std::uint64_t next_look = 0;
        std::uint64_t wait = 0;
    };

    KnownProcess& known_process(LiveProcess& process);
    void look_if_due(LiveProcess& process, KnownProcess& known, std::uint64_t time);
    static void look_soon(KnownProcess& known, std::uint64_t time);
    void find_areas(std::uint32_t pid, KnownProcess& known, std::uint32_t tid);
    void end_thread(const TaskRecord& task, std::uint64_t time);
    static void forget_thread(KnownProcess& known, std::uint32_t tid);
    Id region_of(LiveProcess& process, std::uint64_t start, Area& area);

    Catalogue& catalogue_;
    ThreadLayoutReader reader_;
    std::unordered_map<std::uint32_t, KnownProcess> processes_; ///< by pid
    std::deque<TaskRecord> exits_; ///< kept a while, for the agent's accesses that come late
};

} // namespace memsample
