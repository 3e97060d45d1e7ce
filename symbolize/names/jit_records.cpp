#include "names/jit_records.hpp"

#include "support/text.hpp"

#include <algorithm>

namespace memsample::jitdump {
namespace {

/// Takes `:NUMBER` from the end of `text`.
std::optional<std::uint64_t> take_last_number(std::string_view& text) {
    const std::size_t colon = text.rfind(':');
    const auto number = colon != std::string_view::npos ? to_number(text.substr(colon + 1)) : std::nullopt;
    text = number ? text.substr(0, colon) : text;
    return number;
}

/// Both a function's name and a path may have spaces, as in `get size /my app/main.js`.
std::size_t space_before_file(std::string_view text) {
    const std::size_t before_path = std::min({text.find(" /"), text.find(" file:"), text.find(" node:")});
    return before_path != std::string_view::npos ? before_path : text.rfind(' ');
}

constexpr std::string_view same_file = "\xff";

/// Node 18 frees a file's name before it writes it, so a pointer with its zeros has replaced the first 16 bytes.
std::string_view take_file_name(ByteReader& reader, std::string_view v8_script) {
    constexpr std::size_t overwritten_bytes = 16;
    const std::string_view rest = as_text(reader.rest());
    std::string_view name = rest.substr(0, rest.find('\0'));
    if (!v8_script.empty() && name.size() < sizeof(std::uint64_t) && name != same_file && name != v8_script &&
        !name.ends_with("js")) {
        const std::string_view intact = v8_script.substr(std::min(overwritten_bytes, v8_script.size()));
        if (!rest.substr(0, v8_script.size() + 1).ends_with(std::string(intact) + '\0')) {
            throw FormatError("the name of an inlined function's file is damaged");
        }
        name = v8_script;
    }
    reader.take(name.size() + 1, "file name");
    return name;
}

} // namespace

SourceFrame line_at(ByteSpan record, std::uint64_t address, std::string_view v8_script) {
    ByteReader reader(record);
    std::string_view file;
    std::string_view best_file;
    LineRow best;
    for (std::uint64_t left = reader.read<Lines>("lines").rows; left > 0; --left) {
        const auto row = reader.read<LineRow>("row of lines");
        const std::string_view name = take_file_name(reader, v8_script);
        file = name == same_file ? file : name;
        if (row.address <= address && row.address >= best.address) {
            best = row;
            best_file = file;
        }
    }
    return {.file = std::string(best_file), .line = static_cast<std::uint32_t>(std::max(best.line, 0))};
}

V8Name read_v8_name(std::string_view name) {
    constexpr std::array<std::string_view, 5> kinds_with_source{"JS", "LazyCompile", "Function", "Script", "Eval"};
    const std::size_t colon = name.find(':');
    if (colon == std::string_view::npos || std::ranges::count(kinds_with_source, name.substr(0, colon)) == 0) {
        return {std::string(name)};
    }
    // Marks tell which compiler made the code: ~ is the interpreter's stub, ^ the baseline's, and + and * optimise.
    std::string_view text = name.substr(colon + 1);
    const bool has_true_lines = !text.starts_with('^') && !text.starts_with('~');
    text.remove_prefix(std::min(text.find_first_not_of("~^+*'"), text.size()));
    // Older versions give no column.
    const auto last_number = take_last_number(text);
    const auto number_before = take_last_number(text);
    const std::size_t space = space_before_file(text);
    if (!last_number || space == std::string_view::npos) {
        return {std::string(name), "", has_true_lines};
    }
    const std::string_view file = text.substr(space + 1);
    return {space > 0 ? std::string(text.substr(0, space))
                      : fmt::format("[function at {}:{}]", base_name(file), number_before.value_or(*last_number)),
            std::string(file), has_true_lines};
}

} // namespace memsample::jitdump
