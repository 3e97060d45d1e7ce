#include "codec/block_encoder.hpp"

#include "codec/value_encoder.hpp"
#include "codec/vectorised.hpp"

namespace memsample {
namespace {

struct RouteSurvey {
    std::vector<std::uint32_t> counts; ///< of passes, by exit
    std::vector<Passes> trials;        ///< a few stretches, from all over the chunk
};

RouteSurvey survey_route(const TraceBlocks& code, Passes passes) {
    constexpr std::size_t stretches = 6;
    constexpr std::size_t trial_passes = 1000;
    const std::size_t stretch_passes = std::max(passes.exits.size() / stretches + 1, trial_passes);
    RouteSurvey survey{std::vector<std::uint32_t>(code.exits.size())};
    std::uint32_t* const counts = survey.counts.data();
    for (std::size_t start = 0; start < passes.exits.size(); start += stretch_passes) {
        const auto stretch = passes.exits.subspan(start, std::min(stretch_passes, passes.exits.size() - start));
        std::size_t values_before = 0;
        for (std::size_t exit = 0; exit < code.exits.size(); ++exit) {
            values_before += std::size_t{counts[exit]} * code.exits[exit].values;
        }
        survey.trials.push_back(
            {stretch.first(std::min(trial_passes, stretch.size())), passes.values.subspan(values_before)});
#pragma GCC unroll 4
        for (const std::uint16_t exit : stretch) {
            ++counts[exit];
        }
    }
    return survey;
}

MEMSAMPLE_VECTORISED void take_low_bytes(std::span<const std::uint16_t> numbers,
                                         std::span<std::uint8_t> bytes) noexcept {
    std::copy_n(numbers.begin(), bytes.size(), bytes.begin());
}

} // namespace

std::uint32_t BlockEncoder::add_block(ByteSpan registers) {
    code_.blocks.push_back(
        {{}, static_cast<std::uint32_t>(code_.registers.size()), static_cast<std::uint8_t>(registers.size())});
    code_.blocks.back().accesses.reserve(2 * registers.size() + 2);
    append_bytes(code_.registers, registers);
    return static_cast<std::uint32_t>(code_.blocks.size() - 1);
}

void BlockEncoder::add_access(std::uint32_t block, const BlockAccess& access) {
    code_.blocks[block].accesses.push_back(access);
    ++accesses_;
}

std::uint16_t BlockEncoder::add_exit(std::uint32_t block, std::uint8_t accesses) {
    code_.exits.push_back(code_.exit_of(block, accesses));
    return static_cast<std::uint16_t>(code_.exits.size() - 1);
}

void BlockEncoder::add_filled(FreePasses end, std::size_t rows) {
    exits_.size = static_cast<std::size_t>(end.exits - exits_.items.get());
    values_.size = static_cast<std::size_t>(end.values - values_.items.get());
    count_rows(rows);
}

void BlockEncoder::reserve(std::size_t bytes) {
    exits_.make_room(bytes / sizeof(std::uint64_t));
    values_.make_room(bytes / sizeof(std::uint64_t) * 5 / 4);
}

Chunk BlockEncoder::finish() {
    const Passes passes{{exits_.items.get(), exits_.size}, {values_.items.get(), values_.size}};
    const RouteSurvey survey = survey_route(code_, passes);
    const std::vector<Bytes> values = encode_values(code_, passes, survey.counts, survey.trials);
    Bytes short_route(code_.has_short_route() ? passes.exits.size() : 0);
    take_low_bytes(passes.exits, short_route);
    const ByteSpan long_route(reinterpret_cast<const std::uint8_t*>(passes.exits.data()), passes.exits.size_bytes());
    // The other encoding starts with a size that is never 0.
    Bytes code{0};
    code_.write(code);
    append_varint(code, passes.exits.size());
    std::vector<ByteSpan> body{code, code_.has_short_route() ? short_route : long_route};
    body.insert(body.end(), values.begin(), values.end());
    return pack(body);
}

} // namespace memsample
