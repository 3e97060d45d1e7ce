#include "base/hook_table.hpp"

#include <dlfcn.h>

namespace memsample::agent {
namespace {

#define HOOK_NAME(name) std::string_view(#name),
constexpr std::array hook_names{ALL_HOOKS(HOOK_NAME)};

long fail_with_null() {
    return 0;
}

long call_last_word(long a, long b, long c, long d, long e, long f,
                    long (*function)(long, long, long, long, long, long)) {
    return function(a, b, c, d, e, f);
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
        if (void* const found = ::dlsym(RTLD_NEXT, hook_names[index].data())) {
            next_functions[index] = found;
        }
    }
    next_functions[static_cast<std::size_t>(Hook::of_detour)] = reinterpret_cast<void*>(&call_last_word);
    memsample_next_syscall = next_function(Hook::of_syscall);
}

std::string_view name_of_hook(Hook hook) {
    return hook_names[static_cast<std::size_t>(hook)];
}

bool is_next_the_c_library(Hook hook) {
    dl_find_object library{};
    ::_dl_find_object(reinterpret_cast<void*>(&::_dl_find_object), &library);
    return next_function(hook) >= library.dlfo_map_start && next_function(hook) < library.dlfo_map_end;
}

} // namespace memsample::agent
