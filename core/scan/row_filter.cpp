#include "scan/row_filter.hpp"

#include "profile/code_map.hpp"
#include "scan/object_finder.hpp"

#include <map>
#include <numeric>

namespace memsample {
namespace {

template <class Test> std::vector<char> ids_passing(std::size_t count, Test test) {
    std::vector<char> passes(count);
    for (std::size_t id = 0; id < count; ++id) {
        passes[id] = test(id) ? 1 : 0;
    }
    return passes;
}

template <class Test> bool has_frame(const Tables& tables, std::size_t site, Test test) {
    return std::ranges::any_of(sites_up_to_charge(tables, static_cast<Id>(site)),
                               [&](Id one) { return std::ranges::any_of(tables.frames[one], test); });
}

std::vector<char> sites_in_function(const Tables& tables, const std::string& glob) {
    std::map<Id, bool> verdicts;
    return ids_passing(tables.sites.size(), [&](std::size_t site) {
        const CodePlace place = place_of(tables, site);
        if (place.function.empty() && name_matches(glob, place.label())) {
            return true;
        }
        return has_frame(tables, site, [&](const Frame& frame) {
            const auto [verdict, added] = verdicts.try_emplace(frame.function);
            if (added) {
                verdict->second = name_matches(glob, tables.texts[frame.function]);
            }
            return verdict->second;
        });
    });
}

std::vector<char> sites_in_lines(const Tables& tables, const LineRange& lines) {
    return ids_passing(tables.sites.size(), [&](std::size_t site) {
        return has_frame(tables, site, [&](const Frame& frame) {
            return frame.line >= lines.first && frame.line <= lines.last && lines.is_in(tables.texts[frame.file]);
        });
    });
}

/// The rows of a batch that have passed every test so far.
class KeptRows {
public:
    explicit KeptRows(std::vector<std::uint32_t>& rows) : rows_(rows) {}

    bool was_tested() const { return was_tested_; }

