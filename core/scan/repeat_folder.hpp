#pragma once

#include "profile/object_map.hpp"
#include "profile/row_cutter.hpp"

namespace memsample {

/// Folds a trace's repeats. Most instructions touch the line that they touched last, as on the stack or in a sweep.
/// Such an access only adds to the count of the earlier one's row, which leaves sums a fraction of the work.
///
/// The accesses of a row have the same site, line, region and object. Its address and distance are those of the first,
/// and the distances of the others are near. Rows come in no order.
class RepeatFolder {
public:
    /// The fields that folded rows have.
    static constexpr FieldSet folded_fields{
        Field::stream, Field::thread,   Field::time, Field::site, Field::region,  Field::address, Field::anchor,
        Field::weight, Field::distance, Field::age,  Field::call, Field::latency, Field::outcome};

    explicit RepeatFolder(const ObjectMap& objects) : objects_(objects) {}

    /// Whether all rows of the chunk have true addresses, and weigh 1.
    static bool can_fold(const Tables& tables, const DecodedChunk& chunk);

    /// The chunk must outlive its use. A distance below `nearest` is near.
    void start(const DecodedChunk& chunk, std::uint64_t nearest);

    /// Folds the rows from `row` on, but none from `end_row` on, and moves `row` past them. Calls must go forward. All
    /// rows get the time of the first. The result lasts until the next call.
    const Rows& fold(std::size_t& row, std::size_t end_row);
    ColumnView objects() const { return ColumnView(object_column_).first(rows_.size); }

private:
    struct alignas(64) SiteState {
        // These are of its open row, which takes in the addresses from `start` on. There is none if `size` is 0.
        std::uint64_t start = 0;
        std::uint32_t size = 0;
        std::uint32_t repeats = 0;
        std::uint64_t address = 0;
        std::uint32_t distance = 0;

        Id site = 0;
        Id region = 0;
        Id object = 0;
        Range object_addresses{0, 0};
        std::uint32_t region_hint = 0;
    };

    std::size_t fold_until_full(std::size_t row, std::size_t end_row);
    void open_row(SiteState& state, std::uint64_t address, std::uint32_t distance);
    void write_row(const SiteState& state);
    void close_rows();

    const ObjectMap& objects_;
    const DecodedChunk::Trace* trace_ = nullptr;
    std::uint32_t nearest_ = 1;
    std::optional<RowRegions> regions_;
    std::vector<SiteState> states_;       ///< by the sites' numbers
    std::vector<SiteState*> open_states_; ///< those with an open row

    Rows rows_;
    SampleColumns columns_;
    Column object_column_;
    Column repeat_column_;
};

} // namespace memsample
