#include "names/holder.hpp"

#include "names/type_spelling.hpp"
#include "profile/type_layout.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr int most_path_steps = 256;

/// Without its template arguments.
std::string template_of(TypeReader& types, Dwarf_Die& type) {
    const std::string name = is_record(type) ? types.scoped_name(type) : std::string(text_attribute(type, DW_AT_name));
    return name.substr(0, name.find('<'));
}

bool is_authors_name(std::string_view name) {
    return !name.empty() && !is_reserved_name(name) && name.find_first_of(".$#") == std::string_view::npos;
}

/// Builds the expression, one member or one load at a time.
class HolderPath {
public:
    HolderPath(TypeReader& types, Dwarf_Die& variable) : types_(types) {
        Dwarf_Die unit;
        const bool has_unit = dwarf_diecu(&variable, &unit, nullptr, nullptr) != nullptr;
        dot_ = has_unit && is_fortran(unit) ? "%" : ".";
        arrow_ = has_unit && (is_fortran(unit) || dwarf_srclang(&unit) == DW_LANG_Rust) ? dot_ : "->";
        const std::string_view own = text_attribute(variable, DW_AT_name);
        is_this_ = own == "this" && dwarf_hasattr_integrate(&variable, DW_AT_artificial) != 0;
        is_parameter_ = dwarf_tag(&variable) == DW_TAG_formal_parameter;
        is_authors_ = is_authors_name(own);
        holder_.name = source_name(variable, "");
        separator_ = dot_;
    }

    /// Goes into a value of `die`'s type, as far as the pointer or the container at `offset`.
    bool descend(Dwarf_Die die, std::int64_t offset) {
        auto type = plain_type_of(die);
        if (!type || offset < 0 || ++steps_ > most_path_steps) {
            return false;
        }
        if (is_pointer(*type) || is_container(types_, *type)) {
            holder_.type = *type;
            holder_.offset = offset;
            return offset == 0 || static_cast<std::uint64_t>(offset) < size_of(*type);
        }
        if (dwarf_tag(&*type) == DW_TAG_array_type) {
            auto element = plain_type_of(*type);
            const auto size = static_cast<std::int64_t>(element ? size_of(*element) : 0);
            add_index();
            return size > 0 && descend(*type, offset % size);
        }
        return is_record(*type) && descend_members(*type, offset);
    }

    /// Follows the pointer that the path has reached, and descends at `offset` from where that points.
    bool load(std::int64_t offset, bool has_index) {
        Dwarf_Die outer = holder_.type;
        auto contents = contents_of(types_, outer, holder_.offset);
        auto pointee = contents ? plain_type_of(*contents) : std::nullopt;
        if (!pointee) {
            return false;
        }
        const int tag = dwarf_tag(&outer);
        const auto size = static_cast<std::int64_t>(size_of(*pointee));
        const bool is_array = tag == DW_TAG_array_type || (is_record(outer) && !is_smart_pointer(types_, outer));
        const bool is_beyond = offset < 0 || offset >= std::max<std::int64_t>(size, 1);
        const bool is_struct = is_record(*pointee) && !is_container(types_, *pointee);
        if (is_this_) {
            holder_.name = template_of(types_, *pointee);
            separator_ = "::";
        } else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
            separator_ = dot_;
        } else if (is_array || has_index || (!is_struct && (is_beyond || !is_parameter_ || holder_.is_member))) {
            add_index();
            offset = size > 0 ? (offset % size + size) % size : offset;
        } else if (is_struct || arrow_ == dot_) {
            separator_ = arrow_;
        } else {
            holder_.name.insert(0, "*");
        }
        // A container's own method knows nothing of what the program calls it.
        is_authors_ = is_authors_ && !(is_this_ && !is_struct);
        is_this_ = false;
        return descend(*contents, offset);
    }

    Holder result() const {
        Holder holder = holder_;
        holder.name = is_authors_ && !is_this_ ? holder.name : "";
        return holder;
    }

private:
    void add_index() {
        holder_.name += dot_ == "%" ? "(:)" : "[]";
        separator_ = dot_;
    }

    void add_member(std::string_view name) {
        if (!name.empty()) {
            is_authors_ = is_authors_ && is_authors_name(name);
            holder_.name.append(separator_).append(name);
            holder_.is_member = true;
            separator_ = dot_;
        }
    }

    bool descend_members(Dwarf_Die& record, std::int64_t offset) {
        const std::string name = template_of(types_, record);
        if (is_library_type(name) && name != "std::array" && name != "std::pair") {
            return false;
        }
        bool is_found = false;
        const auto before = std::tuple(holder_, separator_, is_authors_);
        for_each_part(record, [&](Dwarf_Die& member, std::uint64_t start) {
            auto type = plain_type_of(member);
            const std::uint64_t into = static_cast<std::uint64_t>(offset) - start;
            if (!is_found && type && into < std::max<std::uint64_t>(size_of(*type), 1)) {
                // An empty base class shares its place with the first member, so more than one may be tried.
                std::tie(holder_, separator_, is_authors_) = before;
                add_member(name == "std::array" ? "" : member_name(member));
                is_found = descend(member, static_cast<std::int64_t>(into));
            }
        });
        return is_found;
    }

    TypeReader& types_;
    Holder holder_;
    std::string_view dot_;
    std::string_view arrow_;
    std::string_view separator_; ///< before the next member
    bool is_this_ = false;
    bool is_parameter_ = false;
    bool is_authors_ = false;
    int steps_ = 0;
};

} // namespace

std::optional<Holder> find_holder(TypeReader& types, Dwarf_Die variable, const Route& route, bool has_index) {
    HolderPath path(types, variable);
    if (route.loads.empty() || route.loads.back() != 0 || !path.descend(variable, route.offset)) {
        return std::nullopt;
    }
    for (std::size_t load = 0; load + 1 < route.loads.size(); ++load) {
        if (!path.load(route.loads[load], has_index && load + 2 == route.loads.size())) {
            return std::nullopt;
        }
    }
    return path.result();
}

bool is_smart_pointer(TypeReader& types, Dwarf_Die& type) {
    const std::string name = template_of(types, type);
    return name == "std::unique_ptr" || name == "std::shared_ptr";
}

bool is_container(TypeReader& types, Dwarf_Die& type) {
    constexpr std::array containers{"vector",
                                    "unique_ptr",
                                    "shared_ptr",
                                    "basic_string",
                                    "valarray",
                                    "deque",
                                    "priority_queue",
                                    "stack",
                                    "queue",
                                    "unordered_map",
                                    "unordered_set",
                                    "unordered_multimap",
                                    "unordered_multiset",
                                    "Vec",
                                    "String",
                                    "VecDeque",
                                    "BinaryHeap",
                                    "Box",
                                    "HashMap",
                                    "HashSet"};
    const std::string name = template_of(types, type);
    return is_library_type(name) && std::ranges::count(containers, name.substr(name.rfind(':') + 1)) > 0;
}

std::optional<Dwarf_Die> contents_of(TypeReader& types, Dwarf_Die type, std::int64_t offset) {
    if (is_pointer(type)) {
        return type;
    }
    // Rust's containers keep a pointer to bytes, so only their parameter tells the elements.
    const auto found = template_of(types, type).starts_with("alloc::") ? first_type_parameter(type) : std::nullopt;
    return found ? found : types.pointer_among_members(type, offset);
}

} // namespace memsample
