#include "x86/loop_usage.hpp"

#include "support/hash.hpp"
#include "support/units.hpp"

#include <algorithm>

namespace memsample::x86 {
namespace {

using Value = std::optional<std::uint64_t>;

/// Follows the registers whose values don't come from memory.
class PaperMachine {
public:
    explicit PaperMachine(const std::array<std::uint64_t, register_count>& values) {
        std::ranges::copy(values, values_.begin());
    }

    Value address_of(const MemoryOperand& memory) const {
        const Value base = memory.base != no_register ? values_.at(memory.base) : 0;
        const Value index = memory.index != no_register ? values_.at(memory.index) : 0;
        return base && index && !memory.vector_index ? Value(*base + *index * memory.scale + memory.displacement)
                                                     : Value();
    }

    void run(const Instruction& instruction) {

        const Operand& destination = instruction.destination;
        // Not cut to 32 bits: an index that wraps is rare, and made-up values would.
        const Value result = destination.bits >= 32 ? result_of(instruction) : Value();
        const RegisterSet written = instruction.flow == Flow::call ? ~kept_by_calls : instruction.writes;
        for (std::uint8_t number = 0; number < register_count; ++number) {
            if ((written & set_of(number)) != 0) {
                values_.at(number) = number == destination.number ? result : Value();
            }
        }
    }

private:
    Value value_of(const Operand& operand) const {
        return operand.kind == Operand::Kind::constant ? Value(operand.value)
               : operand.kind == Operand::Kind::general_register && operand.bits >= 32 && operand.number != no_register
                   ? values_.at(operand.number)
                   : Value();
    }

    Value result_of(const Instruction& instruction) const {
        const Value left = value_of(instruction.left);
        const Value right = value_of(instruction.right);
        switch (instruction.operation) {
        case Operation::load_address:
            return address_of(instruction.memory);
        case Operation::move:
        case Operation::sign_extend:
            return right;
        case Operation::add:
            return left && right ? Value(*left + *right) : Value();
        case Operation::subtract:
            return left && right ? Value(*left - *right) : Value();
        case Operation::multiply:
            return left && right ? Value(*left * *right) : Value();
        case Operation::shift_left:
            return left && right ? Value(*left << *right % 64) : Value();
        default:
            return {};
        }
    }

    std::array<Value, register_count> values_;
};

/// `nearby` has the places and sizes of one round's accesses, from the instruction's own.
Usage usage_of(std::int64_t stride, std::vector<std::pair<std::int64_t, std::int64_t>> nearby) {
    const std::int64_t length = std::abs(stride);
    std::erase_if(nearby, [&](const auto& access) { return access.first <= -length || access.first >= length; });
    for (auto& [place, size] : nearby) {
        place = (place + length) % length;
    }
    std::ranges::sort(nearby);
    std::int64_t used = 0;
    std::int64_t end = 0;
    std::int64_t clusters = 0;
    for (const auto& [place, size] : nearby) {
        clusters += clusters == 0 || (place - end >= 4 * std::int64_t{line_bytes} &&
                                      length - place > 4 * std::int64_t{line_bytes})
                        ? 1
                        : 0;
        used += std::max<std::int64_t>(place + size - std::max(place, end), 0);
        end = std::max(end, place + size);
    }
    // An unrolled loop takes several long strides in one round.
    clusters = clusters > 0 && length % clusters == 0 ? clusters : 1;
    return {.stride = stride / clusters, .used_bytes = static_cast<std::uint64_t>(std::min(used, length) / clusters)};
}

Usage walk(std::span<const Instruction> loop, std::size_t own,
           const std::array<std::uint64_t, register_count>& values) {
    constexpr std::uint64_t longest_stride = std::uint64_t{1} << 31;
    PaperMachine machine(values);
    std::array<Value, 3> addresses;
    std::vector<std::pair<std::int64_t, std::int64_t>> nearby;
    for (std::size_t step = 1; step <= addresses.size() * loop.size(); ++step) {
        const Instruction& instruction = loop[(own + step) % loop.size()];
        const Value address =
            instruction.access != AccessKind::unknown ? machine.address_of(instruction.memory) : Value();
        if (step % loop.size() == 0) {
            if (!address) {
                return {};
            }
            addresses.at(step / loop.size() - 1) = address;
        }
        if (address && addresses[1]) {
            nearby.emplace_back(*address - *addresses[1], instruction.access_size);
        }
        machine.run(instruction);
    }
    const std::uint64_t stride = *addresses[1] - *addresses[0];
    return stride != 0 && *addresses[2] - *addresses[1] == stride && stride + longest_stride < 2 * longest_stride
               ? usage_of(static_cast<std::int64_t>(stride), std::move(nearby))
               : Usage{};
}

std::array<std::uint64_t, register_count> made_up_values(std::uint64_t seed) {
    std::array<std::uint64_t, register_count> values{};
    std::ranges::generate(values, [&] { return scramble(++seed) >> 20; });
    return values;
}

bool is_stored_back(std::span<const Instruction> from_load) {
    constexpr std::size_t reach = 8;
    const MemoryOperand& place = from_load.front().memory;
    for (const Instruction& later : from_load.first(std::min(from_load.size(), reach))) {
        if (later.access == AccessKind::store && later.memory == place) {
            return true;
        }
        if (later.flow != Flow::next || (later.writes & place.registers()) != 0) {
            break;
        }
    }
    return false;
}

} // namespace

Usage find_usage(const FunctionCode& code, std::size_t index, const Registers* registers) {
    constexpr std::size_t longest_loop = 400;
    const Instruction& instruction = code.instructions()[index];
    const std::span<const Instruction> loop = code.loop_around(index);
    Usage usage;
    if (!loop.empty() && loop.size() <= longest_loop) {
        const auto own = static_cast<std::size_t>(&instruction - loop.data());
        usage = walk(loop, own, made_up_values(0));
        if (usage.stride == 0 || usage.stride != walk(loop, own, made_up_values(register_count)).stride) {
            usage = registers != nullptr ? walk(loop, own, registers->values) : Usage{};
        }
    }
    usage.is_updated = instruction.access == AccessKind::load && is_stored_back(code.instructions().subspan(index));
    return usage;
}

} // namespace memsample::x86
