#include "base/hook_table.hpp"

#include "base/binary_finder.hpp"
#include "base/library.hpp"

#include <gnu/libc-version.h>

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
    for (std::size_t index = 0; index < hook_names.size(); ++index) {
        next_functions[index] = find_next_definition({hook_names[index]});
    }
    next_functions[static_cast<std::size_t>(Hook::of_detour)] = reinterpret_cast<void*>(&call_last_word);
    memsample_next_syscall = next_functions[static_cast<std::size_t>(Hook::of_syscall)];
}

void* find_missing_function(Hook hook) {
    resolve_hooks();
    // Before glibc 2.34, `dlclose` comes with a library that a later one may be the first to need.
    void*& next = next_functions[static_cast<std::size_t>(hook)];
    next = next != nullptr ? next : find_next_definition({name_of_hook(hook)});
    return next != nullptr ? next : reinterpret_cast<void*>(&fail_with_null);
}

bool has_next_function(Hook hook) {
    return next_functions[static_cast<std::size_t>(hook)] != nullptr;
}

std::string_view name_of_hook(Hook hook) {
    return hook_names[static_cast<std::size_t>(hook)];
}

bool is_next_the_c_library(Hook hook) {
    LoadedBinary library;
    return find_binary(word_of(&::gnu_get_libc_version), library) && word_of(next_function(hook)) >= library.start &&
           word_of(next_function(hook)) < library.end;
}

} // namespace memsample::agent
