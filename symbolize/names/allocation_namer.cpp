#include "names/allocation_namer.hpp"

#include "names/type_spelling.hpp"
#include "profile/code_map.hpp"
#include "profile/type_layout.hpp"

#include <algorithm>

namespace memsample {
namespace {

using Candidate = CallScopes::Candidate;

/// Stands for the element of Rust's hash tables, whose block is no array of one type.
constexpr std::string_view hash_table = "(hash table)";

/// Whether a class, or one that it is made of, has a child for which `holds` does.
template <class Test> bool any_part(Dwarf_Die type, const Test& holds, bool with_members, int& steps_left) {
    bool is_found = false;
    for_each_child(type, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        const bool is_part = tag == DW_TAG_inheritance || (with_members && tag == DW_TAG_member);
        auto part = is_part && --steps_left > 0 ? plain_type_of(child) : std::nullopt;
        is_found = is_found || holds(text_attribute(child, DW_AT_name)) ||
                   (part && is_record(*part) && any_part(*part, holds, with_members, steps_left));
    });
    return is_found;
}

bool has_child_named(Dwarf_Die contents, std::string_view start, bool with_members) {
    int steps_left = 1000;
    auto type = plain_type_of(contents);
    return type && is_record(*type) &&
           any_part(
               *type, [start](std::string_view name) { return name.starts_with(start); }, with_members, steps_left);
}

/// `new[]` puts the count before such elements.
bool has_destructor(Dwarf_Die contents) {
    return has_child_named(contents, "~", true);
}

/// A pointer to a base class, or to a struct with a flexible array, says nothing of how large the object is.
bool is_open_ended(Dwarf_Die contents, const SourceElement& element) {
    const bool is_flexible =
        element.layout && element.layout->members.back().is_array && element.layout->members.back().size <= 1;
    return is_flexible || has_child_named(contents, "_vptr", false);
}

/// Such as a hash table's buckets, or the box in which a shared pointer keeps its counts.
bool is_librarys_own(std::string_view element) {
    const std::string_view name = element.substr(0, element.find('<'));
    const std::string_view last = name.substr(name.rfind(':') + 1);
    return element == hash_table ||
           (is_library_type(name) && (is_reserved_name(last) || last.ends_with("Inner") || last == "RcBox"));
}

/// Whether a value is only numbers, so that making or copying one allocates nothing.
bool is_plain_data(Dwarf_Die die, int& steps_left) {
    auto type = plain_type_of(die);
    if (!type || --steps_left <= 0 || is_pointer(*type) || dwarf_hasattr(&*type, DW_AT_declaration) != 0) {
        return false;
    }
    bool is_plain = dwarf_tag(&*type) != DW_TAG_array_type || is_plain_data(*type, steps_left);
    for_each_child(*type, [&](Dwarf_Die& child) { is_plain = is_plain && dwarf_tag(&child) != DW_TAG_variant_part; });
    for_each_part(*type,
                  [&](Dwarf_Die& part, std::uint64_t) { is_plain = is_plain && is_plain_data(part, steps_left); });
    return is_plain;
}

/// Compilers and linkers fold the code of `vector<int>` with that of `vector<float>`, and keep the debug info of one.
/// So a container that is nearer to the program knows better, if its elements are as large and can't have allocated.
std::optional<SourceElement> folded_element(TypeReader& types, Dwarf_Die container, const SourceElement& allocated) {
    int steps_left = 1000;
    const bool is_vector = is_container(types, container) && !is_smart_pointer(types, container);
    auto contents = is_vector ? contents_of(types, container, 0) : std::nullopt;
    if (!contents || allocated.size == 0 || spelling_of(types, container, false).starts_with("std::collections::")) {
        return std::nullopt;
    }
    auto type = plain_type_of(*contents);
    const bool is_inert =
        type && (is_pointer(*type) ? text_attribute(*type, DW_AT_name).empty() : is_plain_data(*contents, steps_left));
    SourceElement element = element_of(types, *contents, false);
    return is_inert && element.size == allocated.size && !is_librarys_own(element.name)
               ? std::optional(std::move(element))
               : std::nullopt;
}

/// What a holder's block would be an array of, spelled as `wanted_element_` is.
std::string element_name_of(TypeReader& types, Dwarf_Die type, std::int64_t offset) {
    const std::string name = spelling_of(types, type, false);
    if (name.starts_with("std::collections::hash::") || name.starts_with("hashbrown::raw::RawTable<")) {
        return std::string(hash_table);
    }
    if (name.starts_with("std::basic_string<char,") || name == "alloc::string::String") {
        return name.starts_with("std::") ? "char" : "u8";
    }
    const auto contents = contents_of(types, type, offset);
    return contents ? element_of(types, *contents, false).name : "";
}

std::optional<Dwarf_Die> receiver_type_of(Dwarf_Die& function) {
    auto receiver = receiver_of(function);
    auto pointer = receiver ? plain_type_of(*receiver) : std::nullopt;
    return pointer && is_pointer(*pointer) ? plain_type_of(*pointer) : std::nullopt;
}

/// The type that holds what a function of the standard library allocates; none if the function doesn't tell.
std::optional<Dwarf_Die> allocated_through(TypeReader& types, Dwarf_Die& function, bool is_direct) {
    const std::string_view name = text_attribute(function, DW_AT_name);
    auto result = plain_type_of(function);
    if (name == "allocate" || name.starts_with("__valarray_get_storage") || name.starts_with("make_unique")) {
        const bool is_typed = result && (dwarf_tag(&*result) == DW_TAG_pointer_type || is_container(types, *result));
        return is_direct && is_typed ? result : std::nullopt;
    }
    auto receiver = receiver_type_of(function);
    for (auto type : {result, receiver}) {
        const std::string own = type ? spelling_of(types, *type, false) : "";
        const bool is_new_container = type && result && type->addr == result->addr &&
                                      (own.starts_with("alloc::vec::Vec<") || own.starts_with("alloc::boxed::Box<"));
        if (is_new_container || own.starts_with("alloc::raw_vec::RawVec<") ||
            own.starts_with("hashbrown::raw::RawTable<")) {
            return type;
        }
    }
    return std::nullopt;
}

/// The best is a typed one, then one that the statement itself names, then one in the outermost function. Of
/// equals, the first is the one that got the pointer first.
const Candidate* best_of(const std::vector<Candidate>& candidates) {
    const auto rank = [](Candidate candidate) {
        const bool is_typed = !is_pointer(candidate.holder.type) || plain_type_of(candidate.holder.type);
        const bool is_single = candidate.holder.name.find('[') == std::string::npos;
        const bool is_home = (candidate.holder.is_member || candidate.is_global) && is_single;
        return std::tuple(is_typed, candidate.is_declared_here || is_home, ~candidate.depth,
                          candidate.is_declared_here);
    };
    return candidates.empty() ? nullptr : &*std::ranges::max_element(candidates, {}, rank);
}

void add_arguments(CallScopes& scopes, const std::vector<TypeClue>& clues, std::vector<Candidate>& found) {
    for (TypeClue clue : clues) {
        clue.offsets.push_back(0);
        scopes.find_holders(clue, 0, found);
    }
}

} // namespace