    template <class Value, class Test> void keep_if(std::span<const Value> column, Test passes) {
        if (!std::exchange(was_tested_, true)) {
            rows_.resize(column.size());
            std::iota(rows_.begin(), rows_.end(), 0);
        }
        std::size_t count = 0;
        for (const std::uint32_t row : rows_) {
            rows_[count] = row;
            count += passes(column[row]) ? 1 : 0;
        }
        rows_.resize(count);
    }

private:
    std::vector<std::uint32_t>& rows_;
    bool was_tested_ = false;
};

template <class Value>
std::span<const Value> gather_rows(std::span<const Value> column, const std::vector<std::uint32_t>& rows,
                                   std::vector<Value>& buffer) {
    buffer.resize(std::max(buffer.size(), rows.size()));
    std::ranges::transform(rows, buffer.begin(), [column](std::uint32_t row) { return column[row]; });
    return std::span(buffer).first(rows.size());
}

} // namespace

Range stored_time_of(const Profile& profile, const Selection& selection) {
    if (!selection.time) {
        return {};
    }
    const std::uint64_t start = profile.session().start_time();
    return {start + std::min(selection.time->begin, UINT64_MAX - start),
            start + std::min(selection.time->end, UINT64_MAX - start)};
}

RowFilter::RowFilter(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                     const Needs& needs)
    : profile_(profile), given_(needs.fields), gives_objects_(needs.objects), weighing_(streams.weighing),
      stand_ins_(profile.tables(), selection),
      // An IBS event that was imported without data sources has no levels to leave out.
      names_near_hits_(streams.weighing.is_by_kind() && streams.traits.samples_any_instruction),
      drops_made_up_(streams.drops_made_up) {
    if (weighing_.is_by_kind() && given_.has(Field::weight)) {
        given_ |= {Field::site, Field::latency};
    }
    if (gives_objects_) {
        given_ |= ObjectFinder::fields;
    }
    fields_ = given_;
    add_stream_filter(streams);
    if (!needs.unselected_rows) {
        add_conditions(selection);
    }
    const bool gives_addresses = needs.made_up_addresses && (given_.has(Field::address) || given_.has(Field::region));
    needs_made_up_addresses_ = !drops_made_up_ && (gives_addresses || selection.address || !selection.object.empty());
}

void RowFilter::add_stream_filter(const StreamChoice& streams) {
    const std::uint32_t bits = streams.stream_bits();
    const auto has_others_too = [bits](const ChunkEntry& chunk) {
        return (chunk.streams & bits) != 0 && (chunk.streams & ~bits) != 0;
    };
    const std::size_t count = profile_.tables().streams.size();
    // A chunk's summary can't tell more streams apart than it has bits.
    if (count > 8 * sizeof bits || std::ranges::any_of(profile_.session().sample_chunks(), has_others_too)) {
        add_id_filter(Field::stream,
                      ids_passing(count, [&](std::size_t id) { return std::ranges::count(streams.streams, id) > 0; }));
    }
}

void RowFilter::add_conditions(const Selection& selection) {
    const Tables& tables = profile_.tables();
    add_id_filter(Field::thread, selected_threads(tables, selection));
    if (selection.kind) {
        add_id_filter(Field::site, ids_passing(tables.sites.size(), [&](std::size_t id) {
                          return tables.sites[id].kind == *selection.kind;
                      }));
    }
    if (!selection.function.empty()) {
        add_id_filter(Field::site, sites_in_function(tables, selection.function));
    }
    if (selection.lines) {
        add_id_filter(Field::site, sites_in_lines(tables, *selection.lines));
    }
    if (!selection.object.empty()) {
        object_passes_ = objects_named(profile_, selection.object);
        fields_ |= ObjectFinder::fields;
    }
    if (selection.time) {
        range_filters_.emplace_back(Field::time, stored_time_of(profile_, selection));
        fields_ |= {Field::time};
    }
    if (selection.address) {
        // Address 0 stands for none.
        range_filters_.emplace_back(
            Field::address, Range{std::max<std::uint64_t>(selection.address->begin, 1), selection.address->end});
        fields_ |= {Field::address};
    }
    if (selection.levels) {
        levels_ = selection.levels;
        fields_ |= {Field::outcome};
    }
    if (selection.phase) {
        phase_times_ = selection.phase_times;
        fields_ |= {Field::time};
    }
}

void RowFilter::add_id_filter(Field field, std::vector<char> passes) {
    if (std::ranges::find(passes, 0) != passes.end()) {
        fields_ |= {field};
        id_filters_.push_back({field, std::move(passes)});
    }
}

bool RowFilter::takes_folded(TimeSpan times) const {
    const auto cuts = [](Range range, std::uint64_t first, std::uint64_t last) {
        return (first < range.begin && range.begin <= last) || (first < range.end && range.end <= last);
    };
    const auto cuts_filter = [&](const auto& filter) {
        return filter.first != Field::time || cuts(filter.second, times.first, times.last);
    };
    const auto cuts_phase = [&](Range phase) {
        return cuts(phase, profile_.elapsed(times.first), profile_.elapsed(times.last));
    };
    return std::ranges::none_of(range_filters_, cuts_filter) && std::ranges::none_of(phase_times_, cuts_phase);
}

Batch RowFilter::pick(const Rows& rows, ColumnView objects, Buffers& buffers) const {
    Batch batch{rows, objects};
    if (drops_rows(batch, buffers.kept)) {
        keep_only(batch, buffers);
    }
    if (stand_ins_.has_shared_windows() && batch.trace != nullptr && given_.has(Field::weight)) {
        weigh_by_ranks(batch, buffers.weights);
    }
    batch.periods = batch[Field::weight];
    batch.weighing = weighing_;
    batch.names_near_hits = names_near_hits_;
    if (weighing_.is_by_kind() && given_.has(Field::weight)) {
        weigh_by_kind(batch, buffers.weights);
    }
    return batch;
}

bool RowFilter::drops_rows(const Batch& batch, std::vector<std::uint32_t>& kept) const {
    KeptRows rows(kept);
    for (const IdFilter& filter : id_filters_) {
        const auto passes = [ids = filter.passes.data()](std::uint64_t id) { return ids[id] != 0; };
        // All the rows of a trace's chunk have the same stream and thread.
        const bool is_constant = batch.trace != nullptr && filter.field != Field::site;
        if (!is_constant || !passes(batch[filter.field].front())) {
            rows.keep_if(batch[filter.field], passes);
        }
    }
    for (const auto& filter : range_filters_) {
        rows.keep_if(batch[filter.first],
                     [range = filter.second](std::uint64_t value) { return range.contains(value); });
    }
    if (!phase_times_.empty()) {
        rows.keep_if(batch[Field::time], [this](std::uint64_t time) {
            return any_touches(phase_times_, profile_.elapsed(time), profile_.elapsed(time));
        });
    }
    if (!object_passes_.empty()) {
        rows.keep_if(batch.objects, [ids = object_passes_.data()](std::uint64_t id) { return ids[id] != 0; });
    }
    if (drops_made_up_ && !batch.made_up.empty()) {
        rows.keep_if(batch.made_up, [](char is_made_up) { return is_made_up == 0; });
    }
    if (levels_) {
        rows.keep_if(batch[Field::outcome],
                     [levels = *levels_](std::uint64_t outcome) { return levels[level_code(outcome)]; });
    }
    return rows.was_tested() && kept.size() < batch.size;
}

void RowFilter::keep_only(Batch& batch, Buffers& buffers) const {
    batch.size = buffers.kept.size();
    given_.for_each(
        [&](Field field) { batch.columns[field] = gather_rows(batch[field], buffers.kept, buffers.columns[field]); });
    batch.repeats = gather_rows(batch.repeats, buffers.kept, buffers.repeats);
    if (gives_objects_) {
        batch.objects = gather_rows(batch.objects, buffers.kept, buffers.objects);
    }
    if (!batch.made_up.empty()) {
        batch.made_up = gather_rows(batch.made_up, buffers.kept, buffers.made_up);
    }
}

void RowFilter::weigh_by_ranks(Batch& batch, Column& weights) const {
    const std::uint64_t ranks = stand_ins_.ranks_of(batch.trace->window);
    weights.resize(batch.size);
    std::ranges::transform(batch[Field::weight].first(batch.size), weights.begin(),
                           [ranks](std::uint64_t weight) { return weight * ranks; });
    batch.columns[Field::weight] = weights;
}

void RowFilter::weigh_by_kind(Batch& batch, Column& weights) const {
    weights.resize(batch.size);
    for (std::size_t row = 0; row < batch.size; ++row) {
        const AccessKind kind = profile_.tables().sites[batch[Field::site][row]].kind;
        weights[row] = weighing_.weight_of(kind, batch.periods[row], batch[Field::latency][row]);
    }
    batch.columns[Field::weight] = weights;
}

} // namespace memsample
