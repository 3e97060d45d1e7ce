#include "names/whereabouts.hpp"

#include "names/dwarf_types.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace memsample {
namespace {

constexpr std::uint8_t no_root = 0xff;
constexpr std::uint8_t stack_pointer_root = 7;
constexpr unsigned general_registers = 16;

std::int64_t difference(std::int64_t left, std::int64_t right) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(left) - static_cast<std::uint64_t>(right));
}

/// Fills in where one piece is. False if that takes more than a root and an offset.
bool read_piece(std::span<const Dwarf_Op> operations, std::uint8_t frame_base, Whereabouts& place) {
    if (operations.empty() || operations.size() > 2) {
        return false;
    }
    const unsigned atom = operations.front().atom;
    if (atom - DW_OP_reg0 < general_registers) {
        place.root = static_cast<std::uint8_t>(atom - DW_OP_reg0);
        place.is_value = true;
        return true;
    }
    place.offset = static_cast<std::int64_t>(operations.front().number);
    place.is_value = operations.back().atom == DW_OP_stack_value;
    place.is_indirect = operations.back().atom == DW_OP_deref;
    place.root = no_root;
    if (atom - DW_OP_breg0 < general_registers) {
        place.root = static_cast<std::uint8_t>(atom - DW_OP_breg0);
    } else if (atom == DW_OP_fbreg) {
        place.root = frame_base;
    } else if (atom == DW_OP_addr && place.is_value) {
        place.root = TypeClue::module_base;
    }
    return place.root != no_root && (operations.size() == 1 || place.is_value || place.is_indirect);
}

void add_expression(std::span<const Dwarf_Op> operations, Whereabouts whole, std::uint8_t frame_base,
                    std::vector<Whereabouts>& places) {
    while (!operations.empty()) {
        const auto length =
            static_cast<std::size_t>(std::ranges::find(operations, DW_OP_piece, &Dwarf_Op::atom) - operations.begin());
        Whereabouts place = whole;
        place.piece_size = length < operations.size() ? static_cast<std::uint32_t>(operations[length].number) : 0;
        if (read_piece(operations.first(length), frame_base, place)) {
            places.push_back(place);
        }
        whole.piece += static_cast<std::int64_t>(place.piece_size);
        operations = operations.subspan(std::min(length + 1, operations.size()));
    }
}

/// How far from its place a variable in memory reaches; 0 if that is open.
std::uint64_t reach_of(Whereabouts& place, std::uint8_t frame_base) {
    auto type = plain_type_of(place.variable);
    const std::uint64_t size = place.piece_size != 0 ? place.piece_size : type ? size_of(*type) : 0;
    const bool is_on_stack = !place.is_indirect && (place.root == TypeClue::frame_address || place.root == frame_base ||
                                                    place.root == stack_pointer_root);
    return size != 0 || is_on_stack ? std::max<std::uint64_t>(size, 8) : 0;
}

} // namespace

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

void add_whereabouts(Dwarf_Die& variable, const CodeRanges& scope, std::uint8_t frame_base,
                     std::vector<Whereabouts>& places) {
    const int tag = dwarf_tag(&variable);
    Dwarf_Attribute location;
    if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) ||
        dwarf_attr(&variable, DW_AT_location, &location) == nullptr) {
        return;
    }
    for_each_location(location, [&](std::uint64_t start, std::uint64_t end, std::span<const Dwarf_Op> operations) {
        for (const auto& [from, to] : end == UINT64_MAX ? scope : CodeRanges{{start, std::max(end, start + 1)}}) {
            add_expression(operations, {.start = from, .end = to, .variable = variable}, frame_base, places);
        }
    });
}

std::optional<Whereabouts> global_of(const TypeClue& clue, const FindGlobal& find_global) {
    const SourceVariable* const global =
        clue.root == TypeClue::module_base ? find_global(clue.offsets.front()) : nullptr;
    if (global == nullptr) {
        return std::nullopt;
    }
    return Whereabouts{.root = clue.root,
                       .offset = static_cast<std::int64_t>(global->address),
                       .variable = std::bit_cast<Dwarf_Die>(global->entry)};
}

std::optional<Route> route_from(Whereabouts place, const TypeClue& clue, std::uint8_t frame_base) {
    Route route{difference(clue.offsets.front(), place.offset), {clue.offsets.begin() + 1, clue.offsets.end()}};
    if (place.is_value) {
        route.loads.insert(route.loads.begin(), std::exchange(route.offset, place.piece));
        return route;
    }
    if (place.is_indirect) {
        if (route.offset != 0 || route.loads.empty()) {
            return std::nullopt;
        }
        route.offset = route.loads.front();
        route.loads.erase(route.loads.begin());
    }
    if (const std::uint64_t reach = reach_of(place, frame_base);
        reach != 0 && static_cast<std::uint64_t>(route.offset) >= reach) {
        return std::nullopt;
    }
    route.offset = difference(route.offset, -place.piece);
    return route;
}

} // namespace memsample
