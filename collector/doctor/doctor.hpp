#pragma once

#include "os/perf_kernel.hpp"
#include "report/table.hpp"

namespace memsample {

/// A label, and the sentences that follow it.
struct CheckupLine {
    std::string label;
    std::string text;
};

struct Checkup {
    Report report;                  ///< a row for each source, with the machine beside them
    bool healthy = false;           ///< a source works, and none that works failed its self-test
    std::vector<CheckupLine> lines; ///< the rows for people, as causes are sentences, which a table would cut
};

Checkup check_machine(const Host& host, bool with_self_test);

} // namespace memsample
