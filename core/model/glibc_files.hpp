#pragma once

// Before 2.34, glibc's files have its version in their names, as `libc-2.28.so` does. The usual names are then only
// links, which the kernel's list of mappings never shows.

#include <string_view>

namespace memsample {

/// These take a file's name without its folder.
constexpr bool is_c_library_file(std::string_view name) {
    return name.starts_with("libc.so") || name.starts_with("libc-2.");
}

constexpr bool is_loader_file(std::string_view name) {
    return name.starts_with("ld-linux") || name.starts_with("ld-2.");
}

/// From 2.34 on, its code is in the C library.
constexpr bool is_thread_library_file(std::string_view name) {
    return name.starts_with("libpthread.so") || name.starts_with("libpthread-2.");
}

constexpr bool is_glibc_core_file(std::string_view name) {
    return is_c_library_file(name) || is_loader_file(name) || is_thread_library_file(name);
}

} // namespace memsample
