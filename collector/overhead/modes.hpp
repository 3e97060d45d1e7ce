#pragma once

#include "os/perf_kernel.hpp"

namespace memsample {

/// One way of running the command.
struct Mode {
    std::string name;
    std::optional<std::vector<std::string>> record_options; ///< set if memsample records it
    std::vector<std::string> prefix;                        ///< another tool's words, before the command
};

/// `native`, `default`, `call-chains`, a source, or a source at a rate, as in `timer@4k`.
Mode parse_mode(std::string_view text);
Mode prefix_mode(const std::string& prefix);
/// The default, call chains, each other source that works, and the best source at three rates.
std::vector<Mode> default_modes(const Host& host);

} // namespace memsample
