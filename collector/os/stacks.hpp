// Makes this process's stacks independent of `ulimit -s` and `-v`, which are meant for the program that it records.
#pragma once

#include <functional>

namespace memsample {

/// Runs `work` on the calling thread, on a stack that is large enough, and returns its result. Threads that start from
/// then on get such a stack too. `work` must not throw.
int run_with_own_stacks(const std::function<int()>& work);

} // namespace memsample
