#include "convert/callee_finder.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::size_t max_callee_bytes = 768;

} // namespace

CalleeFinder::Callee CalleeFinder::in_file(CodeFile& code, std::uint64_t offset) {
    const auto function = code.layout()->function_at(offset);
    if (!function || function->address != offset || function->size > max_callee_bytes) {
        return nullptr;
    }
    return std::make_shared<x86::FunctionCode>(code.elf()->file()->read_at(offset, function->size), offset, true);
}

/// A library's template function may be replaced by the program's copy of it. That lies elsewhere in each process, so
/// it is of use only if it refers to nothing around it.
CalleeFinder::Callee CalleeFinder::in_memory(std::uint32_t pid, std::uint64_t address) {
    constexpr std::size_t max_accessor_bytes = 128;
    const Bytes bytes = surroundings_.read_memory(pid, address, max_accessor_bytes);
    const x86::FunctionCode window(bytes, 0, true);
    for (const x86::Instruction& instruction : window.instructions()) {
        if (instruction.operation == x86::Operation::near_return) {
            return std::make_shared<x86::FunctionCode>(ByteSpan(bytes).first(instruction.end()), 0, true);
        }
        if (instruction.flow == x86::Flow::call || instruction.memory.ip_relative) {
            break;
        }
    }
    return nullptr;
}

std::optional<std::uint64_t> CalleeFinder::linked_address(CodeFile& code, std::uint64_t offset, std::uint32_t pid,
                                                          std::uint64_t code_base) {
    constexpr std::size_t entry_bytes = 16;
    constexpr std::size_t pointer_bytes = 8;
    const x86::FunctionCode entry(code.elf()->file()->read_at(offset, entry_bytes), offset, true);
    for (const x86::Instruction& instruction : entry.instructions()) {
        if (instruction.flow == x86::Flow::stop && instruction.memory.ip_relative) {
            const Bytes slot = surroundings_.read_memory(
                pid, code_base + static_cast<std::uint64_t>(instruction.memory.displacement), pointer_bytes);
            return slot.size() == pointer_bytes ? std::optional(ByteReader(slot).u64("linked address")) : std::nullopt;
        }
        // Only an `endbr64` may come before the jump.
        if (instruction.flow != x86::Flow::next || instruction.writes != 0 ||
            instruction.access != AccessKind::unknown) {
            break;
        }
    }
    return std::nullopt;
}

x86::FindCallee CalleeFinder::in(CodeFile& code, std::uint32_t pid, std::uint64_t code_base) {
    return [this, &code, pid, code_base](std::uint64_t offset) {
        return callees_.get({code.files()->module.id, offset}, [&] {
            const std::optional<std::uint64_t> linked = linked_address(code, offset, pid, code_base);
            if (!linked) {
                return in_file(code, offset);
            }
            const Callee own = in_file(code, *linked - code_base);
            return own ? own : in_memory(pid, *linked);
        });
    };
}

} // namespace memsample
