#include "names/call_scopes.hpp"

#include "profile/code_map.hpp"

#include <algorithm>

namespace memsample {
namespace {

CodeRanges ranges_of(Dwarf_Die& scope) {
    CodeRanges ranges;
    for_each_range(scope, [&](std::uint64_t start, std::uint64_t end) { ranges.emplace_back(start, end); });
    return ranges;
}

/// A block with no code of its own has that of the blocks within it.
bool covers(Dwarf_Die& scope, std::uint64_t address, int depth) {
    if (dwarf_hasattr(&scope, DW_AT_low_pc) != 0 || dwarf_hasattr(&scope, DW_AT_ranges) != 0) {
        return dwarf_haspc(&scope, address) == 1;
    }
    bool is_covered = false;
    if (dwarf_tag(&scope) == DW_TAG_lexical_block && depth < max_nesting) {
        for_each_child(scope, [&](Dwarf_Die& child) { is_covered = is_covered || covers(child, address, depth + 1); });
    }
    return is_covered;
}

bool returns_void_pointer(Dwarf_Die& function) {
    auto type = plain_type_of(function);
    return type && dwarf_tag(&*type) == DW_TAG_pointer_type && !plain_type_of(*type);
}

/// A container that dies on the line where it was made is a temporary, and not the variable that is declared there.
bool destroys_on_line(Dwarf_Die& block, std::uint32_t line) {
    bool destroys = false;
    for_each_child(block, [&](Dwarf_Die& child) {
        const std::string_view name = text_attribute(child, DW_AT_name);
        destroys = destroys || (dwarf_tag(&child) == DW_TAG_inlined_subroutine &&
                                number_attribute(child, DW_AT_call_line) == line &&
                                (name.starts_with("~vector") || name.starts_with("~unique_ptr") ||
                                 name.starts_with("drop_in_place<alloc::vec::Vec<")));
    });
    return destroys;
}

/// In Rust, a variable's block starts after the statement that declares it, which may take several lines.
std::vector<Dwarf_Die> variables_being_bound(Dwarf_Die& block, std::uint32_t line, std::uint64_t address) {
    std::vector<Dwarf_Die> variables;
    std::uint32_t latest = 0;
    for_each_child(block, [&](Dwarf_Die& inner) {
        const CodeRanges ranges = dwarf_tag(&inner) == DW_TAG_lexical_block ? ranges_of(inner) : CodeRanges();
        if (ranges.empty()) {
            return;
        }
        const bool comes_later = std::ranges::min(ranges).first > address;
        for_each_child(inner, [&](Dwarf_Die& variable) {
            const std::uint32_t own = number_attribute(variable, DW_AT_decl_line);
            if (dwarf_tag(&variable) == DW_TAG_variable && own >= latest &&
                (own == line || (own < line && comes_later))) {
                variables.resize(own > latest ? 0 : variables.size());
                variables.push_back(variable);
                latest = own;
            }
        });
    });
    return variables;
}

} // namespace

std::optional<Dwarf_Die> receiver_of(Dwarf_Die& function) {
    std::optional<Dwarf_Die> receiver;
    for_each_child(function, [&](Dwarf_Die& child) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter) {
            const std::string_view name = text_attribute(child, DW_AT_name);
            receiver = name == "this" || name == "self" ? child : receiver;
        }
    });
    return receiver;
}

CallScopes::CallScopes(const CallFrame& frame) : frame_(frame) {
    Dwarf_Die function = frame.function;
    frame_base_ = frame_base_of(function);
    enter(function, 0);
    if (functions_.size() != frame.lines.size()) {
        functions_.clear();
    }
    const CodeRanges everywhere = ranges_of(function);
    for (std::size_t depth = 0; depth < functions_.size(); ++depth) {
        Function& own = functions_[depth];
        own.place = frame.lines[functions_.size() - 1 - depth];
        const std::string file = file_attribute(own.blocks.front(), DW_AT_decl_file);
        own.is_librarys = is_library_header(file.empty() ? own.place.file : file);
        own.is_wrapper = returns_void_pointer(own.blocks.front());
        own_count_ = own.is_librarys ? own_count_ : depth + 1;
        CodeRanges scope = everywhere;
        for (Dwarf_Die& block : own.blocks) {
            if (CodeRanges ranges = ranges_of(block); !ranges.empty()) {
                scope = std::move(ranges);
            }
            for_each_child(block, [&](Dwarf_Die& die) { add_whereabouts(die, scope, frame_base_, own.variables); });
        }
    }
}

void CallScopes::enter(Dwarf_Die& scope, int depth) {
    if (dwarf_tag(&scope) != DW_TAG_lexical_block) {
        functions_.emplace_back();
    }
    functions_.back().blocks.push_back(scope);
    bool is_entered = depth >= max_nesting;
    for_each_child(scope, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (!is_entered && (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            covers(child, frame_.address, depth)) {
            is_entered = true;
            enter(child, depth + 1);
        }
    });
}

