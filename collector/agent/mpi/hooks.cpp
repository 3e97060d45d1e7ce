// Wraps MPI's communication calls, and tells the agent of each. Both names of a call are wrapped, because Fortran's
// bindings use the PMPI one; only the outermost counts. Every argument is passed on as it came.
#include "mpi/agent_link.hpp"
#include "mpi/agreement_link.hpp"
#include "mpi/call_shape.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <string_view>
#include <tuple>

namespace memsample::mpi {
namespace {

using agent::MpiCall;
using Wrapped = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

struct Hook {
    std::string_view name;
    const Shape& shape;
    const char* usual_name = nullptr; ///< for a call with large counts
    std::atomic<void*> next = nullptr;
    std::atomic<void*> usual_next = nullptr;
};

/// Null if the library has no such call.
void* function_behind(Hook& hook, const Arguments& arguments, void* caller) {
    if (hook.next == nullptr && hook.usual_next == nullptr) {
        hook.next = find_next(hook.name.data(), caller);
    }
    if (hook.next != nullptr || hook.usual_name == nullptr) {
        return hook.next;
    }
    // A program that looks for the large form finds this hook, even where its library is older than MPI 4.
    if (hook.usual_next == nullptr) {
        hook.usual_next = find_next(hook.usual_name, caller);
    }
    return fits_usual_form(hook.shape, arguments) ? hook.usual_next.load() : nullptr;
}

/// `library` is null if the arguments can't be trusted.
void report(const Hook& hook, const Call& call, const Library* library, std::uint64_t start, void* caller) {
    const Shape& shape = hook.shape;
    MpiCall main{.return_address = reinterpret_cast<Word>(caller), .kind = shape.main.kind};
    std::ranges::copy(hook.name.substr(hook.name.starts_with('P') ? 1 : 0), main.function.begin());
    MpiCall send = main;
    send.kind = shape.send.kind;
    main.start = start;
    if (library != nullptr) {
        describe(send, shape.send, call, *library);
        describe(main, shape.main, call, *library);
        count_call(main, shape.main.communicator != none ? call.arguments[shape.main.communicator] : 0);
    }
    if (shape.send.data.buffer != none) {
        tell_agent(send);
    }
    tell_agent(main);
    attend_to_agreement();
}

int wrap(Hook& hook, const Arguments& arguments, void* caller) {
    Call call{arguments, hook.usual_name != nullptr};
    const auto next = reinterpret_cast<Wrapped>(function_behind(hook, arguments, caller));
    if (next == nullptr) {
        return internal_error;
    }
    if (is_in_call) {
        return std::apply(next, arguments);
    }
    is_in_call = true;
    const Library* const library = Library::find(caller);
    // Only the status tells what came, and from whom.
    Status status{};
    if (const int place = hook.shape.main.status;
        library != nullptr && place != none && arguments[place] == library->ignored_status()) {
        call.arguments[place] = reinterpret_cast<Word>(status.data());
    }
    const std::uint64_t start = monotonic_time();
    const int result = std::apply(next, call.arguments);
    const int saved = errno;
    report(hook, call, result == 0 ? library : nullptr, start, caller);
    errno = saved;
    is_in_call = false;
    return result;
}

} // namespace

#define WRAP_ONE(name, shape, usual_name)                                                                              \
    extern "C" [[gnu::visibility("default")]] int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, \
                                                       Word i, Word j, Word k, Word l) {                               \
        static constinit Hook hook{#name, shapes::shape, usual_name};                                                  \
        return wrap(hook, {a, b, c, d, e, f, g, h, i, j, k, l}, __builtin_return_address(0));                          \
    }
#define WRAP(name, shape) WRAP_ONE(MPI_##name, shape, nullptr) WRAP_ONE(PMPI_##name, shape, nullptr)
#define WRAP_WITH_COUNTS(name, shape)                                                                                  \
    WRAP(name, shape) WRAP_ONE(MPI_##name##_c, shape, "MPI_" #name) WRAP_ONE(PMPI_##name##_c, shape, "PMPI_" #name)

WRAP_WITH_COUNTS(Send, sending)
WRAP_WITH_COUNTS(Ssend, sending)
WRAP_WITH_COUNTS(Rsend, sending)
WRAP_WITH_COUNTS(Bsend, sending)
WRAP_WITH_COUNTS(Isend, sending)
WRAP_WITH_COUNTS(Issend, sending)
WRAP_WITH_COUNTS(Irsend, sending)
WRAP_WITH_COUNTS(Ibsend, sending)
WRAP_WITH_COUNTS(Recv, receiving)
WRAP_WITH_COUNTS(Irecv, posting)
WRAP_WITH_COUNTS(Sendrecv, exchanging)
WRAP_WITH_COUNTS(Sendrecv_replace, replacing)
WRAP(Wait, waiting)
WRAP(Waitall, waiting)
WRAP(Waitany, waiting)
WRAP(Waitsome, waiting)
WRAP(Probe, waiting)
WRAP(Barrier, joining)
WRAP(Ibarrier, joining)
WRAP_WITH_COUNTS(Bcast, broadcasting)
WRAP_WITH_COUNTS(Ibcast, broadcasting)
WRAP_WITH_COUNTS(Reduce, reducing)
WRAP_WITH_COUNTS(Ireduce, reducing)
WRAP_WITH_COUNTS(Allreduce, combining)
WRAP_WITH_COUNTS(Iallreduce, combining)
WRAP_WITH_COUNTS(Scan, combining)
WRAP_WITH_COUNTS(Iscan, combining)
WRAP_WITH_COUNTS(Exscan, combining)
WRAP_WITH_COUNTS(Iexscan, combining)
WRAP_WITH_COUNTS(Reduce_scatter_block, combining)
WRAP_WITH_COUNTS(Ireduce_scatter_block, combining)
WRAP_WITH_COUNTS(Reduce_scatter, combining_unequal)
WRAP_WITH_COUNTS(Ireduce_scatter, combining_unequal)
WRAP_WITH_COUNTS(Gather, gathering)
WRAP_WITH_COUNTS(Igather, gathering)
WRAP_WITH_COUNTS(Gatherv, gathering_unequal)
WRAP_WITH_COUNTS(Igatherv, gathering_unequal)
WRAP_WITH_COUNTS(Scatter, scattering)
WRAP_WITH_COUNTS(Iscatter, scattering)
WRAP_WITH_COUNTS(Scatterv, scattering_unequal)
WRAP_WITH_COUNTS(Iscatterv, scattering_unequal)
WRAP_WITH_COUNTS(Allgather, sharing)
WRAP_WITH_COUNTS(Iallgather, sharing)
WRAP_WITH_COUNTS(Alltoall, sharing)
WRAP_WITH_COUNTS(Ialltoall, sharing)
WRAP_WITH_COUNTS(Allgatherv, sharing_unequal)
WRAP_WITH_COUNTS(Iallgatherv, sharing_unequal)
WRAP_WITH_COUNTS(Alltoallv, dealing_unequal)
WRAP_WITH_COUNTS(Ialltoallv, dealing_unequal)
WRAP_WITH_COUNTS(Alltoallw, dealing_typed)
WRAP_WITH_COUNTS(Ialltoallw, dealing_typed)

} // namespace memsample::mpi
