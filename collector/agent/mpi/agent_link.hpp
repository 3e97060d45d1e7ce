// How this library reaches the agent. With no agent, or once the recorder has gone, a request does nothing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace memsample::mpi {

/// The thread is within one of the program's calls of MPI, so any further call is MPI's own or this library's.
inline constinit thread_local bool is_in_call = false;

void call_agent(int request, const void* start, std::size_t size);

/// The agent writes its answer into a request that has one.
template <class Request> void tell_agent(Request& request) {
    call_agent(Request::request, &request, sizeof request);
}

/// In nanoseconds, as the agent's notes have it.
std::uint64_t monotonic_time();

} // namespace memsample::mpi
