#pragma once

namespace memsample::mpi {

/// Tells the processor that this thread is in a loop that only waits.
inline void pause_briefly() {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    asm volatile("yield");
#endif
}

} // namespace memsample::mpi
