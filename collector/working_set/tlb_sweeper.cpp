#include "working_set/tlb_sweeper.hpp"

#include "os/limits.hpp"
#include "os/perf_kernel.hpp"

#include <sched.h>
#include <sys/mman.h>

namespace memsample {
namespace {

/// Several times as many as any TLB holds. Some keep neighbouring pages in one entry, which these can't share.
constexpr std::size_t swept_pages = 16'384;

} // namespace

TlbSweeper::TlbSweeper()
    : bytes_(swept_pages * page_size()),
      pages_(::mmap(nullptr, bytes_, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (pages_ == MAP_FAILED) {
        throw std::bad_alloc();
    }
    ::madvise(pages_, bytes_, MADV_NOHUGEPAGE);
    // The faults of the first reading are better taken here than on a CPU that the program needs.
    read_all_pages();
}

TlbSweeper::~TlbSweeper() {
    ::munmap(pages_, bytes_);
}

void TlbSweeper::read_all_pages() const {
    const std::size_t step = page_size();
    for (std::size_t offset = 0; offset < bytes_; offset += step) {
        static_cast<void>(static_cast<const volatile char*>(pages_)[offset]);
    }
}

void TlbSweeper::sweep(const std::set<int>& cpus) const {
    cpu_set_t own;
    if (::sched_getaffinity(0, sizeof own, &own) != 0) {
        return;
    }
    for (const int cpu : cpus) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (::sched_setaffinity(0, sizeof one, &one) == 0) {
            read_all_pages();
        }
    }
    ::sched_setaffinity(0, sizeof own, &own);
}

} // namespace memsample