void AllocationNamer::learn_element(TypeReader& types, CallScopes& scopes) {
    const auto functions = scopes.library_functions();
    for (auto function = functions.rbegin(); function != functions.rend() && wanted_element_.empty(); ++function) {
        auto type = allocated_through(types, function->blocks.front(), is_direct_);
        wanted_element_ = type ? element_name_of(types, *type, 0) : "";
        if (wanted_element_.empty()) {
            continue;
        }
        // What was seen so far was the program's own allocator, at work for this container.
        block_ = {};
        if (auto contents = contents_of(types, *type, 0); contents && !is_librarys_own(wanted_element_)) {
            block_.element = element_of(types, *contents, false);
            const bool is_array_new =
                text_attribute(function->blocks.front(), DW_AT_name).find("[]") != std::string::npos;
            block_.header = is_array_new && has_destructor(*contents) ? sizeof(std::size_t) : 0;
        }
    }
}

void AllocationNamer::unfold_element(TypeReader& types, CallScopes& scopes) {
    const auto functions = scopes.library_functions();
    for (auto function = functions.rbegin(); function != functions.rend() && !wanted_element_.empty(); ++function) {
        auto receiver = receiver_type_of(function->blocks.front());
        if (auto element = receiver ? folded_element(types, *receiver, block_.element) : std::nullopt) {
            wanted_element_ = element->name;
            block_.element = std::move(*element);
        }
    }
}

bool AllocationNamer::fits(TypeReader& types, Candidate candidate, bool is_inlined) const {
    Dwarf_Die& type = candidate.holder.type;
    if (!wanted_element_.empty()) {
        const bool may_be_folded = !is_inlined && folded_element(types, type, block_.element);
        return may_be_folded ||
               (is_container(types, type) && element_name_of(types, type, candidate.holder.offset) == wanted_element_);
    }
    if (!is_direct_) {
        // The code of strings is in the runtime library, whose debug info is not read.
        return !has_unknown_code_ && spelling_of(types, type, false).starts_with("std::basic_string<char,");
    }
    const auto contents = contents_of(types, type, candidate.holder.offset);
    const int tag = dwarf_tag(&type);
    return contents && tag != DW_TAG_reference_type && tag != DW_TAG_rvalue_reference_type &&
           (candidate.header == 0 || has_destructor(*contents));
}

