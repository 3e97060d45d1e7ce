#pragma once

#include "os/perf_kernel.hpp"

namespace memsample {

/// Asks the kernel to end the event at its thread's next exec.
void set_remove_on_exec(perf_event_attr& attr);
/// Linux has that since 5.13, and some distributions have added it to older kernels, so this tries it.
bool can_remove_on_exec(const Host& host);

} // namespace memsample
