#pragma once

#include <cstdint>
#include <string>

namespace memsample {

/// What is unknown is empty or 0.
struct SourceFrame {
    std::string function;
    std::string file;
    std::uint32_t line = 0;
};

struct SourceVariable {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::string name;
    std::string file;
    std::uint32_t line = 0;
    bool in_common_block = false;
};

} // namespace memsample
