#include "mpi/agreement_link.hpp"

namespace memsample::mpi {

void count_call(agent::MpiCall& /*call*/, Word /*communicator*/) {}
void attend_to_agreement() {}

} // namespace memsample::mpi
