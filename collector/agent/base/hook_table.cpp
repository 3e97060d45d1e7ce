#include "base/hook_table.hpp"

#include <dlfcn.h>

namespace memsample::agent {
namespace {

#define HOOK_NAME(name) #name,
constexpr std::array hook_names{ALL_HOOKS(HOOK_NAME)};

long fail_with_null() {
    return 0;
}

} // namespace

std::array<void*, static_cast<std::size_t>(Hook::count)> next_functions;
void* memsample_next_syscall = nullptr;

void resolve_hooks() {
    if (next_functions.front() != nullptr) {
        return;
    }
    // dlsym can do without the memory that it may ask for.
    next_functions.fill(reinterpret_cast<void*>(&fail_with_null));
    for (std::size_t index = 0; index < hook_names.size(); ++index) {
        if (void* const found = ::dlsym(RTLD_NEXT, hook_names[index])) {
            next_functions[index] = found;
        }
    }
    memsample_next_syscall = next_function(Hook::of_syscall);
}

bool is_next_the_c_library(Hook hook) {
    dl_find_object library{};
    ::_dl_find_object(reinterpret_cast<void*>(&::_dl_find_object), &library);
    return next_function(hook) >= library.dlfo_map_start && next_function(hook) < library.dlfo_map_end;
}

} // namespace memsample::agent
