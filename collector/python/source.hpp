#pragma once

// Places in Python code, and which of a stack's are the program's own.

#include "support/bytes.hpp"

#include <memory>
#include <string>
#include <vector>

namespace memsample::python {

/// Who wrote a function. A stack is charged to the first of these that it has.
enum class Author : std::uint8_t { user, generated, package, standard_library };

struct Function {
    Function(std::string own_name, std::string own_file);

    std::string name;
    std::string file;
    Author author;
};

struct Place {
    std::shared_ptr<const Function> function;
    std::uint32_t line = 0; ///< 0 if unknown

    bool operator==(const Place&) const = default;
};

/// Innermost first.
using Stack = std::vector<Place>;

/// Without the frames of libraries. If it has no others, those of packages stay, and failing that all.
Stack own_frames(Stack stack);

/// The text of a Python string whose code points have `width` bytes each.
std::string to_utf8(ByteSpan code_points, unsigned width);

} // namespace memsample::python
