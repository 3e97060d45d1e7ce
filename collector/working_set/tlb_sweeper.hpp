#pragma once

#include <cstddef>
#include <set>

namespace memsample {

/// A CPU marks a page as touched only when it loads the page's translation, and the kernel clears the marks without
/// flushing the TLBs. So the very hottest pages would look untouched. This pushes their translations out, by running on
/// each CPU for a moment and reading many pages of its own, which take no memory.
class TlbSweeper {
public:
    TlbSweeper();
    TlbSweeper(const TlbSweeper&) = delete;
    TlbSweeper& operator=(const TlbSweeper&) = delete;
    ~TlbSweeper();

    /// It leaves out those on which this thread may not run.
    void sweep(const std::set<int>& cpus) const;

private:
    void read_all_pages() const;

    std::size_t bytes_;
    void* pages_;
};

} // namespace memsample
