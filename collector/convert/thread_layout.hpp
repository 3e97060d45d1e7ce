#pragma once

// Finds a running thread's thread-local data, as a debugger does but without stopping it.
//
// On x86-64 the thread pointer points at a word that holds its own address. The data of the program, and of the
// libraries that it was linked to, lies at fixed distances below it. That of a library from dlopen is allocated at
// the thread's first use, and listed in a vector that the next word points at.

#include "convert/process_table.hpp"
#include "names/thread_symbols.hpp"

namespace memsample {

/// A binary that has thread-local data.
struct ThreadModule {
    std::shared_ptr<CodeFile> code;
    std::uint64_t size = 0;
    std::uint64_t distance = 0; ///< below the thread pointer; 0 if it is not fixed
    std::uint64_t slot = 0;     ///< in each thread's vector; 0 if it is not known
};

class ThreadLayoutReader {
public:
    explicit ThreadLayoutReader(Surroundings& surroundings) : surroundings_(surroundings) {}

    /// Libraries have a place only with glibc 2.34 or later, which describes its structures for debuggers.
    std::vector<ThreadModule> modules_of(LiveProcess& process);
    bool has_thread_data(const std::shared_ptr<CodeFile>& code) { return facts_of(code).segment.has_value(); }
    /// 0 if it can't be found. A stack pointer finds it even after the thread's end, while its stack is kept.
    std::uint64_t thread_pointer_of(LiveProcess& process, std::uint32_t tid, std::uint64_t stack_pointer);
    /// 0 if the thread has no copy yet; none if that can't be read.
    std::optional<std::uint64_t> start_of(std::uint32_t pid, std::uint64_t thread_pointer, const ThreadModule& module);

private:
    /// What one binary has to offer. Addresses are those of link time, and 0 for what it lacks.
    struct BinaryFacts {
        std::optional<ThreadSegment> segment;
        std::uint64_t debugger_record = 0;
        std::optional<std::uint32_t> distance_member; ///< within a link_map
        std::optional<std::uint32_t> slot_member;
    };

    const BinaryFacts& facts_of(const std::shared_ptr<CodeFile>& code);
    std::optional<std::uint64_t> word_at(std::uint32_t pid, std::uint64_t address);
    std::uint64_t own_address_below(std::uint32_t pid, std::uint64_t end, std::uint64_t reach);
    std::map<std::uint64_t, std::uint64_t> link_maps_of(std::uint32_t pid, std::uint64_t debugger_record);

    Surroundings& surroundings_;
    std::map<std::weak_ptr<CodeFile>, BinaryFacts, std::owner_less<>> facts_;
};

} // namespace memsample
