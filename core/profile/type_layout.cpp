#include "profile/type_layout.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr int deepest_member = 32;

/// Base classes and anonymous members add nothing to a path, as in the source.
void extend_path(std::string& path, const Tables& tables, const Member& member) {
    if (const std::string& name = tables.texts[member.name]; !name.empty()) {
        path += (path.empty() ? "" : ".") + name + (member.is_array ? "[]" : "");
    }
}

void collect_fields(const Tables& tables, Id type, const LaidOutField& outer, int depth, std::size_t& steps_left,
                    std::vector<LaidOutField>& fields) {
    for (const Member& member : tables.members[type]) {
        if (steps_left == 0) {
            return;
        }
        --steps_left;
        LaidOutField field{outer.path, outer.offset + member.offset, member.size};
        extend_path(field.path, tables, member);
        if (member.type != 0 && !member.is_array && depth < deepest_member) {
            collect_fields(tables, member.type, field, depth + 1, steps_left, fields);
        } else if (!field.path.empty()) {
            fields.push_back(std::move(field));
        }
    }
}

} // namespace

bool is_library_type(std::string_view name) {
    return std::ranges::any_of(std::array{"std::", "__gnu_cxx::", "core::", "alloc::", "hashbrown::"},
                               [name](const char* start) { return name.starts_with(start); });
}

FieldPlace field_at(const Tables& tables, Id type, std::uint64_t offset, std::string* path) {
    FieldPlace place{0, tables.types[type].size};
    for (int depth = 0; !tables.members[type].empty() && depth < deepest_member; ++depth) {
        const std::vector<Member>& members = tables.members[type];
        // An empty base class takes no room, and a flexible array has no end.
        const auto member = std::ranges::find_if(members, [&](const Member& own) {
            const bool is_empty = own.type != 0 && tables.members[own.type].empty();
            return !is_empty && offset >= own.offset &&
                   (offset - own.offset < own.size || (own.size == 0 && own.is_array));
        });
        if (member == members.end()) {
            return {place.offset + offset, 1};
        }
        if (path != nullptr) {
            extend_path(*path, tables, *member);
        }
        place = {place.offset + member->offset, member->size, &*member};
        type = member->type;
        offset = (offset - member->offset) % std::max<std::uint64_t>(tables.types[type].size, 1);
    }
    return place;
}

std::vector<LaidOutField> lay_out(const Tables& tables, Id type) {
    std::size_t steps_left = 4096;
    std::vector<LaidOutField> fields;
    collect_fields(tables, type, {}, 0, steps_left, fields);
    std::ranges::stable_sort(fields, {}, &LaidOutField::offset);
    fields.push_back({"", tables.types[type].size});
    std::vector<LaidOutField> all;
    std::uint64_t end = 0;
    for (LaidOutField& field : fields) {
        if (field.offset > end) {
            all.push_back({"", end, field.offset - end});
        }
        end = std::max(end, field.offset + field.size);
        all.push_back(std::move(field));
    }
    all.pop_back();
    return all;
}

} // namespace memsample
