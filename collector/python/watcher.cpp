#include "python/watcher.hpp"

#include "os/clock.hpp"
#include "os/memory_reserve.hpp"
#include "support/units.hpp"

namespace memsample::python {
namespace {

/// A thread is looked at for so long after its last sample, and bytecode is taken to be there for so long after a look.
constexpr std::uint64_t remembered_for = second;

constexpr std::uint64_t instruction_bytes = 2;

struct SeenCode {
    std::shared_ptr<const Code> code;
    std::uint64_t time = 0;
};
/// By the end of their bytecode.
using SeenCodes = std::map<std::uint64_t, SeenCode>;

void note_seen(SeenCodes& seen, const std::shared_ptr<const Code>& code, std::uint64_t time) {
    constexpr std::size_t most_codes = 4096;
    if (seen.size() >= most_codes) {
        std::erase_if(seen, [&](const auto& entry) { return entry.second.time + remembered_for / 2 < time; });
    }
    const std::uint64_t end = code->bytecode + code->bytecode_size;
    // Whatever lay there has been freed.
    for (auto other = seen.upper_bound(code->bytecode); other != seen.end() && other->second.code->bytecode < end;) {
        other = seen.erase(other);
    }
    seen[end] = {code, time};
}

/// The interpreter's pointer lies after the start of the instruction that runs. Null if this can't be such a pointer.
const Code* code_before(const SeenCodes& codes, std::uint64_t pointer, std::uint64_t time) {
    const auto seen = codes.lower_bound(pointer);
    return pointer % instruction_bytes == 0 && seen != codes.end() && pointer > seen->second.code->bytecode &&
                   time < seen->second.time + remembered_for
               ? seen->second.code.get()
               : nullptr;
}

} // namespace

struct Watcher::Subject {
    struct Thread {
        StackHistory history;
        std::uint64_t asked_at = 0;
    };

    StackReader reader; ///< only the watcher's own thread uses this; the mutex guards the rest
    std::map<std::uint32_t, Thread> threads;
    SeenCodes codes;
    Registers times_in_bytecode{};
};

Watcher::Watcher() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::shared_ptr<Watcher::Subject> Watcher::subject_for(const Interpreter& interpreter, ReadMemory read) {
    return std::make_shared<Subject>(Subject{StackReader(interpreter, std::move(read))});
}

bool Watcher::points_into_bytecode(const Subject& subject, const Registers& registers, std::uint64_t time) {
    const std::lock_guard lock(mutex_);
    return std::ranges::any_of(registers,
                               [&](std::uint64_t value) { return code_before(subject.codes, value, time) != nullptr; });
}

std::optional<Place> Watcher::running_line(Subject& subject, const Registers& registers,
                                           std::span<const std::uint64_t> spilled, std::uint64_t time) {
    const std::lock_guard lock(mutex_);
    std::vector<Place> places;
    const auto add_place = [&](std::uint64_t value) {
        if (const Code* const code = code_before(subject.codes, value, time)) {
            places.push_back(code->place_at(value - instruction_bytes - code->bytecode));
        }
    };
    std::ranges::for_each(spilled, add_place);
    for (std::size_t index = 0; index < registers.size(); ++index) {
        subject.times_in_bytecode.at(index) += code_before(subject.codes, registers.at(index), time) != nullptr ? 1 : 0;
    }
    // The compiler has given the interpreter's place to one register, which mostly points into bytecode. Others do now
    // and then, with a copy that may be stale. Until that one stands out, its rivals must agree with it.
    const std::uint64_t most = std::ranges::max(subject.times_in_bytecode);
    for (std::size_t index = 0; index < registers.size(); ++index) {
        if (10 * subject.times_in_bytecode.at(index) >= 9 * most) {
            add_place(registers.at(index));
        }
    }
    const bool do_agree = std::ranges::adjacent_find(places, std::not_equal_to()) == places.end();
    return !places.empty() && do_agree ? std::optional(places.front()) : std::nullopt;
}

Stack Watcher::stack_at(const std::shared_ptr<Subject>& subject, std::uint32_t tid, std::uint64_t time,
                        const Sighting& sighting) {
    std::unique_lock lock(mutex_);
    // While the lock is open, the thread may be forgotten, so it is found anew each time.
    const auto history = [&]() -> const StackHistory& {
        if (subject->threads.empty()) {
            wanted_.push_back(subject);
            changed_.notify_all();
        }
        Subject::Thread& thread = subject->threads[tid];
        thread.asked_at = now();
        return thread.history;
    };
    // Only a look after the sample shows that the thread has not moved on. One serves all the samples that wait.
    const bool needs_look = !sighting.user;
    if (needs_look && history().ends_before(time) && !is_look_awaited_) {
        constexpr auto patience = std::chrono::milliseconds(10);
        is_look_awaited_ = true;
        changed_.notify_all();
        changed_.wait_for(lock, patience, [&] { return !history().ends_before(time); });
    }
    return history().stack_at(time, sighting);
}

bool Watcher::look_at(Subject& subject) {
    std::unique_lock lock(mutex_);
    std::erase_if(subject.threads, [](const auto& entry) { return entry.second.asked_at + remembered_for < now(); });
    if (subject.threads.empty()) {
        subject.codes.clear();
        std::erase_if(wanted_, [&](const std::shared_ptr<Subject>& other) { return other.get() == &subject; });
        return false;
    }
    // Others only add to the map, so its entries stay where they are while the lock is open.
    for (auto& [tid, thread] : subject.threads) {
        lock.unlock();
        const std::uint64_t time = now();
        const std::optional<StackReader::Reading> reading = subject.reader.read(tid, time);
        lock.lock();
        if (!reading) {
            thread.history.add_failure(time);
            continue;
        }
        thread.history.add(time, reading->stack, reading->held_still);
        for (const std::shared_ptr<const Code>& code : reading->codes) {
            note_seen(subject.codes, code, time);
        }
    }
    return true;
}

void Watcher::run(const std::stop_token& stop) try {
    constexpr std::uint64_t shortest_wait = 2 * millisecond;
    MemoryReserve::forgo_on_this_thread();
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !wanted_.empty(); }) && !stop.stop_requested()) {
        const std::vector<std::shared_ptr<Subject>> subjects = wanted_;
        lock.unlock();
        const std::uint64_t start = now(CLOCK_THREAD_CPUTIME_ID);
        const auto watched = static_cast<std::uint64_t>(
            std::ranges::count_if(subjects, [this](const std::shared_ptr<Subject>& one) { return look_at(*one); }));
        const std::uint64_t cost = now(CLOCK_THREAD_CPUTIME_ID) - start;
        lock.lock();
        is_look_awaited_ = false;
        changed_.notify_all();
        // Looks take about 1% of a CPU for each busy process, and never more than a fifth of one in all.
        const std::uint64_t wait = std::max(shortest_wait, 100 * cost / std::max<std::uint64_t>(watched, 1));
        const std::uint64_t earliest = now() + 4 * cost;
        if (changed_.wait_for(lock, stop, std::chrono::nanoseconds(wait), [this] { return is_look_awaited_; }) ||
            wait < 4 * cost) {
            const std::uint64_t rest = earliest - std::min(earliest, now());
            changed_.wait_for(lock, stop, std::chrono::nanoseconds(rest), [] { return false; });
        }
    }
} catch (const std::exception&) {
    // The samples need the memory more than the names do. Without new looks, they keep their native names.
    return;
}

} // namespace memsample::python
