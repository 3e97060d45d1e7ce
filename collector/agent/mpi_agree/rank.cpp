// A rank's life in the agreement, from MPI_Init to MPI_Finalize. In between, it acts only at the end of the program's
// own calls, and so at whatever level of threading the program has asked for. It reads what its recorder has
// published, and takes part all the same if there is no recorder any more.
#include "agreement/chair.hpp"
#include "agreement/voter.hpp"
#include "mpi/agent_link.hpp"
#include "mpi/agreement_link.hpp"
#include "mpi/spin.hpp"
#include "mpi_agree/exchange.hpp"

#include <atomic>
#include <cerrno>
#include <utility>

namespace memsample::mpi {
namespace {

using agent::AgreementEvent;

void pass_on(std::optional<AgreementEvent> event) {
    if (event) {
        tell_agent(*event);
    }
}

void pass_on(AgreementEvent::Kind kind, void* caller) {
    pass_on(AgreementEvent{.kind = kind, .caller = reinterpret_cast<Word>(caller)});
}

/// A lock that is only tried, since a thread must not wait for another one's call of MPI.
class Turn {
public:
    explicit Turn(std::atomic_flag& flag) : flag_(flag), is_mine_(!flag.test_and_set(std::memory_order_acquire)) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
        if (is_mine_) {
            flag_.clear(std::memory_order_release);
        }
    }

    explicit operator bool() const { return is_mine_; }

private:
    std::atomic_flag& flag_;
    bool is_mine_;
};

class Rank {
public:
    void join(void* caller, void (*at_end)());
    void count(agent::MpiCall& call, Word communicator);
    void attend();
    void leave(void* caller);

private:
    /// Runs `action` with the counter to itself. That takes nanoseconds, and no call of MPI.
    template <class Action> void with_counter(Action action) {
        while (counter_lock_.test_and_set(std::memory_order_acquire)) {
            pause_briefly();
        }
        action();
        counter_lock_.clear(std::memory_order_release);
    }

    void cast_ballot(std::uint64_t time);
    /// Whether the round has ended.
    bool advance_round(const agent::Steps& steps, std::uint64_t time);

    std::atomic<const Library*> library_ = nullptr; ///< null outside the agreement
    std::atomic_flag counter_lock_;
    agreement::StepCounter counter_;

