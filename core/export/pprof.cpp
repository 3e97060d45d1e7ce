// The numbers of fields are those of pprof's profile.proto.
#include "analysis/calls/stacks.hpp"
#include "analysis/heap/heap_survey.hpp"
#include "export/exports.hpp"

#include <libdeflate.h>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

using protozero::pbf_writer;

class PprofWriter {
public:
    PprofWriter() { text(""); }

    void add_value_type(protozero::pbf_tag_type field, std::string_view type, std::string_view unit) {
        const std::array names{text(type), text(unit)};
        pbf_writer value_type(profile_, field);
        value_type.add_int64(1, names[0]);
        value_type.add_int64(2, names[1]);
    }

    /// `frames` are an inline chain, innermost first.
    std::uint64_t location(const std::vector<CodePlace>& frames, const Module& module, std::uint64_t address) {
        std::vector<std::uint64_t> functions;
        std::ranges::transform(frames, std::back_inserter(functions),
                               [this](const CodePlace& frame) { return function(frame); });
        const std::uint64_t mapping_id = mapping(module);
        pbf_writer location(profile_, 4);
        location.add_uint64(1, ++last_location_);
        location.add_uint64(2, mapping_id);
        location.add_uint64(3, address);
        for (std::size_t index = 0; index < frames.size(); ++index) {
            pbf_writer line(location, 4);
            line.add_uint64(1, functions[index]);
            line.add_int64(2, frames[index].line);
        }
        return last_location_;
    }

    using Labels = std::vector<std::pair<std::string_view, std::string>>;

    void add_sample(const std::vector<std::uint64_t>& locations, const std::vector<std::int64_t>& values,
                    const Labels& labels) {
        std::vector<std::pair<std::int64_t, std::int64_t>> named;
        for (const auto& [key, value] : labels) {
            if (!value.empty()) {
                named.emplace_back(text(key), text(value));
            }
        }
        pbf_writer sample(profile_, 2);
        sample.add_packed_uint64(1, locations.begin(), locations.end());
        sample.add_packed_int64(2, values.begin(), values.end());
        for (const auto& [key, value] : named) {
            pbf_writer label(sample, 3);
            label.add_int64(1, key);
            label.add_int64(2, value);
        }
    }

    void add_number(protozero::pbf_tag_type field, std::uint64_t value) { profile_.add_uint64(field, value); }
    void add_text(protozero::pbf_tag_type field, std::string_view value) { profile_.add_int64(field, text(value)); }

    /// With gzip, as pprof keeps its files.
    std::string compressed() const {
        const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
            libdeflate_alloc_compressor(6), libdeflate_free_compressor);
        std::string packed(libdeflate_gzip_compress_bound(deflater.get(), bytes_.size()), '\0');
        packed.resize(
            libdeflate_gzip_compress(deflater.get(), bytes_.data(), bytes_.size(), packed.data(), packed.size()));
        return packed;
    }

private:
    /// It writes a field of the profile, so no submessage may be open.
    std::int64_t text(std::string_view value) {
        const auto [entry, is_new] = texts_.try_emplace(printable(value), texts_.size());
        if (is_new) {
            profile_.add_string(6, entry->first);
        }
        return entry->second;
    }

    std::uint64_t function(const CodePlace& place) {
        const std::array names{text(plain_name(place.label())), text(place.label()), text(place.file)};
        const auto [entry, is_new] = functions_.try_emplace(names, functions_.size() + 1);
        if (is_new) {
            pbf_writer function(profile_, 5);
            function.add_uint64(1, entry->second);
            function.add_int64(2, names[0]);
            // pprof takes a name that equals its system name for one that is still to be simplified, and cuts out what
            // looks like C++'s arguments. Nothing would be left of Python's `<module>`.
            if (names[1] != names[0]) {
                function.add_int64(3, names[1]);
            }
            function.add_int64(4, names[2]);
        }
        return entry->second;
    }

    std::uint64_t mapping(const Module& module) {
        const std::int64_t path = text(module.path);
        const auto [entry, is_new] = mappings_.try_emplace(path, mappings_.size() + 1);
        if (is_new) {
            const std::int64_t build_id = text(module.build_id);
            pbf_writer mapping(profile_, 3);
            mapping.add_uint64(1, entry->second);
            mapping.add_uint64(3, UINT64_MAX);
            mapping.add_int64(5, path);
            mapping.add_int64(6, build_id);
            // It has functions, files, lines and inlined frames, so pprof need not look for the binary.
            for (protozero::pbf_tag_type field = 7; field <= 10; ++field) {
                mapping.add_bool(field, true);
            }
        }
        return entry->second;
    }

    std::string bytes_;
    pbf_writer profile_{bytes_};
    std::unordered_map<std::string, std::int64_t> texts_;
    std::map<std::array<std::int64_t, 3>, std::uint64_t> functions_;
    std::map<std::int64_t, std::uint64_t> mappings_;
    std::uint64_t last_location_ = 0;
};

