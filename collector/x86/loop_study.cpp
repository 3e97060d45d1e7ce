#include "x86/loop_study.hpp"

#include "support/page_size.hpp"
#include "support/units.hpp"
#include "x86/round_cycles.hpp"

#include <set>

namespace memsample::x86 {
namespace {

/// Whether it only looks at one place again and again, as code does that waits for a flag or a lock.
bool only_polls(const CodePath& round, const PaperRun& run) {
    constexpr std::size_t longest = 8;
    bool looks = false;
    for (std::size_t position = 0; position < round.size(); ++position) {
        const Instruction& instruction = *round[position];
        const Operation operation = instruction.operation;
        const bool computes_nothing = operation == Operation::move || operation == Operation::compare ||
                                      operation == Operation::padding || instruction.flow == Flow::branch ||
                                      instruction.flow == Flow::jump;
        if (!instruction.timing.exchanges && (!computes_nothing || instruction.access == AccessKind::store)) {
            return false;
        }
        if (instruction.access != AccessKind::unknown && (run.stride(position) != 0 || run.is_chained(position))) {
            return false;
        }
        looks = looks || instruction.access != AccessKind::unknown;
    }
    return looks && round.size() <= longest;
}

/// Accesses that move together within one stride of each other are one stream. A stream that skips lines is left out.
void add_streams(LoopShape& shape, const CodePath& round, const PaperRun& run) {
    struct Stream {
        std::uint64_t length = 0;
        std::uint64_t first = 0;
        std::set<std::uint64_t> places;
        bool is_written = false;
    };
    std::vector<Stream> streams;
    for (std::size_t position = 0; position < round.size(); ++position) {
        const auto length = static_cast<std::uint64_t>(std::abs(run.stride(position).value_or(0)));
        if (length == 0) {
            continue;
        }
        const std::uint64_t address = *run.last_address(position);
        const std::uint64_t reach = 2 * std::max(length, line_bytes);
        auto stream = std::ranges::find_if(streams, [&](const Stream& known) {
            return known.length == length && address - known.first + reach < 2 * reach;
        });
        stream = stream != streams.end() ? stream : streams.insert(stream, {length, address});
        stream->places.insert(address);
        stream->is_written = stream->is_written || round[position]->access == AccessKind::store;
    }
    for (const Stream& stream : streams) {
        if (stream.length <= line_bytes * stream.places.size()) {
            shape.streamed_bytes += stream.length;
            shape.written_bytes += stream.is_written ? stream.length : 0;
        }
    }
}

std::uint32_t most_lines_at_one_place(const CodePath& round, const PaperRun& run) {
    std::map<std::uint64_t, std::set<std::uint64_t>> by_place;
    std::size_t most = 0;
    for (std::size_t position = 0; position < round.size(); ++position) {
        if (const auto address = run.last_address(position)) {
            std::set<std::uint64_t>& lines = by_place[*address % smallest_page_bytes / line_bytes];
            lines.insert(*address / line_bytes);
            most = std::max(most, lines.size());
        }
    }
    return static_cast<std::uint32_t>(most);
}

/// By the test that ends it first; 0 if none is known to.
std::uint64_t rounds_left(const CodePath& round, const PaperRun& run, const PaperRun& other_run) {
    std::uint64_t fewest = UINT64_MAX;
    std::optional<std::uint64_t> left;
    // The round may begin between a test and its branch.
    for (std::size_t step = 0; step < 2 * round.size(); ++step) {
        const std::size_t position = step % round.size();
        if (round[position]->flow == Flow::branch) {
            fewest = std::min(fewest, left.value_or(UINT64_MAX));
        } else if (round[position]->timing.sets_flags) {
            left = run.rounds_to_close_gap(position);
            left = left == other_run.rounds_to_close_gap(position) ? left : std::nullopt;
        }
    }
    return fewest != UINT64_MAX ? fewest + PaperRun::rounds : 0;
}

std::uint32_t hundredths(double cycles) {
    return static_cast<std::uint32_t>(100 * cycles);
}

} // namespace

std::optional<LoopShape> find_loop_shape(const FindInstruction& find, std::uint64_t offset, const PaperStart& start) {
    const Instruction* const own = find(offset);
    const CodePath round = own != nullptr ? round_through(find, *own) : CodePath();
    if (round.empty()) {
        return std::nullopt;
    }
    LoopShape shape{.first = UINT64_MAX, .instructions = static_cast<std::uint32_t>(round.size())};
    for (const Instruction* const instruction : round) {
        shape.first = std::min(shape.first, instruction->offset);
        shape.last = std::max(shape.last, instruction->offset);
        shape.accesses += instruction->access != AccessKind::unknown && !instruction->timing.prefetches ? 1 : 0;
        shape.branches += instruction->flow == Flow::branch ? 1 : 0;
        shape.calls = shape.calls || instruction->flow == Flow::call;
        shape.prefetches = shape.prefetches || instruction->timing.prefetches;
        shape.spins = shape.spins || instruction->timing.pauses;
    }
    const PaperRun made_up = PaperStart{}.run(round, 0);
    const PaperRun run = start.run(round, 0);
    shape.spins = shape.spins || only_polls(round, made_up);
    shape.chained_cycles = hundredths(chained_cycles(round, made_up));
    shape.issue_cycles = hundredths(issue_cycles(round));
    shape.advance = start.stride(round).value_or(0);
    shape.stays = PaperStart{}.stride(round) == 0 && shape.branches <= 1 && !shape.calls;
    add_streams(shape, round, run);
    if (start.registers != nullptr) {
        shape.lines_at_one_place = most_lines_at_one_place(round, run);
        shape.rounds = rounds_left(round, run, start.run(round, 1));
    }
    return shape;
}

} // namespace memsample::x86
