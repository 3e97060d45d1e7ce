#pragma once

#include "advice/changes.hpp"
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
    Id site = 0;
    Id object = 0;
    std::optional<Share> share;
    std::optional<Estimate> speedup;
    std::vector<Change> changes;          ///< that `memsample try` can make for it
    std::vector<std::string> try_command; ///< see try_command_for

    std::string without_gain() const { return remedy.empty() ? text : text + " " + remedy; }
    std::string in_full() const {
        return speedup ? without_gain() + " The estimated speed-up is " + speedup_text(*speedup) + "." : without_gain();
    }
    std::string with_command() const {
        return try_command.empty() ? in_full() : in_full() + " Measure it: " + join(try_command, " ");
    }
};

} // namespace memsample
