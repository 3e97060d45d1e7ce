#pragma once

// A hook that asks for memory has exactly one frame in this section while the allocator runs. So a call chain tells
// whether a request is only a step of another, and the fast path keeps no count that an exception could leave wrong.

#include "base/hook_table.hpp"

#define ALLOCATION_CALL [[gnu::section("memsample_allocation_calls")]]
#define DEFINE_EXPORTED(result, name, parameters)                                                                      \
    result hook_##name parameters EXPORTED_AS(name);                                                                   \
    ALLOCATION_CALL result hook_##name parameters

// The linker's names for the ends of the section.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] const char __start_memsample_allocation_calls[],
    __stop_memsample_allocation_calls[];
// NOLINTEND(readability-identifier-naming)

namespace memsample::agent {

inline bool is_allocation_call(std::uint64_t address) {
    return address >= word_of(__start_memsample_allocation_calls) &&
           address < word_of(__stop_memsample_allocation_calls);
}

} // namespace memsample::agent
