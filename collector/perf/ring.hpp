#pragma once

#include "support/bytes.hpp"

#include <linux/perf_event.h>

#include <atomic>

namespace memsample {

/// The reading end of a perf ring buffer, over memory that someone else has mapped.
class Ring {
public:
    /// `memory` is the control page followed by a power of two of data bytes.
    Ring(std::span<std::uint8_t> memory, std::size_t page_size)
        : control_(reinterpret_cast<perf_event_mmap_page*>(memory.data())), data_(memory.subspan(page_size)) {}

    const perf_event_mmap_page& control() const { return *control_; }

    /// Moves all that the kernel has written, which is whole records, to the end of `out`.
    void drain(Bytes& out) {
        const std::uint64_t head = std::atomic_ref(control_->data_head).load(std::memory_order_acquire);
        const std::uint64_t tail = control_->data_tail;
        const std::size_t size = std::min<std::size_t>(head - tail, data_.size());
        const std::size_t start = tail % data_.size();
        const std::size_t before_wrap = std::min(size, data_.size() - start);
        append_bytes(out, data_.subspan(start, before_wrap));
        append_bytes(out, data_.first(size - before_wrap));
        std::atomic_ref(control_->data_tail).store(head, std::memory_order_release);
    }

private:
    perf_event_mmap_page* control_;
    std::span<std::uint8_t> data_;
};

} // namespace memsample
