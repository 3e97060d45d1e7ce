#include "x86/loop_usage.hpp"

#include "support/units.hpp"
#include "x86/paper_run.hpp"

#include <algorithm>
#include <set>

namespace memsample::x86 {
namespace {

/// The place of an access within a stride, counted from the instruction's own, and its size.
using StridePart = std::pair<std::int64_t, std::int64_t>;

/// Adds the accesses of a round that move along with the instruction's own, in its element or the one
/// next to it. Those that follow it in the code are from before the step.
void add_companions(std::set<StridePart>& parts, const CodePath& round, const PaperRun& run, std::int64_t stride) {
    const std::int64_t length = std::abs(stride);
    for (std::size_t position = 0; position < round.size() && run.stride(run.own()) == stride; ++position) {
        if (run.stride(position) != stride) {
            continue;
        }
        const auto place = static_cast<std::int64_t>(*run.last_address(position) - *run.last_address(run.own()));
        if (place > -2 * length && place < 2 * length) {
            parts.emplace((place + 2 * length) % length, round[position]->access_size);
        }
    }
}

/// An unrolled loop has copies of the instruction, evenly spread over its stride. This is how many.
std::int64_t count_copies(const std::set<StridePart>& parts, std::int64_t length, std::int64_t size) {
    for (auto copies = std::ssize(parts); copies > 1; --copies) {
        bool has_all = length % copies == 0;
        for (std::int64_t copy = 1; has_all && copy < copies; ++copy) {
            has_all = parts.contains({copy * (length / copies), size});
        }
        if (has_all) {
            return copies;
        }
    }
    return 1;
}

std::uint64_t count_used_bytes(const std::set<StridePart>& parts, std::int64_t element) {
    std::set<StridePart> folded;
    for (const auto& [place, size] : parts) {
        folded.emplace(place % element, size);
    }
    std::int64_t used = 0;
    std::int64_t end = 0;
    for (const auto& [place, size] : folded) {
        used += std::max<std::int64_t>(place + size - std::max(place, end), 0);
        end = std::max(end, place + size);
    }
    return static_cast<std::uint64_t>(std::min(used, element));
}

bool tests_for_equality(const Instruction& comparison, const Instruction& branch) {
    constexpr std::uint8_t if_equal = 4;
    constexpr std::uint8_t if_not_equal = 5;
    return comparison.operation == Operation::compare && comparison.right.kind != Operand::Kind::constant &&
           comparison.left.number != comparison.right.number &&
           (branch.condition == if_equal || branch.condition == if_not_equal);
}

/// Finds how the last instruction of a round moves.
class LoopStudy {
public:
    LoopStudy(const FindInstruction& find, CodePath round, const Registers* registers, const ReadWord& read_word)
        : find_(find), round_(std::move(round)), registers_(registers), read_word_(read_word) {}

    Usage usage() const {
        const PaperRun made_up = PaperStart{}.run(round_, 0);
        if (made_up.is_chained(made_up.own())) {
            return {.follows_links = !searches_a_table(made_up)};
        }
        if (made_up.stride(made_up.own()) == 0) {
            return usage_if_moved_at_times();
        }
        for (const PaperStart& start : {PaperStart{}, PaperStart{registers_}}) {
            if (const std::int64_t stride = start.stride(round_).value_or(0); stride != 0) {
                return strided_usage(start, stride);
            }
        }
        if (registers_ == nullptr) {
            return {};
        }
        if (crosses_rows(made_up)) {
            return {.crosses_rows = true};
        }
        return read_word_ ? usage_by_memory() : Usage{};
    }

private:
    /// Whether the links are indices into one array, and the loop compares a key at each, as for the collisions in a
    /// hash table. Such chains are short, and it is the hash that scatters the accesses.
    bool searches_a_table(const PaperRun& made_up) const {
        const MemoryOperand& own = round_.back()->memory;
        // Compressed pointers look like indices, but their base is mostly zero.
        const bool has_array = own.base != no_register && own.index != no_register &&
                               (registers_ == nullptr || registers_->values.at(own.base) != 0) &&
                               std::ranges::none_of(round_, [&](const Instruction* instruction) {
                                   return (instruction->writes & set_of(own.base)) != 0;
                               });
        bool has_other_load = false;
        bool compares_key = false;
        for (std::size_t position = 0; position < made_up.own(); ++position) {
            has_other_load = has_other_load || made_up.is_chained(position);
            compares_key = compares_key || (made_up.reads_chained(position) &&
                                            tests_for_equality(*round_[position], *round_[position + 1]));
        }
        // The link is one load, and the key another.
        return has_array && compares_key && has_other_load;
    }

    Usage strided_usage(const PaperStart& start, std::int64_t stride) const {
        std::set<StridePart> parts;
        add_companions(parts, round_, start.run(round_, 0), stride);
        for (const CodePath& other : other_rounds(find_, round_)) {
            add_companions(parts, other, start.run(other, 0), stride);
        }
        const std::int64_t step = stride / count_copies(parts, std::abs(stride), round_.back()->access_size);
        return {.stride = step, .used_bytes = count_used_bytes(parts, std::abs(step))};
    }

