#include "analysis/cursor.hpp"

#include "analysis/code_map.hpp"
#include "analysis/phases.hpp"
#include "model/outcome.hpp"

#include <algorithm>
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

/// Whether any of the sorted ranges holds a time from `first` to `last`.
bool touches(const std::vector<Range>& ranges, std::uint64_t first, std::uint64_t last) {
    const auto next = std::ranges::upper_bound(ranges, first, {}, &Range::end);
    return next != ranges.end() && next->begin <= last;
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

} // namespace

Measurement Batch::measurement(const Tables& tables, std::size_t row) const {
    const AccessKind kind = tables.sites[columns[Field::site][row]].kind;
    const Outcome outcome = Outcome::unpack(columns[Field::outcome][row]);
    const std::uint64_t latency = columns[Field::latency][row];
    return {kind,
            outcome,
            depth_of(outcome, latency, source),
            latency,
            period(row),
            columns[Field::weight][row],
            weighing.includes(kind)};
}

std::vector<char> objects_named(const ObjectMap& objects, const std::string& name) {
    const auto wanted_id = to_number(name);
    // Names in brackets would be character classes to a glob.
    const std::string bracketed = "[" + name + "]";
    const bool literal = name.starts_with('[') && name.ends_with(']');
    return ids_passing(objects.size(), [&](std::size_t id) {
        const std::string& candidate = objects[id].name;
        if (wanted_id || literal) {
            return wanted_id ? id == *wanted_id : candidate == name;
        }
        // A heap object also goes by its function, or its place.
        const DataObject& object = objects[id];
        if (object.source.goes_by(name)) {
            return true;
        }
        if (object.chain != 0 && (name_matches(name, candidate.substr(0, candidate.find(" ("))) ||
                                  name == fmt::format("{}:{}", base_name(object.file), object.line))) {
            return true;
        }
        return candidate == bracketed || name_matches(name, candidate) || glob_matches(name, base_name(candidate));
    });
}

Cursor::Cursor(const Profile& profile, const Selection& selection, const StreamChoice& streams, Wanted wanted,
               const Job& job)
    : profile_(profile), job_(job), wanted_(wanted), levels_(selection.levels),
      drops_made_up_(streams.drops_made_up && streams.reduction == Reduction::approximate) {
    const Tables& tables = profile.tables();
    std::uint32_t stream_bits = 0;
    std::vector<char> stream_passes(tables.streams.size());
    for (const Id id : streams.streams) {
        stream_passes.at(id) = 1;
        stream_bits |= id == 0 ? UINT32_MAX : stream_bit(id);
    }
    const auto mixes_streams = [&](const ChunkEntry& chunk) {
        return (chunk.streams & stream_bits) != 0 && (chunk.streams & ~stream_bits) != 0;
    };
    if (tables.streams.size() > 32 || std::ranges::any_of(profile.session().sample_chunks(), mixes_streams)) {
        add_filter(Field::stream, std::move(stream_passes));
    }
    add_filter(Field::thread, selected_threads(tables, selection));
    if (selection.kind) {
        add_filter(Field::site, ids_passing(tables.sites.size(),
                                            [&](std::size_t id) { return tables.sites[id].kind == *selection.kind; }));
    }
    if (!selection.function.empty()) {
        add_filter(Field::site, sites_in_function(tables, selection.function));
    }
    if (selection.lines) {
        add_filter(Field::site, ids_passing(tables.sites.size(), [&](std::size_t site) {
                       return has_frame(tables, site, [&](const Frame& frame) {
                           return frame.line >= selection.lines->first && frame.line <= selection.lines->last &&
                                  selection.lines->is_in(tables.texts[frame.file]);
                       });
                   }));
    }
    if (!selection.object.empty()) {
        object_passes_ = objects_named(profile.objects(), selection.object);
        wanted_.objects = true;
    }

    Range time;
    if (selection.time) {
        const std::uint64_t start = profile.session().start_time();
        time = {start + std::min(selection.time->begin, UINT64_MAX - start),
                start + std::min(selection.time->end, UINT64_MAX - start)};
        range_filters_.emplace_back(Field::time, time);
    }
    if (selection.address) {
        range_filters_.emplace_back(
            Field::address, Range{std::max<std::uint64_t>(selection.address->begin, 1), selection.address->end});
    }
    for (const auto& [field, range] : range_filters_) {
        wanted_.fields |= {field};
    }
    if (levels_) {
        wanted_.fields |= {Field::outcome};
    }
    batch_.weighing = streams.weighing;
    // An IBS event that was imported without data sources has no levels to leave out.
    batch_.source = streams.weighing.is_by_kind() ? streams.source : Source::other;
    if (streams.weighing.is_by_kind() && wanted_.fields.has(Field::weight)) {
        wanted_.fields |= {Field::site, Field::latency};
    }
    if (wanted_.objects) {
        wanted_.fields |= {Field::site, Field::region, Field::address, Field::anchor};
    }
    const bool makes_up_addresses = streams.reduction == Reduction::approximate && wanted_.fields.has(Field::address);
    needs_past_ = streams.source == Source::trace &&
                  (wanted_.fields.has(Field::distance) || (makes_up_addresses && selection.preview_samples == 0));
    std::ranges::copy_if(profile.session().sample_chunks(), std::back_inserter(chunks_), [&](const ChunkEntry& chunk) {
        return (chunk.streams & stream_bits) != 0 && (chunk.last_time >= time.begin || needs_past_) &&
               chunk.first_time < time.end;
    });
    if (selection.phase) {
        select_phase(*selection.phase);
    }
    reader_.emplace(profile.session(), wanted_.fields, std::move(chunks_),
                    selection.preview_samples != 0 ? selection.preview_samples : SpreadReader::all_rows, job,
                    selection.seed);
}

