#include "python/watcher.hpp"

#include "os/clock.hpp"
#include "os/memory_reserve.hpp"
#include "support/units.hpp"

namespace memsample::python {
namespace {

/// A thread is looked at for so long after its last sample, and bytecode is taken to be there for so long after a look.
constexpr std::uint64_t remembered_for = second;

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

} // namespace

struct Watcher::Subject {
    struct Thread {
        StackHistory history;
        std::uint64_t asked_at = 0;
    };

    StackReader reader; ///< only the watcher's own thread uses this; the mutex guards the rest
    std::map<std::uint32_t, Thread> threads;
    SeenCodes codes;
};

Watcher::Watcher() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

std::shared_ptr<Watcher::Subject> Watcher::subject_for(const Interpreter& interpreter, ReadMemory read) {
    return std::make_shared<Subject>(Subject{StackReader(interpreter, std::move(read))});
}

Watcher::Pointers Watcher::read_pointers(const Subject& subject, std::span<const std::uint64_t> values,
                                         std::uint64_t time) {
    // An instruction with its inline caches.
    constexpr std::uint64_t longest_instruction = 24;
    const std::lock_guard lock(mutex_);
    Pointers pointers;
    const Code* code = nullptr;
    std::uint64_t lowest = UINT64_MAX;
    std::uint64_t highest = 0;
    for (const std::uint64_t value : values) {
        // The interpreter's pointer lies after the start of the instruction that runs. One to the start of all the
        // bytecode says nothing.
        const auto seen = subject.codes.lower_bound(value);
        if (value % 2 == 0 && seen != subject.codes.end() && value > seen->second.code->bytecode &&
            time < seen->second.time + remembered_for) {
            ++pointers.count;
            code = seen->second.code.get();
            lowest = std::min(lowest, value);
            highest = std::max(highest, value);
        }
    }
    if (code != nullptr && highest - lowest <= longest_instruction) {
        pointers.running = code->place_at(highest - 2 - code->bytecode);
    }
    return pointers;
}

Stack Watcher::stack_at(const std::shared_ptr<Subject>& subject, std::uint32_t tid, std::uint64_t time,
                        const std::optional<Place>& running) {
    const std::lock_guard lock(mutex_);
    if (subject->threads.empty()) {
        wanted_.push_back(subject);
        changed_.notify_one();
    }
    Subject::Thread& thread = subject->threads[tid];
    thread.asked_at = now();
    return thread.history.stack_at(time, running);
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
        thread.history.add(time, reading ? reading->stack : Stack());
        for (const std::shared_ptr<const Code>& code : reading ? reading->codes : decltype(reading->codes)()) {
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
        // Reading takes at most 1% of a CPU for each busy process, and a fifth of one in all.
        const std::uint64_t wait =
            std::max({shortest_wait, 100 * cost / std::max<std::uint64_t>(watched, 1), 4 * cost});
        lock.lock();
        changed_.wait_for(lock, stop, std::chrono::nanoseconds(std::min(wait, 25 * shortest_wait + 4 * cost)),
                          [] { return false; });
    }
} catch (const std::exception&) {
    // The samples need the memory more than the names do. Without new looks, they keep their native names.
    return;
}

} // namespace memsample::python
