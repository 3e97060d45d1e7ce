#pragma once

#include "analysis/distance_counter.hpp"
#include "analysis/selection.hpp"

namespace memsample {

/// Selected samples, column by column. Only the fields that were asked for are valid.
struct Batch {
    std::size_t size = 0;
    SampleColumns columns;
    Column objects; ///< ids in the profile's ObjectMap

    const Column& operator[](Field field) const { return columns[field]; }
};

struct Wanted {
    FieldSet fields;
    bool objects = false;
};

/// For each object, whether it has this name, glob or id.
std::vector<char> objects_named(const ObjectMap& objects, const std::string& name);

/// The only way in which views read samples. It skips the chunks that the selection can't touch,
/// and decodes only the columns that are needed. A trace stores no distances: asking for them reads it from its start.
class Cursor {
public:
    Cursor(const Profile& profile, const Selection& selection, const StreamChoice& streams, Wanted wanted,
           const Job& job);

    /// The next batch, which lasts until the next call; null at the end. Each stream is in time order,
    /// but bursts and traces are so only within each thread.
    const Batch* next();

    std::size_t chunk_count() const { return chunks_.size(); }
    /// Whether it leaves out chunks that the selection touches.
    bool is_preview() const { return is_preview_; }

private:
    /// Which ids of one column pass.
    struct IdFilter {
        Field field;
        std::vector<char> passes;
    };

    void add_filter(Field field, std::vector<char> passes);
    void find_objects();
    void find_distances();
    void select_phase(std::uint32_t phase);
    void thin_chunks(std::uint64_t samples);
    void drop_unselected();

    const Profile& profile_;
    const Job& job_;
    Wanted wanted_;
    std::vector<IdFilter> id_filters_;
    std::vector<std::pair<Field, Range>> range_filters_;
    std::vector<char> object_passes_;
    std::optional<std::bitset<32>> levels_;
    std::vector<ChunkEntry> chunks_;
    std::vector<Range> phase_times_; ///< in order; empty unless a phase is selected
    bool is_preview_ = false;
    bool counts_distances_ = false;
    std::map<std::uint64_t, DistanceCounter> distances_; ///< by thread
    std::size_t next_chunk_ = 0;
    Batch batch_;
    std::vector<std::uint32_t> kept_;
};

} // namespace memsample
