#pragma once

#include "scan/batch.hpp"
#include "scan/stream_choice.hpp"

namespace memsample {

/// Picks the rows of a selection and of some streams, and weighs them. Any thread may use it.
class RowFilter {
public:
    /// Where one thread puts the rows that it picks.
    struct Buffers {
        std::vector<std::uint32_t> kept;
        SampleColumns columns;
        Column objects;
        Column weights;
        Column repeats;
        std::vector<char> made_up;
    };

    RowFilter(const Profile& profile, const Selection& selection, const StreamChoice& streams, const Needs& needs);

    /// What the rows must have, for its conditions and for the accumulator.
    FieldSet fields() const { return fields_; }
    bool needs_objects() const { return gives_objects_ || !object_passes_.empty(); }
    /// Whether its result depends on the addresses that an approximate trace makes up.
    bool needs_made_up_addresses() const { return needs_made_up_addresses_; }

    /// Whether it treats all accesses to one line alike, from the first of these stored times to the last.
    bool takes_folded(TimeSpan times) const;

    /// The batch may be empty. It lasts as long as the rows do, and until the buffers are used again.
    Batch pick(const Rows& rows, ColumnView objects, Buffers& buffers) const;

private:
    /// Which ids of one column pass.
    struct IdFilter {
        Field field;
        std::vector<char> passes;
    };

    void add_conditions(const Selection& selection);
    void add_stream_filter(const StreamChoice& streams);
    void add_id_filter(Field field, std::vector<char> passes);
    /// False if all pass. Otherwise `kept` gets those that do.
    bool drops_rows(const Batch& batch, std::vector<std::uint32_t>& kept) const;
    void keep_only(Batch& batch, Buffers& buffers) const;
    void weigh_by_kind(Batch& batch, Column& weights) const;
    void weigh_by_ranks(Batch& batch, Column& weights) const;

    const Profile& profile_;
    FieldSet given_;
    FieldSet fields_;
    bool gives_objects_;
    Weighing weighing_;
    StandIns stand_ins_;
    bool names_near_hits_;
    bool drops_made_up_;
    bool needs_made_up_addresses_ = false;

    std::vector<IdFilter> id_filters_;
    std::vector<std::pair<Field, Range>> range_filters_;
    std::vector<char> object_passes_;
    std::optional<std::bitset<32>> levels_;
    std::vector<Range> phase_times_;
};

/// The selected time, as the session stores times.
Range stored_time_of(const Profile& profile, const Selection& selection);

} // namespace memsample
