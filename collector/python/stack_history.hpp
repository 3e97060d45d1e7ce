#pragma once

#include "python/source.hpp"

#include <deque>
#include <optional>

namespace memsample::python {

/// What a sample's own registers and stack tell of Python's.
struct Sighting {
    std::optional<Place> running; ///< the innermost frame
    std::optional<Place> user;    ///< a frame of the user's; calls from Python to Python may hide others within it
};

/// What one thread's stack was at recent looks, and so where it was at a sample between two of them.
class StackHistory {
public:
    /// In order of time. Unless the stack `held_still`, its innermost frame says nothing of the others.
    void add(std::uint64_t time, const Stack& stack, bool held_still = true);
    /// A look that found the frames changing tells nothing.
    void add_failure(std::uint64_t time) { tried_at_ = time; }
    /// False if it has no look yet.
    bool ends_before(std::uint64_t time) const { return !looks_.empty() && tried_at_ <= time; }

    /// The thread's own frames at `time`, as far outwards as they are sure. If only the function is, its line is 0.
    Stack stack_at(std::uint64_t time, const Sighting& sighting) const;

    struct Look {
        std::uint64_t time = 0;
        std::shared_ptr<const Function> running; ///< null outside Python code, and if it was changing
        Stack own;
    };

private:
    std::deque<Look> looks_;
    std::uint64_t tried_at_ = 0;
};

} // namespace memsample::python
