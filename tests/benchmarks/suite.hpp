#pragma once

#include "benchmarks/measure.hpp"

namespace memsample::test {

struct SuiteProgram {
    std::string name;
    Words command;
};

/// Real programs that each run for about five seconds. Writes their seeded inputs into the bench's folder.
std::vector<SuiteProgram> prepare_suite(const Bench& bench);

} // namespace memsample::test
