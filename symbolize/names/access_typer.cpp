#include "names/access_typer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace memsample {
namespace {

constexpr std::uint8_t no_root = 0xff;

std::uint8_t frame_base_of(Dwarf_Die& function) {
    Dwarf_Attribute attribute;
    Dwarf_Op* operations = nullptr;
    std::size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(&function, DW_AT_frame_base, &attribute), &operations, &count) != 0 ||
        count != 1) {
        return no_root;
    }
    return operations->atom == DW_OP_call_frame_cfa ? TypeClue::frame_address
                                                    : static_cast<std::uint8_t>(operations->atom - DW_OP_reg0);
}

int rank_of(const TypedPlace& place) {
    if (!place.type) {
        return 0;
    }
    const bool is_librarys = place.type->name.starts_with("std::") || place.type->name.starts_with("__gnu_cxx::");
    return place.type->members.empty() ? 1 : is_librarys ? 2 : 3;
}

std::int64_t difference(std::int64_t left, std::int64_t right) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) - static_cast<std::uint64_t>(right));
}

} // namespace

void AccessTyper::add_expression(std::span<const Dwarf_Op> operations, Whereabouts base) {
    constexpr unsigned general_registers = 16;
    while (!operations.empty()) {
        const auto length =
            static_cast<std::size_t>(std::ranges::find(operations, DW_OP_piece, &Dwarf_Op::atom) - operations.begin());
        Whereabouts place = base;
        const unsigned atom = operations.front().atom;
        const bool is_register = atom - DW_OP_reg0 < general_registers;
        place.is_value = is_register || (length == 2 && operations[1].atom == DW_OP_stack_value);
        place.offset = is_register ? 0 : static_cast<std::int64_t>(operations.front().number);
        place.root = static_cast<std::uint8_t>(is_register                              ? atom - DW_OP_reg0
                                               : atom - DW_OP_breg0 < general_registers ? atom - DW_OP_breg0
                                               : atom == DW_OP_fbreg                    ? frame_base_
                                                                                        : no_root);
        if (place.root != no_root && (length == 1 || place.is_value)) {
            variables_.push_back(place);
        }
        base.piece += length < operations.size() ? static_cast<std::int32_t>(operations[length].number) : 0;
        operations = operations.subspan(std::min(length + 1, operations.size()));
    }
}

void AccessTyper::collect(Dwarf_Die& scope, Ranges ranges, int depth) {
    Ranges own;
    for_each_range(scope, [&](std::uint64_t start, std::uint64_t end) { own.emplace_back(start, end); });
    ranges = own.empty() ? std::move(ranges) : std::move(own);
    for_each_child(scope, [&](Dwarf_Die& die) {
        const int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < max_nesting) {
            collect(die, ranges, depth + 1);
        }
        Dwarf_Attribute location;
        if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) ||
            dwarf_attr(&die, DW_AT_location, &location) == nullptr) {
            return;
        }
        Dwarf_Addr base = 0;
        Dwarf_Addr start = 0;
        Dwarf_Addr end = 0;
        Dwarf_Op* operations = nullptr;
        std::size_t count = 0;
        for (std::ptrdiff_t next = 0;
             (next = dwarf_getlocations(&location, next, &base, &start, &end, &operations, &count)) > 0;) {
            // One that never moves is there for all of its scope.
            for (const auto& [from, to] : end == UINT64_MAX ? ranges : Ranges{{start, std::max(end, start + 1)}}) {
                add_expression({operations, count}, {.start = from, .end = to, .variable = die});
            }
        }
    });
}

TypedPlace AccessTyper::follow(Whereabouts place, const TypeClue& clue) {
    // The address so far is `offset` bytes into a value of `holder`'s type.
    Dwarf_Die holder = place.variable;
    std::int64_t offset = difference(clue.offsets.front(), place.offset);
    std::vector<std::int64_t> loads(clue.offsets.begin() + 1, clue.offsets.end());
    if (place.is_value) {
        loads.insert(loads.begin(), std::exchange(offset, place.piece));
    } else {
        auto type = plain_type_of(holder);
        const std::uint64_t size = type ? size_of(*type) : 0;
        const bool is_on_stack = place.root == TypeClue::frame_address || place.root == frame_base_ || place.root == 7;
        if ((size != 0 || is_on_stack) && static_cast<std::uint64_t>(offset) >= std::max<std::uint64_t>(size, 8)) {
            return {};
        }
        offset = difference(offset, -place.piece);
    }
    for (const std::int64_t next : loads) {
        const auto pointer = types_.pointer_within(holder, std::exchange(offset, next));
        if (!pointer) {
            return {};
        }
        holder = *pointer;
    }
    auto type = types_.elements_of(holder);
    const auto size = static_cast<std::int64_t>(type ? std::min<std::uint64_t>(type->size, INT32_MAX) : 0);
    if (size == 0 || (size == 1 && type->members.empty())) {
        return {};
    }
    if (offset >= 0 && offset < size) {
        return {type, static_cast<std::uint64_t>(offset)};
    }
    // Past its end lies another element, or else a flexible array or the rest of a derived class.
    if (!type->members.empty() && type->members.back().size == 0 && type->members.back().is_array) {
        return offset > 0 ? TypedPlace{type, type->members.back().offset} : TypedPlace{};
    }
    return clue.is_indexed || loads.empty() || type->members.empty()
               ? TypedPlace{type, static_cast<std::uint64_t>((offset % size + size) % size)}
               : TypedPlace{};
}

TypedPlace AccessTyper::type_access(Dwarf_Die& function, std::span<const TypeClue> clues,
                                    const FindGlobal& find_global) {
    if (std::exchange(function_, function.addr) != function.addr) {
        variables_.clear();
        frame_base_ = frame_base_of(function);
        collect(function, {}, 0);
    }
    TypedPlace best;
    for (const TypeClue& clue : clues) {
        TypedPlace own;
        const auto consider = [&](const Whereabouts& place) {
            // Of a class and its first base, the class.
            if (const TypedPlace found = follow(place, clue);
                found.type &&
                (!own.type || std::pair(rank_of(found), found.type->size) > std::pair(rank_of(own), own.type->size))) {
                own = found;
            }
        };
        if (const SourceVariable* const global =
                clue.root == TypeClue::module_base ? find_global(clue.offsets.front()) : nullptr) {
            consider({.root = clue.root,
                      .offset = static_cast<std::int64_t>(global->address),
                      .variable = std::bit_cast<Dwarf_Die>(global->entry)});
        }
        for (const Whereabouts& place : variables_) {
            if (place.root == clue.root && place.start <= clue.last && place.end > clue.first) {
                consider(place);
            }
        }
        best = rank_of(own) > rank_of(best) ? own : best;
    }
    return best;
}

} // namespace memsample
