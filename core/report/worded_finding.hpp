#pragma once

#include "report/share_words.hpp"
#include <string>

namespace memsample {

/// A finding in plain words, with its evidence.
struct WordedFinding {
    std::string kind; ///< Scripts go by this.
    std::string text;
    std::string remedy; ///< the usual one; may be empty

    // What doesn't apply, or is not known, is empty or 0.
    std::string function;
    std::string file;
    std::uint32_t line = 0;
    Id object = 0;
    std::optional<Share> share;
    std::optional<Estimate> speedup;

    std::string without_gain() const { return remedy.empty() ? text : text + " " + remedy; }
    std::string in_full() const {
        return speedup ? without_gain() + " The estimated speed-up is " + speedup_text(*speedup) + "." : without_gain();
    }
};

} // namespace memsample
