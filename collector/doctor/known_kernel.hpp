#pragma once

#include "sources/plan.hpp"
#include "support/range.hpp"

namespace memsample {

/// The argument on which this program runs the self-test's kernel, and nothing else.
inline constexpr std::string_view self_test_kernel_argument = "self-test-kernel";

/// Three loops whose accesses are known, on data at fixed addresses. Gaps keep their mappings apart.
class KnownKernel {
public:
    static constexpr std::uint64_t start = is_x86_64 ? 0x2000'0000'0000 : 0x10'0000'0000;
    /// A chain of links in scattered order. Its loads have nearly all the wait, and most of the time.
    static constexpr Range chased{start, start + 64 * mib};
    /// It gets nearly all the stores, which hit L1.
    static constexpr Range counter{start + 128 * mib, start + 128 * mib + 64 * kib};
    /// It gets stores at random.
    static constexpr Range scattered{start + 256 * mib, start + 320 * mib};

    KnownKernel();
    KnownKernel(const KnownKernel&) = delete;
    KnownKernel& operator=(const KnownKernel&) = delete;
    ~KnownKernel();

    /// Runs the loops in turns, for half a second of CPU time.
    void run();
    /// A few milliseconds of work that makes a source take samples at its full rate. It is the same every time.
    void do_fixed_work(Source source);

private:
    void chase(std::uint64_t steps);
    static void count(std::uint64_t steps);
    void scatter(std::uint64_t steps);

    std::uint64_t link_ = chased.begin;
    std::uint64_t scattered_stores_ = 0;
};

} // namespace memsample
