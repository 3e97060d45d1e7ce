#pragma once

#include <string>

namespace memsample {

/// A finding in plain words, with its evidence.
struct WordedFinding {
    std::string kind; ///< Scripts go by this.
    std::string text;
    std::string remedy; ///< the usual one; may be empty

    std::string in_full() const { return remedy.empty() ? text : text + " " + remedy; }
};

} // namespace memsample
