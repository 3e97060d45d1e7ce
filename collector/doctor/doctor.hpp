#pragma once

#include "os/perf_kernel.hpp"
#include "report/table.hpp"

namespace memsample {

struct Checkup {
    Report report;        ///< a row for each source, with the machine beside them
    bool healthy = false; ///< a source works, and none that works failed its self-test
};

Checkup check_machine(const Host& host, bool with_self_test);

} // namespace memsample
