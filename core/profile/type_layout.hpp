#pragma once

#include "model/tables.hpp"

namespace memsample {

/// Whether a type's full name is that of one from the standard library of C++ or Rust.
bool is_library_type(std::string_view name);

/// An innermost member, as part of some outer type.
struct FieldPlace {
    std::uint64_t offset = 0; ///< within an array, that of its first element's member
    std::uint64_t size = 0;
    const Member* member = nullptr; ///< null in padding, and in a type without members
};

/// The field that lies `offset` bytes into `type`. `path`, if it isn't null, gets its name, such as
/// `cells[].position.x`.
FieldPlace field_at(const Tables& tables, Id type, std::uint64_t offset, std::string* path = nullptr);

struct LaidOutField {
    std::string path; ///< empty for padding
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

/// All its bytes, in order, with each array as one field.
std::vector<LaidOutField> lay_out(const Tables& tables, Id type);

} // namespace memsample