void Cursor::select_phase(std::uint32_t phase) {
    phase_times_ = phases_of(profile_, job_).times_of(phase);
    wanted_.fields |= {Field::time};
    std::erase_if(chunks_, [this](const ChunkEntry& chunk) {
        return !touches(phase_times_, profile_.elapsed(chunk.first_time),
                        needs_past_ ? UINT64_MAX : profile_.elapsed(chunk.last_time));
    });
}

void Cursor::add_filter(Field field, std::vector<char> passes) {
    if (std::ranges::find(passes, 0) != passes.end()) {
        wanted_.fields |= {field};
        id_filters_.push_back({field, std::move(passes)});
    }
}

void Cursor::find_objects() {
    const ObjectMap& objects = profile_.objects();
    batch_.objects.resize(batch_.size);
    for (std::size_t row = 0; row < batch_.size; ++row) {
        const std::uint64_t anchor = batch_[Field::anchor][row];
        batch_.objects[row] =
            anchor != 0
                ? objects.find_by_anchor(batch_[Field::region][row], anchor, batch_[Field::site][row])
                : objects.find(batch_[Field::region][row], batch_[Field::address][row], batch_[Field::site][row]);
    }
}

void Cursor::compare_distances(const TraceDecoder& trace) {
    if (trace.first_row() == 0) {
        true_distances_ += trace.head().true_distances;
    }
    for (const std::uint64_t distance : batch_[Field::distance]) {
        synthetic_distances_.add(Distance::unpack(distance).lines);
    }
}

void Cursor::drop_unselected() {
    if (id_filters_.empty() && range_filters_.empty() && object_passes_.empty() && !levels_ && phase_times_.empty() &&
        !drops_made_up_) {
        return;
    }
    kept_.resize(batch_.size);
    std::iota(kept_.begin(), kept_.end(), 0);
    const auto keep_if = [this](const auto& column, auto passes) {
        std::size_t count = 0;
        for (const std::uint32_t row : kept_) {
            kept_[count] = row;
            count += passes(column[row]) ? 1 : 0;
        }
        kept_.resize(count);
    };
    for (const IdFilter& filter : id_filters_) {
        keep_if(batch_[filter.field], [&](std::uint64_t id) { return filter.passes[id] != 0; });
    }
    for (const auto& filter : range_filters_) {
        keep_if(batch_[filter.first], [&](std::uint64_t value) { return filter.second.contains(value); });
    }
    if (!phase_times_.empty()) {
        keep_if(batch_[Field::time], [this](std::uint64_t time) {
            return touches(phase_times_, profile_.elapsed(time), profile_.elapsed(time));
        });
    }
    if (!object_passes_.empty()) {
        keep_if(batch_.objects, [this](std::uint64_t id) { return object_passes_[id] != 0; });
    }
    if (drops_made_up_ && !batch_.synthetic.empty()) {
        keep_if(batch_.synthetic, [](char is_made_up) { return is_made_up == 0; });
    }
    if (levels_) {
        keep_if(batch_[Field::outcome], [this](std::uint64_t outcome) { return (*levels_)[level_code(outcome)]; });
    }
    if (kept_.size() == batch_.size) {
        return;
    }
    const auto compact = [this](auto& column) {
        for (std::size_t index = 0; index < kept_.size(); ++index) {
            column[index] = column[kept_[index]];
        }
        column.resize(kept_.size());
    };
    for (std::size_t index = 0; index < field_count; ++index) {
        if (wanted_.fields.has(static_cast<Field>(index))) {
            compact(batch_.columns.values[index]);
        }
    }
    if (wanted_.objects) {
        compact(batch_.objects);
    }
    if (!batch_.synthetic.empty()) {
        compact(batch_.synthetic);
    }
    batch_.size = kept_.size();
}

void Cursor::weigh_by_kind() {
    Column& weights = batch_.columns[Field::weight];
    batch_.periods = weights;
    for (std::size_t row = 0; row < batch_.size; ++row) {
        const AccessKind kind = profile_.tables().sites[batch_[Field::site][row]].kind;
        weights[row] = batch_.weighing.weight_of(kind, weights[row], batch_[Field::latency][row]);
    }
}

const Batch* Cursor::next() {
    while ((batch_.size = reader_->next(batch_.columns)) > 0) {
        const TraceDecoder* const trace = reader_->chunk().trace();
        batch_.synthetic = reader_->chunk().synthetic();
        batch_.window = trace != nullptr ? trace->head().window : 0;
        if (trace != nullptr && !batch_.synthetic.empty() && wanted_.fields.has(Field::distance)) {
            compare_distances(*trace);
        }
        if (wanted_.objects) {
            find_objects();
        }
        drop_unselected();
        if (batch_.weighing.is_by_kind() && wanted_.fields.has(Field::weight)) {
            weigh_by_kind();
        }
        if (batch_.size > 0) {
            return &batch_;
        }
    }
    return nullptr;
}

} // namespace memsample