    std::atomic_flag turn_; ///< for all that follows
    Exchange exchange_;
    agreement::Voter voter_;
    agreement::Chair chair_;
    agent::WorkQuery work_;
    std::uint64_t joined_at_ = 0;
    std::uint64_t cast_at_ = 0;
    std::uint64_t next_poll_at_ = 0;
};

void Rank::join(void* caller, void (*at_end)()) {
    const Library* const library = Library::find(caller);
    if (library != nullptr && exchange_.open(*library, caller, at_end)) {
        joined_at_ = monotonic_time();
        voter_ = {exchange_.rank(), joined_at_};
        library_ = library;
    }
}

void Rank::count(agent::MpiCall& call, Word communicator) {
    using Kind = agent::MpiCall::Kind;
    const Library* const library = library_;
    // A rank waits once for each of its neighbours, so waits would make ranks count differently.
    if (library == nullptr || call.kind == Kind::wait) {
        return;
    }
    const bool is_of_job = call.kind == Kind::collective && library->spans_job(communicator);
    // Where a binding makes all the calls, the depth of the stack still tells some of its callers apart.
    const auto depth = reinterpret_cast<Word>(__builtin_frame_address(0));
    const std::uint64_t key = call.return_address + (depth << 20) + (std::uint64_t{call.peer_plus_one} << 44);
    with_counter([&] {
        counter_.count(key, is_of_job);
        call.steps = counter_.steps();
    });
}

void Rank::cast_ballot(std::uint64_t time) {
    work_.answer = agent::WorkQuery::Answer::no_recorder;
    tell_agent(work_);
    with_counter([&] { voter_.fill_in(exchange_.own, work_, counter_, time); });
    cast_at_ = time;
    exchange_.cast();
}

bool Rank::advance_round(const agent::Steps& steps, std::uint64_t time) {
    Exchange::Arrival arrival = exchange_.poll();
    if (arrival == Exchange::Arrival::ballots) {
        chair_.decide(exchange_.all, {time - joined_at_, time - cast_at_, steps}, exchange_.verdict);
        exchange_.announce();
        arrival = exchange_.poll();
    }
    return arrival == Exchange::Arrival::verdict;
}

void Rank::attend() {
    // A test makes MPI look at all its channels, which a stream of small messages should not pay for at each.
    constexpr std::uint64_t poll_interval = 200'000;
    const Turn turn(turn_);
    if (!turn || library_ == nullptr || exchange_.has_failed()) {
        return;
    }
    agent::Steps steps;
    with_counter([&] { steps = counter_.steps(); });
    const std::uint64_t time = monotonic_time();
    while (const std::optional<AgreementEvent> event = voter_.next_event(steps, time)) {
        pass_on(event);
    }
    if (exchange_.is_idle() && voter_.is_ballot_due(time)) {
        cast_ballot(time);
    }
    if (!exchange_.is_idle() && time >= next_poll_at_) {
        next_poll_at_ = time + poll_interval;
        if (advance_round(steps, time)) {
            pass_on(voter_.accept(exchange_.verdict, steps, time));
        }
    }
}

/// The other ranks may have rounds to come, so it casts empty ballots until all have finished.
void Rank::leave(void* caller) {
    const Turn turn(turn_);
    library_ = nullptr;
    pass_on(voter_.end_window(counter_.steps()));
    pass_on(AgreementEvent::Kind::mpi_ends, caller);
    while (!exchange_.has_failed()) {
        if (exchange_.is_idle()) {
            exchange_.own = {.ranks = 1, .finished = 1};
            exchange_.cast();
        }
        // A finished rank 0 casts long before the others, so its wait tells nothing of MPI's delay.
        cast_at_ = monotonic_time();
        if (!advance_round({}, cast_at_)) {
            rest_briefly();
        } else if (exchange_.verdict.is_last) {
            exchange_.close();
            return;
        }
    }
}

constinit Rank this_rank;
constinit void* finalizer = nullptr; ///< where the program has called MPI_Finalize

void leave_agreement() {
    const bool was_in_call = std::exchange(is_in_call, true);
    this_rank.leave(finalizer);
    is_in_call = was_in_call;
}

int start_mpi(const char* name, void* caller, std::array<Word, 4> arguments) {
    const auto next = reinterpret_cast<Library::Function>(find_next(name, caller));
    if (next == nullptr) {
        return internal_error;
    }
    if (is_in_call) {
        return next(arguments[0], arguments[1], arguments[2], arguments[3]);
    }
    is_in_call = true;
    pass_on(AgreementEvent::Kind::mpi_starts, caller);
    const int result = next(arguments[0], arguments[1], arguments[2], arguments[3]);
    const int saved = errno;
    if (result == 0) {
        this_rank.join(caller, leave_agreement);
    }
    pass_on(AgreementEvent::Kind::mpi_started, caller);
    errno = saved;
    is_in_call = false;
    return result;
}

/// The rank leaves the agreement from within the call.
int end_mpi(const char* name, void* caller) {
    const auto next = reinterpret_cast<int (*)()>(find_next(name, caller));
    if (next == nullptr) {
        return internal_error;
    }
    finalizer = finalizer != nullptr ? finalizer : caller;
    const int result = next();
    const int saved = errno;
    pass_on(AgreementEvent::Kind::mpi_ended, caller);
    errno = saved;
    return result;
}

} // namespace

void count_call(agent::MpiCall& call, Word communicator) {
    this_rank.count(call, communicator);
}

void attend_to_agreement() {
    this_rank.attend();
}

#define WRAP_START(name)                                                                                               \
    extern "C" [[gnu::visibility("default")]] int name(Word a, Word b, Word c, Word d) {                               \
        return start_mpi(#name, __builtin_return_address(0), {a, b, c, d});                                            \
    }

#define WRAP_END(name)                                                                                                 \
    extern "C" [[gnu::visibility("default")]] int name() {                                                             \
        return end_mpi(#name, __builtin_return_address(0));                                                            \
    }

WRAP_END(MPI_Finalize)
WRAP_END(PMPI_Finalize)
WRAP_START(MPI_Init)
WRAP_START(PMPI_Init)
WRAP_START(MPI_Init_thread)
WRAP_START(PMPI_Init_thread)

} // namespace memsample::mpi
