#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace memsample {
namespace {

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

/// C escapes for all that isn't printable, and for backslashes.
std::string c_escaped(std::string_view text) {
    const std::string quoted = fmt::format("{:?}", text);
    return replace_all(quoted.substr(1, quoted.size() - 2), "\\\"", "\"");
}

} // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const auto first = text.find_first_not_of(blanks);
    return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> parts;
    for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.emplace_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.emplace_back(text);
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
    return fmt::to_string(fmt::join(parts, separator));
}

std::string file_and_line(std::string_view path, std::uint64_t line) {
    return fmt::format("{}:{}", base_name(path), line);
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::string to_hex(ByteSpan bytes) {
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::optional<std::uint64_t> to_number(std::string_view text, int base) {
    text = trim(text);
    if (text.starts_with("0x") || text.starts_with("0X")) {
        text.remove_prefix(2);
        base = 16;
    }
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string printable(std::string_view text) {
    return replace_all(c_escaped(text), "\\\\", "\\");
}

std::string shell_quote(std::string_view text) {
    constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) {
        return std::string(text);
    }
    if (printable(text) != text) {
        return "$'" + replace_all(c_escaped(text), "'", "\\'") + "'";
    }
    return "'" + replace_all(std::string(text), "'", "'\\''") + "'";
}

std::string shell_command(const std::vector<std::string>& words) {
    std::vector<std::string> quoted(words.size());
    std::ranges::transform(words, quoted.begin(), shell_quote);
    return join(quoted, " ");
}

std::vector<std::string> split_command(std::string_view command) {
    std::vector<std::string> words;
    bool in_word = false;
    char quote = 0;
    for (std::size_t at = 0; at < command.size(); ++at) {
        const char letter = command[at];
        if (quote == 0 && trim(command.substr(at, 1)).empty()) {
            in_word = false;
            continue;
        }
        std::string& word = std::exchange(in_word, true) ? words.back() : words.emplace_back();
        const char next = at + 1 < command.size() ? command[at + 1] : '\0';
        if (letter == quote || (quote == 0 && (letter == '\'' || letter == '"'))) {
            quote = quote == 0 ? letter : '\0';
        } else if (letter == '\\' && next != 0 && (quote == 0 || (quote == '"' && (next == '"' || next == '\\')))) {
            word += command[++at];
        } else {
            word += letter;
        }
    }
    if (quote != 0) {
        throw Error("a {} is not closed in: {}", quote, command);
    }
    return words;
}

} // namespace memsample
