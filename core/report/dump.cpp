#include "report/dump.hpp"

#include "model/outcome.hpp"
#include "profile/code_map.hpp"
#include "report/writers.hpp"
#include "scan/scan.hpp"

#include <fmt/format.h>

#include <ostream>

namespace memsample {
namespace {

struct OutputClosed : std::exception {};

/// Formats rows, and each name only once.
class CsvDump {
public:
    static constexpr std::string_view header =
        "time_ns,pid,tid,ip,address,size,kind,level,latency,cpu,weight,source,event,"
        "inferred,hit,tlb,hitm,locked,function,file,line,module,object,callers,distance,censored,in_tracer,synthetic\n";

    explicit CsvDump(const Profile& profile)
        : profile_(profile), tables_(profile.tables()), streams_(tables_.streams.size()), sites_(tables_.sites.size()),
          objects_(profile.objects().size()) {}

    void append_row(std::string& text, const Batch& batch, std::size_t row) {
        const auto value = [&](Field field) { return batch[field][row]; };
        const auto number_or_blank = [](std::uint64_t number) { return number != 0 ? std::to_string(number) : ""; };
        const Site& site = tables_.sites[value(Field::site)];
        const Outcome outcome = Outcome::unpack(value(Field::outcome));
        const bool has_address = value(Field::address) != 0;
        const bool has_level = outcome.level != Level::unknown;
        const auto flag = [](bool is_known, bool set) { return std::string_view(set ? "1" : "0", is_known ? 1 : 0); };
        fmt::format_to(
            std::back_inserter(text), "{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n",
            value(Field::time), static_cast<std::int32_t>(profile_.pid_of(value(Field::thread))),
            static_cast<std::int32_t>(tables_.threads[value(Field::thread)].tid),
            site.id != 0 ? fmt::format("{:#x}", value(Field::code_base) + site.offset) : "",
            has_address ? fmt::format("{:#x}", value(Field::address)) : "", number_or_blank(site.size),
            site.kind != AccessKind::unknown ? name_of(site.kind) : "",
            has_level ? level_name(level_code(value(Field::outcome))) : "", number_or_blank(value(Field::latency)),
            value(Field::cpu) != 0 ? std::to_string(value(Field::cpu) - 1) : "", value(Field::weight),
            stream_cells(value(Field::stream)), flag(has_address, site.inferred), flag(has_level, !outcome.missed),
            outcome.tlb != TlbResult::unknown ? name_of(outcome.tlb) : "",
            flag(has_level || outcome.hitm, outcome.hitm), flag(has_level || outcome.locked, outcome.locked),
            site_cells(value(Field::site)), object_cell(batch.objects[row]), callers_cell(value(Field::call)),
            distance_cells(value(Field::distance)), flag(true, site.in_tracer),
            flag(true, !batch.made_up.empty() && batch.made_up[row] != 0));
    }

private:
    /// A first touch in a trace has no distance.
    static std::string distance_cells(std::uint64_t packed) {
        const Distance distance = Distance::unpack(packed);
        return packed == 0 || distance.lines == Distance::infinite
                   ? ","
                   : fmt::format("{},{:d}", distance.lines, distance.is_censored);
    }

    const std::string& stream_cells(std::uint64_t id) {
        if (streams_[id].empty()) {
            streams_[id] = name_of(tables_.streams[id].source) + "," + csv_text(tables_.streams[id].event);
        }
        return streams_[id];
    }

    const std::string& site_cells(std::uint64_t id) {
        if (sites_[id].empty()) {
            const CodePlace place = place_of(tables_, id);
            sites_[id] = fmt::format("{},{},{},{}", csv_text(place.function), csv_text(place.file),
                                     place.line != 0 ? std::to_string(place.line) : "", csv_text(place.module));
        }
        return sites_[id];
    }

    const std::string& object_cell(std::uint64_t id) {
        if (objects_[id].empty()) {
            objects_[id] = csv_text(profile_.objects()[id].name);
        }
        return objects_[id];
    }

    /// Innermost first, inlined callers included. A caller always has a lower id than its callee.
    std::string callers_cell(std::uint64_t id) const {
        std::vector<std::string> names;
        for (; id != 0; id = tables_.calls[id].caller < id ? tables_.calls[id].caller : 0) {
            const Id site = tables_.calls[id].site;
            std::size_t depth = 0;
            do {
                const CodePlace place = place_of(tables_, site, depth);
                names.push_back(place.label());
                depth = place.depth + 1;
            } while (depth < tables_.frames[site].size());
        }
        return names.empty() ? "" : csv_text(join(names, ";"));
    }

    const Profile& profile_;
    const Tables& tables_;
    std::vector<std::string> streams_;
    std::vector<std::string> sites_;
    std::vector<std::string> objects_;
};

} // namespace

std::uint64_t dump_samples(std::ostream& out, const Profile& profile, const Selection& selection, DumpFormat format,
                           const Job& job) {
    const bool csv = format == DumpFormat::csv;
    const StreamChoice densest = fittest_streams(profile, selection, Purpose::addresses);
    const bool is_trace = densest.traits.is_trace;
    // Dinero's format has no way to tell streams apart, and a trace's samples would break its order.
    const StreamChoice streams = csv && !is_trace ? all_streams(profile, selection) : densest;
    const Needs needs{csv ? FieldSet::all() : FieldSet{Field::site, Field::address}, csv,
                      is_trace ? Order::thread : Order::time};
    CsvDump rows(profile);
    std::uint64_t left_out = 0;
    std::string text(csv ? CsvDump::header : "");
    const auto write = [&](const Batch& batch) {
        if (!out) {
            throw OutputClosed();
        }
        for (std::size_t row = 0; row < batch.size; ++row) {
            const AccessKind kind = profile.tables().sites[batch[Field::site][row]].kind;
            const std::uint64_t address = batch[Field::address][row];
            if (csv) {
                rows.append_row(text, batch, row);
            } else if ((address != 0 || is_trace) && kind != AccessKind::unknown) {
                std::array<char, 20> line{kind == AccessKind::store ? '1' : '0', ' '};
                char* const end = std::to_chars(&line[2], &line.back(), address, 16).ptr;
                *end = '\n';
                text.append(line.data(), end + 1);
            } else {
                ++left_out;
            }
            if (text.size() >= 64 * kib) {
                out << text;
                text.clear();
            }
        }
    };
    try {
        for_each_batch(profile, selection, streams, needs, job, write);
    } catch (const OutputClosed&) {
        // The caller sees that in the stream's state.
    }
    out << text;
    return left_out;
}

} // namespace memsample
