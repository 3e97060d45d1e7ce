#pragma once

// The records of a jitdump, the file in which a JIT compiler tells perf of its code. Linux describes the format in
// tools/perf/Documentation/jitdump-specification.txt. All that reads here throws FormatError if the bytes fall short.

#include "names/source_names.hpp"
#include "support/bytes.hpp"

#include <optional>

namespace memsample::jitdump {

struct FileHeader {
    static constexpr std::uint32_t right_magic = 0x4a695444;
    static constexpr std::uint32_t padding_of_v8 = 0xdeadbeef;
    static constexpr std::uint64_t counts_cycles = 1; ///< a flag: times are not CLOCK_MONOTONIC's

    std::uint32_t magic = 0;
    std::uint32_t version = 0;
    std::uint32_t size = 0;
    std::uint32_t machine = 0;
    std::uint32_t padding = 0;
    std::uint32_t pid = 0;
    std::uint64_t time = 0;
    std::uint64_t flags = 0;

    bool operator==(const FileHeader&) const = default;
};

enum class Kind : std::uint32_t { load, move, lines, close };

struct RecordHeader {
    Kind kind = Kind::load;
    std::uint32_t size = 0; ///< with this header
    std::uint64_t time = 0;
};

/// The function's name follows, and then its code.
struct Load {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint64_t virtual_address = 0;
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t index = 0;
};

struct Move {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint64_t virtual_address = 0;
    std::uint64_t old_address = 0;
    std::uint64_t new_address = 0;
    std::uint64_t size = 0;
    std::uint64_t index = 0;
};

/// It comes before the load of its code. The rows follow.
struct Lines {
    std::uint64_t address = 0;
    std::uint64_t rows = 0;
};

/// The file's name follows.
struct LineRow {
    std::uint64_t address = 0;
    std::int32_t line = 0;
    std::uint32_t column = 0;
};

/// The file and line of the row that covers `address`. `record` is a Lines with its rows.
/// For V8, `v8_script` is the file in the name of the code.
SourceFrame line_at(ByteSpan record, std::uint64_t address, std::string_view v8_script);

/// What V8 means by a name such as `JS:*step /app/main.js:12:3`.
struct V8Name {
    std::string function;
    std::string file;
    bool has_true_lines = true; ///< the rows of baseline code have places in its bytecode for addresses
};

/// Names of other kinds, such as those of builtins, stay as they are.
V8Name read_v8_name(std::string_view name);

} // namespace memsample::jitdump
