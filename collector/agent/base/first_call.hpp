#pragma once

namespace memsample::agent {

/// Each of the agent's libraries defines this. It is called once, before the initialisers of the program and of its
/// libraries, when the hooks have their next functions.
void start_agent(int count, char** arguments, char** environment);

} // namespace memsample::agent
