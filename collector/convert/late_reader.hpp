#pragma once

#include "convert/bounded_map.hpp"
#include "x86/blame.hpp"

namespace memsample {

/// Completes addresses with words that it reads from the process: a pointer in a global or in a vector, a slot below
/// the stack pointer, an element of an index array. It reads them milliseconds after the sample, so it gives an address
/// only on evidence that they had the same values then:
///
/// - Once for each batch of samples, it reads again the words that an instruction's last samples needed. They must have
///   stayed the same several times in a row, and more often if they keep changing.
/// - The address must hold the value that the instruction loaded.
/// - A word must have been read both before and after the sample. Where each sample needs another word, the loaded
///   values must differ, so that a wrong address would show, or else the loop must store through no pointer.
///
/// With part of that evidence, it gives only an anchor. Nothing that it reads is stored.
class LateReader {
public:
    using Clock = std::function<std::uint64_t()>;

    /// `clock` is that of the samples.
    explicit LateReader(Clock clock) : clock_(std::move(clock)) {}

    /// For a sample that thread `tid` took at `ip` and `time`. `read` reads its process.
    x86::LateAnswer answer(const x86::LateQuestion& question, std::uint32_t tid, std::uint64_t ip, std::uint64_t time,
                           const x86::ReadLate& read);

private:
    struct Word {
        std::uint64_t address = 0;
        std::uint16_t size = 0;
        std::uint64_t value = 0;
        std::uint64_t since = 0; ///< when it was first read
    };

    /// Of one instruction in one thread.
    struct History {
        static constexpr std::uint64_t fewest_steady_looks = 3;

        std::vector<Word> words; ///< the most recently needed first
        std::uint64_t last_look = 0;
        std::uint64_t steady_looks = 0;
        std::uint64_t looks_needed = fewest_steady_looks;
        bool has_changed = false;
        std::optional<std::uint64_t> last_loaded;
        std::uint64_t matches_in_a_row = 0;
    };

    void look_again(History& history, const x86::ReadLate& read) const;
    /// Null if it can't be read.
    const Word* word_at(History& history, std::uint64_t address, std::uint16_t size, const x86::ReadLate& read) const;

    Clock clock_;
    BoundedMap<2, History> histories_{10'000};
};

} // namespace memsample
