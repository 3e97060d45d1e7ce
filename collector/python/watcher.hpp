#pragma once

#include "python/stack_history.hpp"
#include "python/stack_reader.hpp"

#include <condition_variable>
#include <span>
#include <thread>

namespace memsample::python {

/// Looks at the stacks of Python threads every few milliseconds, from a thread of its own and without stopping them.
/// It does so only for threads that it has lately been asked about, so an idle process costs nothing.
class Watcher {
public:
    /// What is known of one process, for as long as anyone holds this.
    struct Subject;

    Watcher();

    static std::shared_ptr<Subject> subject_for(const Interpreter& interpreter, ReadMemory read);

    /// The line that is running, if any of these values of the interpreter's registers points into known bytecode.
    /// `count` tells how many do; if those disagree, there is none.
    struct Pointers {
        std::size_t count = 0;
        std::optional<Place> running;
    };
    Pointers read_pointers(const Subject& subject, std::span<const std::uint64_t> values, std::uint64_t time);

    /// See StackReader::read for `tid`, and StackHistory::stack_at for the rest.
    Stack stack_at(const std::shared_ptr<Subject>& subject, std::uint32_t tid, std::uint64_t time,
                   const std::optional<Place>& running);

private:
    void run(const std::stop_token& stop);
    /// Returns whether it is still wanted.
    bool look_at(Subject& subject);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::vector<std::shared_ptr<Subject>> wanted_;
    std::jthread thread_;
};

} // namespace memsample::python
