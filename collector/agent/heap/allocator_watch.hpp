#pragma once

// Sees the calls of an allocator that the agent's exported hooks would miss: those of a plugin that is bound deeply or
// has a namespace of its own, those through a library's handle, and those of an allocator's further entry points.
//
// It changes the values in each allocator's own table of symbols to detours. The loader then binds as it would alone,
// in every scope and at any time, and a name that no library has stays undefined. Libraries that come later are changed
// before the loader relocates them, so their constructors are seen too, and `dlopen` needs no hook.

#include "protocol/system.hpp"

namespace memsample::agent {

struct LoaderCode {
    std::uint64_t start;
    std::uint64_t bytes; ///< 0 while no allocator is watched
};

#pragma GCC visibility push(hidden)
extern LoaderCode loader_code;
#pragma GCC visibility pop

/// Once, when the program's first libraries are relocated and none of their code has run.
void watch_allocators();
void watch_new_libraries(std::size_t element_bytes);

/// For each `calloc`. The loader calls it for a library's table of versions, in whichever namespace, when it has mapped
/// all that a `dlopen` needs and has relocated none of it.
inline void notice_loader(const void* caller, std::size_t element_bytes) {
    if (word_of(caller) - loader_code.start < loader_code.bytes) [[unlikely]] {
        watch_new_libraries(element_bytes);
    }
}

/// Whether the code at `address` is in an allocator's library, whose memory is counted when it hands it out.
bool is_in_allocator(const void* address);
/// Whether there is one besides the C library's, which never takes its memory from a mapping that a hook has seen.
bool has_other_allocator();

} // namespace memsample::agent
