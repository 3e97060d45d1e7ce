#pragma once

#include "python/source.hpp"

#include <deque>
#include <optional>

namespace memsample::python {

/// What one thread's stack was at recent looks, and so where it was at a sample between two of them.
class StackHistory {
public:
    /// In order of time.
    void add(std::uint64_t time, const Stack& stack);
    /// False if it has no look yet.
    bool ends_before(std::uint64_t time) const { return !looks_.empty() && looks_.back().time <= time; }

    /// The thread's own frames at `time`, as far outwards as they are sure. If only the function is, its line is 0.
    /// `running` is the innermost of all frames, if the sample itself has told it.
    Stack stack_at(std::uint64_t time, const std::optional<Place>& running) const;

    struct Look {
        std::uint64_t time = 0;
        std::shared_ptr<const Function> running; ///< null outside Python code
        Stack own;
    };

private:
    std::deque<Look> looks_;
};

} // namespace memsample::python
