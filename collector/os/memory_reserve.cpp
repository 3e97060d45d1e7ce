#include "os/memory_reserve.hpp"

#include "os/limits.hpp"
#include "support/units.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <atomic>

namespace memsample {
namespace {

constexpr std::size_t reserve_bytes = 8 * mib;

std::atomic<void*> reserved_memory = nullptr;
thread_local bool forgoes_reserve = false;

void spend_reserve_or_throw() {
    if (reserved_memory == nullptr || forgoes_reserve) {
        throw std::bad_alloc();
    }
    MemoryReserve::spend();
}

} // namespace

MemoryReserve::MemoryReserve() : is_wanted_(memory_limit().has_value()), earlier_handler_(std::get_new_handler()) {
    if (!is_wanted_) {
        return;
    }
    // Every further arena would take 64 MiB of address space.
    ::mallopt(M_ARENA_MAX, 1);
    std::set_new_handler(spend_reserve_or_throw);
}

MemoryReserve::~MemoryReserve() {
    std::set_new_handler(earlier_handler_);
    spend();
}

bool MemoryReserve::renew() {
    if (!is_wanted_ || reserved_memory != nullptr) {
        return true;
    }
    void* const memory = ::mmap(nullptr, reserve_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        // Where there is no room for it from the start, a small recording may still fit.
        return !was_held_;
    }
    was_held_ = true;
    reserved_memory = memory;
    return true;
}

void MemoryReserve::forgo_on_this_thread() {
    forgoes_reserve = true;
}

void MemoryReserve::spend() {
    if (void* const memory = reserved_memory.exchange(nullptr)) {
        ::munmap(memory, reserve_bytes);
    }
}

} // namespace memsample
