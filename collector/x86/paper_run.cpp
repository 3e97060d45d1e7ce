#include "x86/paper_run.hpp"

#include "support/hash.hpp"

namespace memsample::x86 {
namespace {

std::uint64_t made_up_word(std::uint64_t place, std::uint64_t seed) {
    // It is as large as a pointer, with room left to multiply it.
    return WordsHash()(std::array{place, seed}) >> 20;
}

} // namespace

PaperRun::PaperRun(const CodePath& round, PaperMachine machine) : steps_(round.size()) {
    for (std::size_t count = 0; count < rounds; ++count) {
        for (std::uint8_t number = 0; number < register_count; ++number) {
            at_starts_.at(number).at(count) = machine.value_in(number);
        }
        for (std::size_t position = 0; position < round.size(); ++position) {
            const Instruction& instruction = *round[position];
            Seen& seen = steps_[position].at(count);
            if (instruction.access != AccessKind::unknown) {
                seen.address = machine.address_of(instruction.memory);
            }
            if (instruction.operation == Operation::compare) {
                seen.input_depth = machine.input_depth(instruction);
            }
            seen.gap = machine.gap_at(instruction);
            machine.run(instruction);
        }
    }
}

std::optional<std::int64_t> PaperRun::stride(std::size_t position) const {
    constexpr std::uint64_t longest = std::uint64_t{1} << 31;
    const auto& [ignored, before, middle, after] = steps_[position];
    if (!before.address.number || !middle.address.number || !after.address.number) {
        return std::nullopt;
    }
    const std::uint64_t step = *middle.address.number - *before.address.number;
    const bool is_even = *after.address.number - *middle.address.number == step && step + longest < 2 * longest;
    return is_even ? std::optional(static_cast<std::int64_t>(step)) : std::nullopt;
}

std::optional<std::uint64_t> PaperRun::rounds_to_close_gap(std::size_t position) const {
    constexpr std::int64_t widest = std::int64_t{1} << 40;
    const auto& [first, before, middle, after] = steps_[position];
    if (!first.gap || !before.gap || !middle.gap || !after.gap ||
        !std::ranges::all_of(steps_[position],
                             [](const Seen& seen) { return *seen.gap > -widest && *seen.gap < widest; })) {
        return std::nullopt;
    }
    const std::int64_t step = *after.gap - *middle.gap;
    if (step == 0 || *middle.gap - *before.gap != step || -*before.gap / step < -1) {
        return std::nullopt;
    }
    return std::max<std::int64_t>(-*after.gap / step, 0);
}

bool PaperRun::is_chained(std::size_t position) const {
    const auto& [ignored, before, middle, after] = steps_[position];
    return before.address.depth < middle.address.depth && middle.address.depth < after.address.depth;
}

bool PaperRun::reads_chained(std::size_t position) const {
    const auto& [ignored, before, middle, after] = steps_[position];
    return before.input_depth < middle.input_depth && middle.input_depth < after.input_depth;
}

std::uint64_t PaperRun::step_from_start(std::uint8_t number) const {
    const auto& [start, before, middle, after] = at_starts_.at(number);
    if (!start.number || !before.number || !middle.number) {
        return 0;
    }
    const std::uint64_t step = *before.number - *start.number;
    return *middle.number - *before.number == step && after.number == *middle.number + step ? step : 0;
}

std::uint64_t PaperStart::word_at(std::uint64_t address, std::uint64_t seed) const {
    return (read_word ? read_word(address) : std::nullopt).value_or(made_up_word(address, seed));
}

PaperRun PaperStart::run(const CodePath& round, std::uint64_t seed) const {
    PaperRegisters values{};
    for (std::uint8_t number = 0; number < register_count; ++number) {
        values.at(number) = registers != nullptr ? registers->values.at(number) : made_up_word(number, ~seed);
    }
    const auto memory = [this, seed](const Instruction& /*load*/, std::uint64_t address) {
        return word_at(address, seed);
    };
    return {round, PaperMachine(values, memory, seed)};
}

std::optional<std::int64_t> PaperStart::stride(const CodePath& round) const {
    const std::size_t own = round.size() - 1;
    const auto found = run(round, 0).stride(own);
    return found && found == run(round, 1).stride(own) ? found : std::nullopt;
}

} // namespace memsample::x86
