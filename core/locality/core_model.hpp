#pragma once

// The caches, TLBs and prefetchers that one thread meets. docs/machine-model.md gives the rules and their limits.

#include "locality/machine.hpp"
#include "locality/prefetchers.hpp"
#include "locality/small_sets.hpp"
#include "model/fate.hpp"
#include "support/range.hpp"

#include <memory>

namespace memsample {

/// What the threads of a process have in common.
class SharedLevel {
public:
    /// `has_threads` says whether one may write what another holds.
    SharedLevel(const std::vector<Cache>& caches, bool has_threads);

    std::uint64_t memory_bytes() const { return (l3_ ? l3_->memory_bytes() : 0) + writes_.size() * sizeof(Write); }

private:
    friend class CoreModel;

    struct Write {
        std::uint64_t line = UINT64_MAX;
        std::uint64_t turn = 0;
    };
    Write& last_write_near(std::uint64_t line) { return writes_[line % writes_.size()]; }

    std::optional<LruSets<PlainWay>> l3_;
    std::vector<Write> writes_; ///< the latest ones, by line; empty for a lone thread
    std::uint64_t turn_ = 0;    ///< It rises whenever a thread takes over.
};

class CoreModel {
public:
    /// The caches must have known sets. `huge_pages` are in order and apart. With no `shared`, the model ends at L2.
    CoreModel(const std::vector<Cache>& caches, const std::vector<Tlb>& tlbs, std::vector<Range> huge_pages,
              std::shared_ptr<SharedLevel> shared = nullptr);

    struct Access {
        std::uint64_t address = 0;
        std::uint32_t size = 0;
        std::uint32_t instruction = 0; ///< any number that tells instructions apart
        bool is_store = false;
    };
    /// `fate` may be null. Otherwise it must hold 0, and stay where it is until `settle`, since the use of a line is
    /// known only when L1 drops it.
    void touch(const Access& access, std::uint32_t* fate) {
        const std::uint64_t line = access.address / line_bytes;
        const std::uint64_t offset = access.address % line_bytes;
        HeldLine* const held = l1_.find(line);
        if (held != nullptr && offset + access.size <= line_bytes && !(access.is_store && tracks_writes_) &&
            tlbs_of(held->is_huge).first.find(page_of(line, held->is_huge)) != nullptr) {
            held->used |= bytes_at(offset, access.size);
        } else {
            touch_slowly(access, fate);
        }
    }
    /// Gives the lines that are still in L1 their use so far, and lets go of all fates.
    void settle();
    /// Call it before each run of the thread's accesses. It drops the lines that other threads have written since.
    void take_turn();

    std::uint64_t memory_bytes() const { return l1_.memory_bytes() + l2_.memory_bytes(); }

private:
    struct HeldLine {
        std::uint64_t key = UINT64_MAX;
        std::uint64_t used = 0;              ///< a bit for each byte
        std::uint32_t* fetched_by = nullptr; ///< that access's fate
        bool is_huge = false;                ///< Its page is.
    };
    struct TlbLevels {
        SmallSets<PlainWay> first;
        LruSets<PlainWay> second;
    };

    static std::uint64_t bytes_at(std::uint64_t offset, std::uint64_t size) {
        return UINT64_MAX >> (line_bytes - size) % line_bytes << offset;
    }
    static std::uint64_t page_of(std::uint64_t line, bool is_huge) {
        return is_huge ? line / (huge_page_bytes / line_bytes) : line / (smallest_page_bytes / line_bytes);
    }
    TlbLevels& tlbs_of(bool is_huge) { return is_huge ? huge_tlbs_ : small_tlbs_; }
    static TlbLevels levels_of(const std::vector<Tlb>& tlbs, bool of_huge_pages);
    static void report_use(HeldLine& line);

    void touch_slowly(const Access& access, std::uint32_t* fate);
    /// Returns the line's place in L1 if it had to be fetched.
    HeldLine* touch_line(std::uint64_t line, std::uint64_t bytes, const Access& access, Fate& fate);
    void translate(std::uint64_t page, bool is_huge, Fate& fate);
    void fetch(std::uint64_t line, std::uint64_t place, bool l1_was_full, Fate& fate);
    unsigned crowding_after(std::uint64_t line);

    SmallSets<HeldLine> l1_;
    LruSets<PlainWay> l2_;
    TlbLevels small_tlbs_;
    TlbLevels huge_tlbs_;
    Prefetchers prefetchers_;
    std::vector<Range> huge_pages_;
    std::shared_ptr<SharedLevel> shared_;
    bool tracks_writes_;
    std::uint64_t turn_ = 0;
    std::vector<std::uint64_t> lost_lines_; ///< that other threads have written, by line

    // The places within a page of the latest misses, and how often each is among them.
    std::array<std::uint8_t, 1024> recent_places_{};
    std::array<std::uint16_t, 64> times_at_place_{};
    std::uint64_t misses_ = 0;
};

} // namespace memsample
