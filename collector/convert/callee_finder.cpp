#include "convert/callee_finder.hpp"

#include "elf/symbol_search.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::size_t max_callee_bytes = 768;

/// The slot that the entry of the procedure linkage table at `offset` jumps through; none if there is no such entry.
std::optional<std::uint64_t> slot_of_entry(CodeFile& code, std::uint64_t offset) {
    constexpr std::size_t entry_bytes = 16;
    const x86::FunctionCode entry(code.elf()->file()->read_at(offset, entry_bytes), offset, true);
    for (const x86::Instruction& instruction : entry.instructions()) {
        if (instruction.flow == x86::Flow::stop && instruction.memory.ip_relative) {
            return static_cast<std::uint64_t>(instruction.memory.displacement);
        }
        // Only an `endbr64` may come before the jump.
        if (instruction.flow != x86::Flow::next || instruction.writes != 0 ||
            instruction.access != AccessKind::unknown) {
            break;
        }
    }
    return std::nullopt;
}

/// What that entry stands for, with an offset for its address. It is empty if there is no such entry.
Symbol import_of_entry(CodeFile& code, std::uint64_t offset) {
    const auto address = code.elf()->code_address(offset);
    const auto slot = address ? slot_of_entry(code, offset) : std::nullopt;
    if (!address || !slot) {
        return {};
    }
    const std::uint64_t bias = *address - offset;
    Symbol symbol = find_import(*code.elf(), *slot + bias).value_or(Symbol{});
    symbol.address -= symbol.address != 0 ? bias : 0;
    return symbol;
}

/// Checked accessors call these. From GCC 15 on, those of unoptimised C++ are checked by default.
bool never_returns(std::string_view mangled) {
    return mangled == "abort" || mangled == "__assert_fail" || mangled.starts_with("_ZSt21__glibcxx_assert_fail");
}

bool leads_to_trap(const x86::FunctionCode& code, const x86::Instruction& from) {
    const auto rest = code.instructions().subspan(static_cast<std::size_t>(&from - code.instructions().data()));
    const auto end =
        std::ranges::find_if(rest, [](const x86::Instruction& next) { return next.flow != x86::Flow::next; });
    return end != rest.end() && end->flow == x86::Flow::stop && end->reads == 0 && end->access == AccessKind::unknown;
}

std::shared_ptr<x86::FunctionCode> callee_in_file(CodeFile& code, std::uint64_t offset) {
    const auto function = code.layout()->function_at(offset);
    if (!function || function->address != offset || function->size > max_callee_bytes) {
        return nullptr;
    }
    auto callee =
        std::make_shared<x86::FunctionCode>(code.elf()->file()->read_at(offset, function->size), offset, true);
    for (std::size_t index = 0; index < callee->instructions().size(); ++index) {
        if (const x86::Instruction& call = callee->instructions()[index];
            call.flow == x86::Flow::call && call.target != 0 &&
            never_returns(import_of_entry(code, call.target).name)) {
            callee->stop_at(index);
        }
    }
    return callee;
}

} // namespace

/// Whether the code at `address` is the same, but for the distances to what it calls and refers to.
bool CalleeFinder::is_copied_at(CodeFile& code, const x86::FunctionCode& own, std::uint32_t pid,
                                std::uint64_t address) {
    constexpr std::size_t distance_bytes = 4;
    constexpr std::uint8_t direct_call = 0xe8;
    if (own.instructions().empty()) {
        return false;
    }
    const std::uint64_t start = own.instructions().front().offset;
    const std::size_t size = own.instructions().back().end() - start;
    const Bytes ours = code.elf()->file()->read_at(start, size);
    const Bytes theirs = surroundings_.read_memory(pid, address, size);
    return ours.size() == size && theirs.size() == size &&
           std::ranges::all_of(own.instructions(), [&](const x86::Instruction& instruction) {
               const std::size_t at = instruction.offset - start;
               // The copy has its own data, so only an address that is never read from here may differ.
               const bool ends_in_distance =
                   ours[at] == direct_call ||
                   (instruction.memory.ip_relative && instruction.operation == x86::Operation::load_address &&
                    leads_to_trap(own, instruction));
               const std::size_t length = instruction.length - (ends_in_distance ? distance_bytes : 0);
               return (ends_in_distance || !instruction.memory.ip_relative) &&
                      std::ranges::equal(ByteSpan(ours).subspan(at, length), ByteSpan(theirs).subspan(at, length));
           });
}

/// The binary's own function behind the entry at `offset`, if the copy at `address` that replaces it is the same. The
/// entries for what it calls may never have been filled in, so it calls its own functions where those are the same too.
CalleeFinder::Callee CalleeFinder::own_twin(CodeFile& code, std::uint64_t offset, std::uint32_t pid,
                                            std::uint64_t address) {
    const auto definition_behind = [&](std::uint64_t entry) {
        const std::uint64_t own = entry != 0 ? import_of_entry(code, entry).address : 0;
        return own != 0 ? callee_in_file(code, own) : nullptr;
    };
    const auto twin = definition_behind(offset);
    if (!twin || !is_copied_at(code, *twin, pid, address)) {
        return nullptr;
    }
    for (std::size_t index = 0; index < twin->instructions().size(); ++index) {
        const x86::Instruction& call = twin->instructions()[index];
        if (call.flow != x86::Flow::call) {
            continue;
        }
        const std::uint64_t place = address + (call.offset - twin->instructions().front().offset);
        const auto their_call = x86::decode(surroundings_.read_memory(pid, place, call.length), place, true);
        const auto inner = definition_behind(call.target);
        if (!inner || !their_call || !is_copied_at(code, *inner, pid, their_call->target)) {
            return nullptr;
        }
        twin->redirect(index, inner->instructions().front().offset);
    }
    return twin;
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
    constexpr std::size_t pointer_bytes = 8;
    const auto slot = slot_of_entry(code, offset);
    const Bytes bytes = slot ? surroundings_.read_memory(pid, code_base + *slot, pointer_bytes) : Bytes();
    return bytes.size() == pointer_bytes ? std::optional(ByteReader(bytes).u64("linked address")) : std::nullopt;
}

x86::FindCallee CalleeFinder::in(CodeFile& code, std::uint32_t pid, std::uint64_t code_base) {
    return [this, &code, pid, code_base](std::uint64_t offset) {
        return callees_.get({code.files()->module.id, offset}, [&]() -> Callee {
            const std::optional<std::uint64_t> linked = linked_address(code, offset, pid, code_base);
            if (!linked) {
                return callee_in_file(code, offset);
            }
            Callee callee = callee_in_file(code, *linked - code_base);
            callee = callee ? callee : in_memory(pid, *linked);
            return callee ? callee : own_twin(code, offset, pid, *linked);
        });
    };
}

} // namespace memsample