std::int64_t pprof_value(double amount) {
    return static_cast<std::int64_t>(std::clamp(std::round(amount), 0.0, 0x1p62));
}

/// The name and the unit of the samples' weight.
std::pair<std::string, std::string> amount_type(const StreamChoice& streams) {
    switch (streams.unit) {
    case Unit::time:
        return {"cpu", "nanoseconds"};
    case Unit::cycles:
        return {"wait", "cycles"};
    default:
        return {name_of(streams.unit), "count"};
    }
}

/// Each sample has `value_count` values, of which the heap's are the third to the sixth.
void add_heap(PprofWriter& writer, const Profile& profile, const HeapSurvey& survey, std::size_t value_count) {
    std::vector<std::uint64_t> location_of(profile.chains().size());
    for (const auto& [innermost, use] : survey.history.chains) {
        std::vector<std::uint64_t> locations;
        for (Id chain = innermost; chain != 0 || locations.empty(); chain = profile.chains().caller(chain)) {
            const CodePlace& place = profile.chains().place(chain);
            location_of[chain] = location_of[chain] != 0
                                     ? location_of[chain]
                                     : writer.location({place}, {.path = std::string(place.module)}, 0);
            locations.push_back(location_of[chain]);
        }
        const auto at_peak = survey.curve.at_peak.find(innermost);
        std::vector<std::int64_t> values{0,
                                         0,
                                         pprof_value(use.level.blocks),
                                         pprof_value(use.level.allocated.total()),
                                         pprof_value(use.level.at_exit.total()),
                                         pprof_value(at_peak != survey.curve.at_peak.end() ? at_peak->second : 0)};
        values.resize(value_count);
        writer.add_sample(locations, values, {});
    }
}

} // namespace

void write_pprof(std::ostream& out, const Profile& profile, const Selection& selection, const Job& job) {
    enum ProfileField : std::uint8_t {
        sample_type = 1,
        time_nanos = 9,
        duration_nanos,
        comment = 13,
        default_sample_type
    };
    const Tables& tables = profile.tables();
    const StreamChoice streams = fittest_streams(profile, selection);
    const bool has_heap = tables.heap.mode != HeapMode::off;
    const bool is_by_kind = streams.weighing.is_by_kind();
    const auto [amount, unit] = amount_type(streams);
    PprofWriter writer;
    writer.add_value_type(sample_type, "samples", "count");
    writer.add_value_type(sample_type, amount, unit);
    if (has_heap) {
        writer.add_value_type(sample_type, "alloc_objects", "count");
        for (const char* const type : {"alloc_space", "inuse_space", "peak_space"}) {
            writer.add_value_type(sample_type, type, "bytes");
        }
    }
    if (is_by_kind) {
        writer.add_value_type(sample_type, "loads", "count");
        writer.add_value_type(sample_type, "stores", "count");
    }
    writer.add_text(default_sample_type, amount);
    writer.add_number(time_nanos, tables.run.wall_time);
    writer.add_number(duration_nanos, profile.duration());
    writer.add_text(comment, fmt::format("memsample, source {}: {}", name_of(streams.source), tables.run.subject()));

    std::map<Id, std::uint64_t> location_of;
    constexpr double for_the_stacks = 0.9;
    std::vector<StackTally> stacks = tally_stacks(profile, selection, streams, job.part(0, for_the_stacks));
    // pprof takes the first mapping for the program's.
    std::ranges::stable_sort(stacks, std::greater(), &StackTally::weight);
    for (const StackTally& stack : stacks) {
        std::vector<std::uint64_t> locations;
        for (const Id site : sites_of_stack(tables, stack)) {
            std::uint64_t& id = location_of[site];
            id = id != 0 ? id
                         : writer.location(frames_of_site(tables, site), tables.modules[tables.sites[site].module],
                                           tables.sites[site].offset);
            locations.push_back(id);
        }
        std::vector values{static_cast<std::int64_t>(stack.samples), static_cast<std::int64_t>(stack.weight)};
        values.resize(has_heap ? 6 : 2);
        const AccessKind kind = tables.sites[stack.site].kind;
        if (is_by_kind) {
            values.push_back(static_cast<std::int64_t>(kind == AccessKind::load ? stack.periods : 0));
            values.push_back(static_cast<std::int64_t>(kind == AccessKind::store ? stack.periods : 0));
        }
        const Process& process = tables.processes[stack.process];
        writer.add_sample(locations, values,
                          {{"object", profile.objects()[stack.object].name},
                           {"kind", kind != AccessKind::unknown ? name_of(kind) : ""},
                           {"command", process.command},
                           {"rank", process.rank_plus_one != 0 ? std::to_string(process.rank_plus_one - 1) : ""}});
    }
    if (has_heap) {
        add_heap(writer, profile, HeapSurvey(profile, selection, job.part(for_the_stacks, 1)), is_by_kind ? 8 : 6);
    }
    out << writer.compressed();
}

} // namespace memsample