bool CallScopes::calls_own_function() {
    bool is_own = false;
    const auto check = [&](Dwarf_Die& call) {
        const bool is_standard = dwarf_tag(&call) == DW_TAG_call_site;
        const unsigned address_name = is_standard ? unsigned{DW_AT_call_return_pc} : unsigned{DW_AT_low_pc};
        const unsigned callee_name = is_standard ? unsigned{DW_AT_call_origin} : unsigned{DW_AT_abstract_origin};
        Dwarf_Attribute attribute;
        Dwarf_Addr address = 0;
        Dwarf_Die callee;
        if ((is_standard || dwarf_tag(&call) == DW_TAG_GNU_call_site) &&
            dwarf_formaddr(dwarf_attr(&call, address_name, &attribute), &address) == 0 &&
            address == frame_.address + 1 &&
            dwarf_formref_die(dwarf_attr(&call, callee_name, &attribute), &callee) != nullptr) {
            const std::string file = file_attribute(callee, DW_AT_decl_file);
            is_own = !file.empty() && !file.ends_with("<built-in>") && !is_library_header(file);
        }
    };
    for (Function& function : functions_) {
        for (Dwarf_Die& block : function.blocks) {
            for_each_child(block, check);
        }
    }
    return is_own;
}

void CallScopes::add_candidate(Dwarf_Die variable, const Route& route, bool has_index, Candidate candidate,
                               std::vector<Candidate>& found) {
    auto holder = find_holder(frame_.types, variable, route, has_index);
    if (!holder || holder->name.empty()) {
        return;
    }
    const Function& function = functions_[candidate.depth];
    const bool is_local = !candidate.is_global && !holder->is_member;
    if (is_local && function.is_wrapper && !plain_type_of(holder->type)) {
        return;
    }
    candidate.is_declared_here = is_local && dwarf_tag(&variable) == DW_TAG_variable &&
                                 number_attribute(variable, DW_AT_decl_line) == function.place.line;
    candidate.holder = std::move(*holder);
    found.push_back(std::move(candidate));
}

void CallScopes::find_holders(const TypeClue& clue, std::uint64_t header, std::vector<Candidate>& found) {
    const auto consider = [&](const Whereabouts& place, const Candidate& candidate) {
        if (const auto route = route_from(place, clue, frame_base_)) {
            add_candidate(place.variable, *route, clue.has_index, candidate, found);
        }
    };
    if (const auto global = global_of(clue, frame_.find_global)) {
        consider(*global, {.is_global = true, .header = header});
    }
    for (std::size_t depth = 0; depth < own_count_; ++depth) {
        for (const Whereabouts& place : functions_[depth].variables) {
            if (!functions_[depth].is_librarys && place.meets(clue)) {
                consider(place, {.depth = depth, .header = header});
            }
        }
    }
}

/// Where the object has been taken apart into registers, GCC still says which variable `this` would point at.
void CallScopes::follow_implicit_pointers(Dwarf_Die& parameter, std::vector<Candidate>& found) {
    Dwarf_Attribute location;
    if (dwarf_attr(&parameter, DW_AT_location, &location) == nullptr) {
        return;
    }
    for_each_location(location, [&](std::uint64_t, std::uint64_t, std::span<const Dwarf_Op> operations) {
        Dwarf_Die target;
        if (operations.size() != 1 ||
            (operations[0].atom != DW_OP_implicit_pointer && operations[0].atom != DW_OP_GNU_implicit_pointer) ||
            dwarf_getlocation_die(&location, operations.data(), &target) != 0 ||
            is_library_header(file_attribute(target, DW_AT_decl_file))) {
            return;
        }
        add_candidate(target, {static_cast<std::int64_t>(operations[0].number2), {0}}, false, {}, found);
    });
}

void CallScopes::find_receivers(Function& method, std::vector<Candidate>& found) {
    auto receiver = receiver_of(method.blocks.front());
    auto result = plain_type_of(method.blocks.front());
    // What returns a container, as `clone` does, allocates for that and not for its receiver.
    if (!receiver || (result && is_container(frame_.types, *result))) {
        return;
    }
    follow_implicit_pointers(*receiver, found);
    for (const Whereabouts& place : method.variables) {
        if (place.variable.addr != receiver->addr || place.is_indirect || place.piece_size != 0) {
            continue;
        }
        const bool is_at_call = place.start <= frame_.address && frame_.address < place.end;
        TypeClue clue{place.root, is_at_call ? frame_.address : place.start, 0, {place.offset, 0}};
        clue.last = clue.first;
        clue.offsets.resize(place.is_value ? 2 : 3);
        find_holders(clue, 0, found);
    }
}

void CallScopes::find_declared(std::vector<Candidate>& found, bool is_inlined) {
    const std::size_t depth = own_count_ - 1;
    Function& function = functions_[depth];
    const std::uint32_t line = function.place.line;
    if (line == 0 || destroys_on_line(function.blocks.back(), line)) {
        return;
    }
    std::vector<Dwarf_Die> variables;
    if (Dwarf_Die unit; dwarf_diecu(&function.blocks.front(), &unit, nullptr, nullptr) != nullptr &&
                        dwarf_srclang(&unit) == DW_LANG_Rust) {
        variables = variables_being_bound(function.blocks.back(), line, frame_.address);
    } else if (is_inlined) {
        for_each_child(function.blocks.back(), [&](Dwarf_Die& die) {
            if (dwarf_tag(&die) == DW_TAG_variable && number_attribute(die, DW_AT_decl_line) == line) {
                variables.push_back(die);
            }
        });
    }
    for (Dwarf_Die& variable : variables) {
        // A struct that is declared here may have several members of one type.
        if (auto type = plain_type_of(variable); type && is_container(frame_.types, *type)) {
            add_candidate(variable, {0, {0}}, false, {.depth = depth}, found);
        }
    }
}

} // namespace memsample
