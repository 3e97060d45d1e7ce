#pragma once

#include "support/bytes.hpp"

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memsample {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view base_name(std::string_view path);
/// Like `app.c:12`, without the folder. What is shown so can be typed back as the name of a site.
std::string file_and_line(std::string_view path, std::uint64_t line);
std::string to_hex(ByteSpan bytes);

/// All of `text` as an unsigned number, if it is one. `0x` in front selects base 16.
std::optional<std::uint64_t> to_number(std::string_view text, int base = 10);

/// Escapes control characters and invalid UTF-8, so that a name can't act on a terminal.
std::string printable(std::string_view text);
/// A word that a shell reads back as `text`.
std::string shell_quote(std::string_view text);
std::string shell_command(const std::vector<std::string>& words);
/// Splits at spaces, honouring quotes and backslashes as a shell does, and expands nothing. Throws on an open quote.
std::vector<std::string> split_command(std::string_view command);

} // namespace memsample
