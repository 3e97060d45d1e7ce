#pragma once

// The runtimes that generate code, and how each is told to name it.

#include "analysis/evidence.hpp"
#include "analysis/findings.hpp"

namespace memsample {

/// The Module::runtime of a process that maps this binary; empty if it shows none.
std::string_view jit_runtime_in(std::string_view path);

/// What to do so that a runtime's code gets names, as a sentence. An unknown runtime gets general advice.
std::string_view jit_naming_advice(std::string_view runtime);

/// A finding for each runtime whose generated code has much of the measure, and no names.
std::vector<Finding> unnamed_code_findings(const Tables& tables, const CodeMeasure& measure);

} // namespace memsample
