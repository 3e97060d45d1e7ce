#pragma once

// Seccomp's strict mode makes the time stamp counter fault, and so the clock of notes. With no tracer to see an inline
// system call coming, the agent catches that one fault, and stops. The program is not shown the handler.

namespace memsample::agent {

void guard_clock();

} // namespace memsample::agent
