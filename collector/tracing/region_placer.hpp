#pragma once

#include "codec/chunk_encoder.hpp"
#include "convert/converter.hpp"
#include "support/page_size.hpp"

#include <bitset>
#include <deque>

namespace memsample {

/// Sees to it that a chunk has placements for all the memory that its accesses touch, from which a reader finds their
/// regions. It works by pages, so that a page which has its placements costs a single comparison.
class RegionPlacer {
public:
    /// All that is known of one chunk's placements is kept under its view's number. A new number forgets it at once.
    struct View {
        std::uint32_t number = 0;
        std::uint64_t changes_seen = 0;
    };
    /// Whose accesses come next.
    struct Subject {
        std::uint32_t pid = 0;
        std::uint64_t start_time = 0;
        std::uint64_t end_time = 0;
        ChunkEncoder* chunk = nullptr;
    };
    /// It is a value, so that a loop can keep it in registers.
    struct ReadyPages {
        const std::uint64_t* keys;
        std::uint64_t salt;

        /// Whether both addresses lie in one page, which has all its placements.
        bool hold(std::uint64_t low, std::uint64_t high) const {
            return keys[(low / smallest_page_bytes + salt) % page_count] == high / smallest_page_bytes + salt;
        }
    };

    explicit RegionPlacer(Converter& converter) : converter_(converter) {}

    /// These addresses may have other regions from now on. A `pid` of 0 stands for all.
    void note_change(std::uint32_t pid, Extent range);
    /// For a new chunk.
    View new_view() { return {++last_view_, changes_before_ + changes_.size()}; }
    /// It brings the view up to date, which may give it a new number.
    void turn_to(View& view, const Subject& subject);

    ReadyPages ready_pages() const { return {pages_.data(), salt_}; }
    /// Adds one placement at most, unless the chunk has room for many.
    void place(std::uint64_t address) {
        if (!ready_pages().hold(address, address)) {
            place_in_unready_page(address);
        }
    }

private:
    static constexpr std::size_t page_count = 1 << 15;
    static constexpr std::uint64_t cell_bytes = mib;

    struct Change {
        std::uint32_t pid;
        Extent range;
    };
    /// An aligned MiB that lies in one region.
    struct Cell {
        std::uint64_t key = 0;
        Id image = 0; ///< the module whose variables lie there, if any do
        std::uint64_t base = 0;
    };
    /// A region's part of a page that several share.
    struct Fragment {
        std::uint64_t turn = 0;
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        std::uint32_t hits = 0;
    };

    void place_in_unready_page(std::uint64_t address);
    Converter::DataSpot look_up(std::uint64_t address);
    void place_whole_page(std::uint64_t page);
    void name_variables(Id image, std::uint64_t base, std::uint64_t page);
    void set_ready(std::uint64_t page);
    void forget(Extent range);
    Cell& cell_of(std::uint64_t address) { return cells_[(address / cell_bytes + salt_) % cells_.size()]; }

    Converter& converter_;
    Subject subject_;
    std::uint64_t salt_ = 0; ///< of the current view; it is added to the numbers of pages and cells
    std::uint32_t last_view_ = 0;
    std::uint64_t turn_ = 0;           ///< Fragments last only as long as the view stays, and nothing changes.
    std::deque<Change> changes_;       ///< the latest
    std::uint64_t changes_before_ = 0; ///< those
    std::vector<std::uint64_t> pages_ = std::vector<std::uint64_t>(page_count);
    std::vector<Cell> cells_ = std::vector<Cell>(1 << 13);
    std::vector<Fragment> fragments_ = std::vector<Fragment>(1 << 12);
    /// By a module's id, and a cell counted from its base: the pages whose variables have been asked for.
    FlatMap<std::array<std::uint64_t, 2>, std::bitset<cell_bytes / smallest_page_bytes>> named_pages_;
};

} // namespace memsample
