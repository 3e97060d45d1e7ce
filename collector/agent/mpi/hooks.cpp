// Wraps MPI's communication calls, and tells the agent of each. Both names of a call are wrapped, because Fortran's
// bindings use the PMPI one; only the outermost counts. Every argument is passed on as it came.
#include "mpi/library.hpp"
#include "protocol/note.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <ctime>
#include <string_view>
#include <tuple>

namespace memsample::mpi {
namespace {

using agent::MpiCall;
using Kind = MpiCall::Kind;

/// As many as any call has. Those beyond a call's own are whatever lay on the stack, and are never looked at.
using Arguments = std::array<Word, 12>;
using Wrapped = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

constexpr int none = -1;

// These hold the positions of arguments.
struct Data {
    int buffer = none;
    int count = none;
    int type = none;
};
struct Transfer {
    Kind kind = Kind::collective;
    Data data;
    int peer = none;
    int communicator = none;
    Data if_in_place;
    int status = none;
};
struct Shape {
    Transfer main;
    Transfer send; ///< of a call that also receives
};

constexpr Shape sending{{Kind::send, {0, 1, 2}, 3, 5}};
constexpr Shape receiving{{Kind::receive, {0, 1, 2}, 3, 5, {}, 6}};
constexpr Shape posting{{Kind::receive, {0, 1, 2}, 3, 5}};
constexpr Shape exchanging{{Kind::receive, {5, 6, 7}, 8, 10, {}, 11}, {Kind::send, {0, 1, 2}, 3, 10}};
constexpr Shape replacing{{Kind::receive, {0, 1, 2}, 5, 7, {}, 8}, {Kind::send, {0, 1, 2}, 3, 7}};
constexpr Shape waiting{{Kind::wait}};
constexpr Shape joining{};
constexpr Shape broadcasting{{Kind::collective, {0, 1, 2}, 3, 4}};
constexpr Shape reducing{{Kind::collective, {0, 2, 3}, 5, 6, {1, 2, 3}}};
constexpr Shape combining{{Kind::collective, {0, 2, 3}, none, none, {1, 2, 3}}};
constexpr Shape gathering{{Kind::collective, {0, 1, 2}, 6, 7, {3, 4, 5}}};
constexpr Shape gathering_unequal{{Kind::collective, {0, 1, 2}, 7, 8}};
constexpr Shape scattering{{Kind::collective, {3, 4, 5}, 6, 7, {0, 1, 2}}};
constexpr Shape scattering_unequal{{Kind::collective, {4, 5, 6}, 7, 8}};
constexpr Shape sharing{{Kind::collective, {0, 1, 2}, none, none, {3, 4, 5}}};
constexpr Shape sharing_unequal{{Kind::collective, {0, 1, 2}}};

constinit thread_local bool is_in_call = false;

void tell_agent(const MpiCall& call) {
    using Annotate = void (*)(int, const void*, std::size_t, const char*);
    static constinit std::atomic<void*> annotate = nullptr;
    if (annotate == nullptr) {
        annotate = ::dlsym(RTLD_DEFAULT, "memsample_annotate");
    }
    if (annotate != nullptr) {
        reinterpret_cast<Annotate>(annotate.load())(MpiCall::request, &call, sizeof call, nullptr);
    }
}

void report(MpiCall call, const Transfer& transfer, const Arguments& arguments, const Library* library) {
    call.kind = transfer.kind;
    if (library == nullptr || transfer.data.buffer == none) {
        return tell_agent(call);
    }
    const Data& data = library->is_in_place(arguments[transfer.data.buffer]) ? transfer.if_in_place : transfer.data;
    int peer = transfer.peer != none ? static_cast<int>(arguments[transfer.peer]) : 0;
    // Between two groups, the root's side has no data of its own.
    const bool has_data =
        data.buffer != none && (transfer.kind == Kind::collective ? peer >= 0 : !library->is_nobody(peer));
    if (has_data) {
        const Word type = arguments[data.type];
        const bool has_status = transfer.status != none;
        const int count =
            has_status ? library->count_of(arguments[transfer.status], type) : static_cast<int>(arguments[data.count]);
        peer = has_status ? library->source_of(arguments[transfer.status]) : peer;
        call.bytes = count > 0 ? static_cast<std::uint64_t>(count) * library->size_of(type) : 0;
        call.buffer = count > 0 ? arguments[data.buffer] : 0;
    }
    if (transfer.peer != none) {
        call.peer_plus_one =
            static_cast<std::uint32_t>(std::max(library->world_rank(peer, arguments[transfer.communicator]), -1) + 1);
    }
    tell_agent(call);
}

int wrap(std::atomic<void*>& next, std::string_view name, const Shape& shape, Arguments arguments, void* caller) {
    constexpr int internal_error = 16;
    if (next == nullptr && (next = find_next(name.data(), caller)) == nullptr) {
        return internal_error;
    }
    const auto pass_on = [&] { return std::apply(reinterpret_cast<Wrapped>(next.load()), arguments); };
    if (is_in_call) {
        return pass_on();
    }
    is_in_call = true;
    const Library* const library = Library::find(caller);
    // Only the status tells what came, and from whom.
    Status status{};
    if (library != nullptr && shape.main.status != none && library->is_ignored_status(arguments[shape.main.status])) {
        arguments[shape.main.status] = reinterpret_cast<Word>(status.data());
    }
    timespec start{};
    ::clock_gettime(CLOCK_MONOTONIC, &start);
    const int result = pass_on();
    const int saved = errno;
    MpiCall call{.return_address = reinterpret_cast<Word>(caller)};
    name.remove_prefix(name.starts_with('P') ? 1 : 0);
    std::ranges::copy(name, call.function.begin());
    if (shape.send.data.buffer != none) {
        report(call, shape.send, arguments, result == 0 ? library : nullptr);
    }
    call.start = static_cast<std::uint64_t>(start.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(start.tv_nsec);
    report(call, shape.main, arguments, result == 0 ? library : nullptr);
    errno = saved;
    is_in_call = false;
    return result;
}

} // namespace

#define WRAP_ONE(name, shape)                                                                                          \
    extern "C" [[gnu::visibility("default")]] int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, \
                                                       Word i, Word j, Word k, Word l) {                               \
        static constinit std::atomic<void*> next = nullptr;                                                            \
        return wrap(next, #name, shape, {a, b, c, d, e, f, g, h, i, j, k, l}, __builtin_return_address(0));            \
    }
#define WRAP(name, shape) WRAP_ONE(MPI_##name, shape) WRAP_ONE(PMPI_##name, shape)

WRAP(Send, sending)
WRAP(Ssend, sending)
WRAP(Rsend, sending)
WRAP(Bsend, sending)
WRAP(Isend, sending)
WRAP(Issend, sending)
WRAP(Irsend, sending)
WRAP(Ibsend, sending)
WRAP(Recv, receiving)
WRAP(Irecv, posting)
WRAP(Sendrecv, exchanging)
WRAP(Sendrecv_replace, replacing)
WRAP(Wait, waiting)
WRAP(Waitall, waiting)
WRAP(Waitany, waiting)
WRAP(Waitsome, waiting)
WRAP(Probe, waiting)
WRAP(Barrier, joining)
WRAP(Ibarrier, joining)
WRAP(Bcast, broadcasting)
WRAP(Ibcast, broadcasting)
WRAP(Reduce, reducing)
WRAP(Ireduce, reducing)
WRAP(Allreduce, combining)
WRAP(Iallreduce, combining)
WRAP(Scan, combining)
WRAP(Iscan, combining)
WRAP(Exscan, combining)
WRAP(Iexscan, combining)
WRAP(Reduce_scatter_block, combining)
WRAP(Ireduce_scatter_block, combining)
WRAP(Reduce_scatter, joining)
WRAP(Ireduce_scatter, joining)
WRAP(Gather, gathering)
WRAP(Igather, gathering)
WRAP(Gatherv, gathering_unequal)
WRAP(Igatherv, gathering_unequal)
WRAP(Scatter, scattering)
WRAP(Iscatter, scattering)
WRAP(Scatterv, scattering_unequal)
WRAP(Iscatterv, scattering_unequal)
WRAP(Allgather, sharing)
WRAP(Iallgather, sharing)
WRAP(Alltoall, sharing)
WRAP(Ialltoall, sharing)
WRAP(Allgatherv, sharing_unequal)
WRAP(Iallgatherv, sharing_unequal)
WRAP(Alltoallv, joining)
WRAP(Ialltoallv, joining)
WRAP(Alltoallw, joining)
WRAP(Ialltoallw, joining)

} // namespace memsample::mpi
