#pragma once

#include "x86/code_paths.hpp"
#include "x86/paper_machine.hpp"

namespace memsample::x86 {

/// What a few rounds of a loop did on paper, by position in the round. The first round only brings the registers into
/// step with each other.
class PaperRun {
public:
    static constexpr std::size_t rounds = 4;

    PaperRun(const CodePath& round, PaperMachine machine);

    /// The position of the instruction that is asked about.
    std::size_t own() const { return steps_.size() - 1; }
    std::optional<std::uint64_t> last_address(std::size_t position) const {
        return steps_[position].back().address.number;
    }

    std::optional<std::uint64_t> address(std::size_t position, std::size_t round) const {
        return steps_[position].at(round).address.number;
    }
    /// For an instruction that tests a counter: after how many more rounds that reaches its limit.
    std::optional<std::uint64_t> rounds_to_close_gap(std::size_t position) const;
    /// None unless the steps are even. It is 0 for an address that stays.
    std::optional<std::int64_t> stride(std::size_t position) const;
    /// Whether the address comes through more loads in each round, so that some load depends on its own last result.
    bool is_chained(std::size_t position) const;
    /// The same for anything that a comparison reads.
    bool reads_chained(std::size_t position) const;
    /// The step by which a register moves evenly from the start on, without coming into step first; 0 if it doesn't.
    std::uint64_t step_from_start(std::uint8_t number) const;

private:
    struct Seen {
        PaperValue address;
        unsigned input_depth = 0;
        std::optional<std::int64_t> gap;
    };

    std::vector<std::array<Seen, rounds>> steps_;
    std::array<std::array<PaperValue, rounds>, register_count> at_starts_; ///< of the rounds, by register
};

/// Eight bytes of the program's memory, as they are now; none if they can't be read.
using ReadWord = std::function<std::optional<std::uint64_t>(std::uint64_t address)>;

/// What a run starts from. All that is not given is made up from a seed.
struct PaperStart {
    const Registers* registers = nullptr;
    ReadWord read_word;

    std::uint64_t word_at(std::uint64_t address, std::uint64_t seed) const;
    PaperRun run(const CodePath& round, std::uint64_t seed) const;
    /// Of the round's last instruction; none if it depends on what is made up.
    std::optional<std::int64_t> stride(const CodePath& round) const;
};

} // namespace memsample::x86
