#pragma once

#include "convert/catalogue.hpp"
#include "convert/unwind.hpp"
#include "python/watcher.hpp"
#include "x86/live_slots.hpp"

#include <set>

namespace memsample {

/// Finds CPython in the processes that are sampled, and the Python lines of their samples and allocations.
class PythonNamer {
public:
    PythonNamer(SessionWriter& writer, Catalogue& catalogue, Surroundings& surroundings)
        : writer_(writer), catalogue_(catalogue), surroundings_(surroundings) {}

    /// For the next file of a rotation.
    void succeed(PythonNamer& earlier) {
        is_on_ = earlier.is_on_;
        watcher_ = std::move(earlier.watcher_);
    }
    /// Only a live recording can read Python's frames.
    void turn_on() { is_on_ = true; }

    /// Whether the process runs a Python whose frames can be read. `sampled` is the code of its latest sample, or null.
    bool finds_python(LiveProcess& process, const Mapping* sampled);

    /// The thread's own Python frames at that time, innermost first; empty if they are in doubt. `native` is what a
    /// sample's registers and stack tell, or empty.
    python::Stack stack_at(LiveProcess& process, std::uint32_t tid, std::uint64_t time,
                           std::span<const NativeFrame> native);
    /// Whether the address is in the function that runs bytecode.
    static bool is_in_loop(const LiveProcess& process, std::uint64_t address);

    /// The innermost call of the chain; 0 if it is empty.
    Id chain_of(std::span<const python::Place> stack);

private:
    void examine(LiveProcess& process, const Mapping& mapping);
    /// The live words in a frame of the interpreter's loop, from `resumes_at` on.
    std::vector<std::uint64_t> spilled_words(LiveProcess& process, const NativeFrame& frame, std::uint64_t resumes_at);
    python::Sighting sighting_in(LiveProcess& process, std::span<const NativeFrame> native, std::uint64_t time);
    void note_once(std::string text);

    SessionWriter& writer_;
    Catalogue& catalogue_;
    Surroundings& surroundings_;
    std::unique_ptr<python::Watcher> watcher_;                      ///< none until there is something to watch
    BoundedMap<2, std::vector<x86::FrameSlot>> live_slots_{20'000}; ///< by module and offset
    bool is_on_ = false;
    std::set<std::string> noted_;
};

} // namespace memsample