std::optional<Candidate> AllocationNamer::search(TypeReader& types, CallScopes& scopes, const CallClues& clues) const {
    const bool is_inlined = !scopes.library_functions().empty();
    std::vector<Candidate> found;
    const auto is_settled = [&](bool only_smart_pointers = false) {
        std::erase_if(found, [&](Candidate& candidate) {
            return !fits(types, candidate, is_inlined) ||
                   (only_smart_pointers && !is_smart_pointer(types, candidate.holder.type));
        });
        return !found.empty();
    };
    if (is_direct_) {
        for (const CallClues::Result& result : clues.results) {
            scopes.find_holders(result.clue, header_ + result.header, found);
        }
    }
    for (CallScopes::Function& method : scopes.library_functions()) {
        if (!wanted_element_.empty()) {
            scopes.find_receivers(method, found);
        }
    }
    // The first argument is a container's `this`, the place for a result, or what posix_memalign fills.
    const bool is_plain_allocation = is_direct_ && wanted_element_.empty();
    if ((!is_plain_allocation || (is_innermost_ && !clues.uses_result)) && !scopes.calls_own_function()) {
        add_arguments(scopes, clues.first_argument, found);
    }
    if (is_settled()) {
        return *best_of(found);
    }
    add_arguments(scopes, clues.next_receiver, found);
    if (is_settled(true)) {
        return *best_of(found);
    }
    scopes.find_declared(found, is_inlined || is_plain_allocation);
    return is_settled(wanted_element_.empty()) && found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

void AllocationNamer::adopt(TypeReader& types, Candidate candidate) {
    Holder& holder = candidate.holder;
    block_.variable = holder.name;
    is_at_home_ = holder.is_member || candidate.is_global;
    if (!wanted_element_.empty() || !is_direct_) {
        block_.element = folded_element(types, holder.type, block_.element).value_or(block_.element);
        if (block_.element.name.empty()) {
            const std::string name = spelling_of(types, holder.type, false);
            const bool is_rusts = name.starts_with("std::collections::");
            const std::string plain = name.starts_with("std::basic_string<") ? "std::string" : plain_name(name);
            block_.element = {is_rusts ? plain.substr(plain.rfind(':') + 1) : plain};
        }
    } else if (const auto contents = contents_of(types, holder.type, holder.offset)) {
        learn_pointee(types, *contents, is_pointer(holder.type), candidate.header);
    }
}

void AllocationNamer::learn_pointee(TypeReader& types, Dwarf_Die contents, bool keeps_typedefs, std::uint64_t header) {
    SourceElement element = element_of(types, contents, keeps_typedefs);
    if (!element.name.empty()) {
        element.size = header == 0 && is_open_ended(contents, element) ? 0 : element.size;
        block_.element = std::move(element);
        block_.header = header;
    }
}

bool AllocationNamer::add_unknown(const CallClues& clues) {
    has_unknown_code_ = has_unknown_code_ || !clues.returned_header;
    // Between a container and the program, it is a function whose own container that was.
    return wanted_element_.empty() && add_runtime(clues);
}

bool AllocationNamer::add_runtime(const CallClues& clues) {
    is_innermost_ = false;
    is_direct_ = is_direct_ && clues.returned_header;
    header_ += clues.returned_header.value_or(0);
    return is_direct_ || !wanted_element_.empty() || block_.place.line == 0;
}

bool AllocationNamer::add(const CallFrame& frame, const CallClues& clues) {
    CallScopes scopes(frame);
    learn_element(frame.types, scopes);
    unfold_element(frame.types, scopes);
    if (!scopes.has_own_function()) {
        return !scopes.functions().empty() && add_runtime(clues);
    }
    for (std::size_t depth = scopes.functions().size(); depth > 0 && block_.place.line == 0; --depth) {
        const CallScopes::Function& function = scopes.functions()[depth - 1];
        block_.place = function.is_librarys || function.is_wrapper ? SourceFrame{} : function.place;
    }
    auto result = plain_type_of(scopes.functions().front().blocks.front());
    const bool is_returned = is_direct_ && clues.returned_header && result && is_pointer(*result);
    if (is_returned && wanted_element_.empty() && header_ + *clues.returned_header == 0) {
        learn_pointee(frame.types, *result, true, 0);
    }
    if (const auto candidate = search(frame.types, scopes, clues)) {
        adopt(frame.types, *candidate);
        block_.place = block_.place.line != 0 ? block_.place : scopes.functions()[candidate->depth].place;
    }
    return is_returned && !is_at_home_ && add_runtime(clues);
}

} // namespace memsample
