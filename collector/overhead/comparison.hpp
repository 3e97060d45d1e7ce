#pragma once

#include "overhead/modes.hpp"

#include <functional>

namespace memsample {

struct Comparison {
    std::vector<std::string> command;
    std::vector<Mode> modes; ///< native is added if it is missing
    std::uint32_t rounds = 5;
    std::function<void(const std::string&)> on_progress;
};

/// Runs the command once to warm up, and then once in each mode in each round, with its input and
/// output on /dev/null. Writes the trials to the file that `create_output` gives, together with the
/// last recording of the first recorded mode. Throws if a mode can't run at all, or on Ctrl-C.
void run_comparison(const Comparison& comparison, const std::function<File()>& create_output);

} // namespace memsample
