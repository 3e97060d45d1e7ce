// All that the hooks ask of the ranks' agreement. libmemsample-agree.so answers with the code in mpi_agree, and
// libmemsample-mpi.so with that in mpi_alone.
#pragma once

#include "mpi/library.hpp"
#include "protocol/note.hpp"

namespace memsample::mpi {

/// Counts a call that has succeeded, and fills in its steps.
void count_call(agent::MpiCall& call, Word communicator);
/// Once the agent knows of the call. It never waits, for a rank or for the recorder.
void attend_to_agreement();

} // namespace memsample::mpi
