#pragma once

// The runtimes that generate code, and how each is told to name it.

#include <string_view>

namespace memsample {

/// The Module::runtime of a process that maps this binary; empty if it shows none.
std::string_view jit_runtime_in(std::string_view path);

/// What to do so that a runtime's code gets names, as a sentence. An unknown runtime gets general advice.
std::string_view jit_naming_advice(std::string_view runtime);

/// As a sentence would call it.
std::string_view jit_runtime_name(std::string_view runtime);

} // namespace memsample
