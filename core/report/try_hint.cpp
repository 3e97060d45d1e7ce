#include "report/try_hint.hpp"

#include <ostream>

namespace memsample {
namespace {

constexpr const char* command_to_fill_in = "COMMAND";

/// The session's text is quoted anew, since a file may hold anything there.
std::vector<std::string> quoted_words_of(const std::string& command) {
    try {
        std::vector<std::string> words = split_command(command);
        if (shell_command(words) == command) {
            std::ranges::transform(words, words.begin(), shell_quote);
            return words;
        }
    } catch (const Error&) {
        return {command_to_fill_in};
    }
    return {command_to_fill_in};
}

std::vector<std::string> command_lines(const std::vector<std::string>& words, std::size_t width) {
    std::vector<std::string> lines{"  Measure it:"};
    for (const std::string& word : words) {
        if (lines.back().size() + word.size() + 3 > width) {
            lines.back() += " \\";
            lines.emplace_back("   ");
        }
        lines.back() += " " + word;
    }
    return lines;
}

} // namespace

std::vector<std::string> try_command_for(const Run& run, const std::vector<Change>& changes) {
    if (changes.empty() || !run.can_run_again()) {
        return {};
    }
    std::vector<std::string> words{"memsample try"};
    for (const Change& change : changes) {
        words.push_back("--change " + shell_quote(change.text));
    }
    words.emplace_back("--");
    std::ranges::move(quoted_words_of(run.command), std::back_inserter(words));
    return words;
}

void write_try_command(std::ostream& out, std::vector<std::string> words, std::size_t width) {
    constexpr std::size_t most_lines = 3;
    std::vector<std::string> lines = command_lines(words, width);
    if (lines.size() > most_lines ||
        std::ranges::any_of(lines, [&](const std::string& line) { return line.size() > width; })) {
        words.erase(std::ranges::find(words, "--"), words.end());
        words.insert(words.end(), {"--", command_to_fill_in});
        lines = command_lines(words, width);
    }
    out << join(lines, "\n") << '\n';
}

} // namespace memsample
