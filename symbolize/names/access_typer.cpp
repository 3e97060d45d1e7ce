#include "names/access_typer.hpp"

#include "profile/type_layout.hpp"

#include <algorithm>
#include <utility>

namespace memsample {
namespace {

int rank_of(const TypedPlace& place) {
    if (!place.type) {
        return 0;
    }
    const bool is_librarys = is_library_type(place.type->name);
    return place.type->members.empty() ? 1 : is_librarys ? 2 : 3;
}

} // namespace

void AccessTyper::collect(Dwarf_Die& scope, CodeRanges ranges, int depth) {
    CodeRanges own;
    for_each_range(scope, [&](std::uint64_t start, std::uint64_t end) { own.emplace_back(start, end); });
    ranges = own.empty() ? std::move(ranges) : std::move(own);
    for_each_child(scope, [&](Dwarf_Die& die) {
        const int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < max_nesting) {
            collect(die, ranges, depth + 1);
        }
        add_whereabouts(die, ranges, frame_base_, variables_);
    });
}

TypedPlace AccessTyper::follow(const Whereabouts& place, const TypeClue& clue) {
    const auto route = route_from(place, clue, frame_base_);
    if (!route) {
        return {};
    }
    // The address so far is `offset` bytes into a value of `holder`'s type.
    Dwarf_Die holder = place.variable;
    std::int64_t offset = route->offset;
    for (const std::int64_t next : route->loads) {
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
    return clue.is_indexed || route->loads.empty() || type->members.empty()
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
        if (const auto global = global_of(clue, find_global)) {
            consider(*global);
        }
        for (const Whereabouts& place : variables_) {
            if (place.meets(clue)) {
                consider(place);
            }
        }
        best = rank_of(own) > rank_of(best) ? own : best;
    }
    return best;
}

} // namespace memsample
