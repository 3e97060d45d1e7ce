#include "convert/late_reader.hpp"

#include <algorithm>

namespace memsample {

void LateReader::look_again(History& history, const x86::ReadLate& read) const {
    constexpr std::uint64_t most_looks_needed = 256;
    history.last_look = clock_();
    if (history.words.empty()) {
        return;
    }
    // A word that can't be read has gone with its process or its mapping, which is no change during its use.
    if (std::ranges::all_of(history.words, [&](const Word& word) {
            return read(word.address, word.size).value_or(word.value) == word.value;
        })) {
        ++history.steady_looks;
        return;
    }
    // Pointers that are swapped again and again look steady half of the time, so each quick change asks for more.
    const bool was_quick = history.has_changed && history.steady_looks < 2 * History::fewest_steady_looks;
    history.looks_needed = std::clamp(was_quick ? history.looks_needed * 2 : history.looks_needed / 2,
                                      History::fewest_steady_looks, most_looks_needed);
    history.steady_looks = 0;
    history.has_changed = true;
    history.words.clear();
}

const LateReader::Word* LateReader::word_at(History& history, std::uint64_t address, std::uint16_t size,
                                            const x86::ReadLate& read) const {
    constexpr std::size_t most_words = 6;
    std::vector<Word>& words = history.words;
    const auto known =
        std::ranges::find_if(words, [&](const Word& word) { return word.address == address && word.size == size; });
    if (known != words.end()) {
        std::rotate(words.begin(), known, known + 1);
        return &words.front();
    }
    const std::optional<std::uint64_t> value = read(address, size);
    if (!value) {
        return nullptr;
    }
    words.resize(std::min(words.size(), most_words - 1));
    return &*words.insert(words.begin(), {address, size, *value, clock_()});
}

x86::LateAnswer LateReader::answer(const x86::LateQuestion& question, std::uint32_t tid, std::uint64_t ip,
                                   std::uint64_t time, const x86::ReadLate& read) {
    constexpr std::uint64_t fewest_matches = 8;
    History& history = histories_.get({tid, ip}, [] { return History{}; });
    if (time > history.last_look) {
        look_again(history, read);
    }
    bool were_read_before = true;
    const std::optional<std::uint64_t> address = question.address([&](std::uint64_t place, std::uint16_t size) {
        const Word* const word = word_at(history, place, size, read);
        were_read_before = were_read_before && word != nullptr && word->since <= time;
        return word != nullptr ? std::optional(word->value) : std::nullopt;
    });
    if (!address) {
        return {};
    }
    const std::optional<std::uint64_t> held = read(*address, question.size);
    const bool matches = held == question.loaded;
    const bool is_telling = history.last_loaded.value_or(question.loaded) != question.loaded;
    history.last_loaded = question.loaded;
    history.matches_in_a_row = matches ? history.matches_in_a_row + 1 : 0;

    const bool is_steady = history.steady_looks >= history.looks_needed;
    if (!matches) {
        // The array has been freed since, or the loop writes to it.
        const bool is_explained = !held || !question.is_in_reading_loop;
        return {.anchor = is_steady && were_read_before && is_explained ? *address : 0};
    }
    const bool would_show_errors =
        history.matches_in_a_row >= fewest_matches && (is_telling || question.is_in_reading_loop);
    if (is_steady && (were_read_before || would_show_errors)) {
        return {.address = *address};
    }
    return {.anchor = is_steady || is_telling || !history.has_changed ? *address : 0};
}

} // namespace memsample
