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

    /// The values of the registers that a call preserves, in one native frame.
    using Registers = std::array<std::uint64_t, 6>;
    bool points_into_bytecode(const Subject& subject, const Registers& registers, std::uint64_t time);
    /// The line that the interpreter's loop runs, given the registers of its frame and the live words that it has put
    /// on the stack. None if they don't tell.
    std::optional<Place> running_line(Subject& subject, const Registers& registers,
                                      std::span<const std::uint64_t> spilled, std::uint64_t time);

    /// See StackReader::read for `tid`, and StackHistory::stack_at for the rest. It may wait a moment for a look.
    Stack stack_at(const std::shared_ptr<Subject>& subject, std::uint32_t tid, std::uint64_t time,
                   const Sighting& sighting);

private:
    void run(const std::stop_token& stop);
    /// Returns whether it is still wanted.
    bool look_at(Subject& subject);

    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::vector<std::shared_ptr<Subject>> wanted_;
    bool is_look_awaited_ = false;
    std::jthread thread_;
};

} // namespace memsample::python