    /// The shortest round leaves the address alone, but another may move it, as in a merge or a filter.
    Usage usage_if_moved_at_times() const {
        for (const CodePath& other : other_rounds(find_, round_)) {
            if (const std::int64_t stride = PaperStart{}.stride(other).value_or(0); stride != 0) {
                return strided_usage({}, stride);
            }
        }
        return {};
    }

    /// The memory may have changed since the sample. So a register whose step depends on it must move on evenly from
    /// its sampled value.
    Usage usage_by_memory() const {
        const PaperStart start{registers_, read_word_};
        const std::int64_t stride = start.stride(round_).value_or(0);
        if (stride == 0) {
            return {};
        }
        const PaperRun with_memory = start.run(round_, 0);
        const PaperRun without = PaperStart{registers_}.run(round_, 0);
        for (std::uint8_t number = 0; number < register_count; ++number) {
            const std::uint64_t step = with_memory.step_from_start(number);
            if (step != 0 && step != without.step_from_start(number)) {
                return strided_usage(start, stride);
            }
        }
        return {};
    }

    /// Whether the loop is like `for (i ...) use(rows[i][j])`. To tell that from `data[indices[i]]`, it is run as if
    /// the table that it reads in order held only zeros. What is then left of the address is either the place in a row,
    /// which is small, or the address of the data.
    bool crosses_rows(const PaperRun& made_up) const {
        std::set<const Instruction*> table_loads;
        for (std::size_t position = 0; position < round_.size(); ++position) {
            if (round_[position]->access == AccessKind::load && made_up.stride(position).value_or(0) != 0) {
                table_loads.insert(round_[position]);
            }
        }
        if (table_loads.empty()) {
            return false;
        }
        const PaperStart start{registers_, read_word_};
        const auto with_null_rows = [&](const Instruction& load, std::uint64_t address) {
            const bool is_in_row = is_place_in_row(address) && load.memory.registers() != 0;
            return table_loads.contains(&load) || is_in_row ? 0 : start.word_at(address, 0);
        };
        const PaperRun run(round_, PaperMachine(registers_->values, with_null_rows, 0));
        const auto is_in_row = [&](std::size_t position) {
            return run.stride(position) == 0 && is_place_in_row(*run.last_address(position));
        };
        // A place that the code fixes is a member of an object. The instruction itself may be a check of bounds.
        const auto all_zero = [](const Instruction& /*load*/, std::uint64_t /*address*/) { return std::uint64_t{0}; };
        const PaperRun fixed(round_, PaperMachine({}, all_zero, 0));
        bool has_column = false;
        for (std::size_t position = 0; position < round_.size(); ++position) {
            has_column =
                has_column || (is_in_row(position) && run.last_address(position) != fixed.last_address(position));
        }
        return has_column && is_in_row(run.own());
    }

    /// No data lies this low, even in a program at a fixed address. Tagged pointers have small negative offsets.
    static bool is_place_in_row(std::uint64_t address) { return address + line_bytes < 4 * mib; }

    const FindInstruction& find_;
    CodePath round_;
    const Registers* registers_;
    const ReadWord& read_word_;
};

bool is_stored_back(const FindInstruction& find, const Instruction& load) {
    constexpr std::size_t reach = 8;
    const Instruction* later = load.access == AccessKind::load ? &load : nullptr;
    for (std::size_t count = 0; count < reach && later != nullptr; ++count, later = find(later->end())) {
        if (later->access == AccessKind::store && later->memory == load.memory) {
            return true;
        }
        if (later->flow != Flow::next || (later->writes & load.memory.registers()) != 0) {
            break;
        }
    }
    return false;
}

} // namespace

Usage find_update(const FunctionCode& code, std::size_t index) {
    return {.is_updated = is_stored_back(finder_of(code), code.instructions()[index])};
}

Usage find_usage(const FunctionCode& code, std::size_t index, const Registers* registers) {
    // Most instructions have no backward jump over them, which is quicker to see than that no path leads back.
    return code.loop_around(index).empty()
               ? find_update(code, index)
               : find_usage(finder_of(code), code.instructions()[index].offset, registers, {});
}

Usage find_usage(const FindInstruction& find, std::uint64_t offset, const Registers* registers,
                 const ReadWord& read_word) {
    const Instruction* const instruction = find(offset);
    if (instruction == nullptr || instruction->access == AccessKind::unknown) {
        return {};
    }
    // Every run must see the same memory, and each place is read only once.
    std::map<std::uint64_t, std::optional<std::uint64_t>> words;
    const ReadWord read_once = [&](std::uint64_t address) {
        const auto [word, is_new] = words.try_emplace(address);
        return is_new ? word->second = read_word(address) : word->second;
    };
    CodePath round = instruction->flow == Flow::next ? round_through(find, *instruction) : CodePath();
    Usage usage = round.empty()
                      ? Usage{}
                      : LoopStudy(find, std::move(round), registers, read_word ? read_once : read_word).usage();
    usage.is_updated = is_stored_back(find, *instruction);
    return usage;
}

} // namespace memsample::x86
