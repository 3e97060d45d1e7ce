#pragma once

#include "os/perf_kernel.hpp"
#include "report/table.hpp"

namespace memsample {

struct Diagnosis {
    Report report;        ///< a row for each source, with the machine beside them
    bool healthy = false; ///< a source works, and none that works failed its self-test
};

Diagnosis diagnose(const Host& host, bool with_self_test);

} // namespace memsample
