#include "mpi/agent_link.hpp"

#include <dlfcn.h>

#include <atomic>
#include <ctime>

namespace memsample::mpi {

void call_agent(int request, const void* start, std::size_t size) {
    using Annotate = void (*)(int, const void*, std::size_t, const char*);
    static constinit std::atomic<void*> annotate = nullptr;
    if (annotate == nullptr) {
        annotate = ::dlsym(RTLD_DEFAULT, "memsample_annotate");
    }
    if (annotate != nullptr) {
        reinterpret_cast<Annotate>(annotate.load())(request, start, size, nullptr);
    }
}

std::uint64_t monotonic_time() {
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

} // namespace memsample::mpi
