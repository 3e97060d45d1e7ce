#pragma once

namespace memsample::agent {

/// Finds the functions that the hooks stand in for. Later it could be in a signal handler, or after a vfork.
void resolve_hooks();

} // namespace memsample::agent
