#pragma once

// The calls that map and unmap. The kernel reports only new mappings, so the recorder learns of the rest from here.

#include "base/hook_table.hpp"

namespace memsample::agent {

/// `hook` is the function's own, a detour, or that of `syscall`, whose first word is the call's number.
long map_memory(Hook hook, const Words& words, const void* caller);
long unmap_memory(Hook hook, const Words& words);
long remap_memory(Hook hook, const Words& words, const void* caller);

} // namespace memsample::agent
