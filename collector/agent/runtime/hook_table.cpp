#include "runtime/hook_table.hpp"

#include "runtime/gates.hpp"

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

long watch(Hook hook, const Words& words, bool is_needed) {
    if (!is_needed) {
        return forward(hook, words);
    }
    memsample_hold();
    const long result = forward(hook, words);
    memsample_release();
    return result;
}

} // namespace memsample::agent
