#include "codec/block_encoder.hpp"

#include "codec/value_encoder.hpp"

namespace memsample {
namespace {

/// What one look at the exits of all passes gives.
struct Route {
    Bytes varints;
    std::vector<std::uint32_t> counts; ///< of passes, by exit
    std::vector<Passes> trials;        ///< a few stretches, from all over the chunk
};

Route follow_route(const TraceBlocks& code, Passes passes) {
    constexpr std::size_t stretches = 8;
    constexpr std::size_t trial_passes = 1500;
    const std::size_t stretch_passes = std::max(passes.exits.size() / stretches + 1, trial_passes);
    Route route{Bytes(3 * passes.exits.size() + 1), std::vector<std::uint32_t>(code.exits.size())};
    std::uint8_t* out = route.varints.data();
    std::uint32_t* const counts = route.counts.data();
    for (std::size_t start = 0; start < passes.exits.size(); start += stretch_passes) {
        const auto stretch = passes.exits.subspan(start, std::min(stretch_passes, passes.exits.size() - start));
        std::size_t values_before = 0;
        for (std::size_t exit = 0; exit < code.exits.size(); ++exit) {
            values_before += std::size_t{counts[exit]} * code.exits[exit].values;
        }
        route.trials.push_back(
            {stretch.first(std::min(trial_passes, stretch.size())), passes.values.subspan(values_before)});
        for (const std::uint32_t exit : stretch) {
            ++counts[exit];
            // It is a varint of up to three bytes, written without a branch.
            const std::uint32_t is_long = exit >= 1U << 7 ? 1 : 0;
            const std::uint32_t is_longer = exit >= 1U << 14 ? 1 : 0;
            const std::uint32_t bytes =
                (exit & 0x7fU) | is_long << 7 | (exit & 0x3f80U) << 1 | is_longer << 15 | exit >> 14 << 16;
            std::memcpy(out, &bytes, sizeof bytes);
            out += 1 + is_long + is_longer;
        }
    }
    route.varints.resize(static_cast<std::size_t>(out - route.varints.data()));
    return route;
}

} // namespace

std::uint32_t BlockEncoder::add_block(ByteSpan registers) {
    code_.blocks.push_back(
        {{}, static_cast<std::uint32_t>(code_.registers.size()), static_cast<std::uint8_t>(registers.size())});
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
    const Route route = follow_route(code_, passes);
    const std::vector<Bytes> values = encode_values(code_, passes, route.counts, route.trials);
    // The other encoding starts with a size that is never 0.
    Bytes code{0};
    code_.write(code);
    append_varint(code, route.varints.size());
    std::vector<ByteSpan> body{code, route.varints};
    body.insert(body.end(), values.begin(), values.end());
    return pack(body);
}

} // namespace memsample
