#include "analysis/layout/sharing.hpp"

#include "analysis/layout/traced_handovers.hpp"
#include "profile/type_layout.hpp"

#include <bitset>
#include <map>

namespace memsample {
namespace {

/// Whether a good part of its samples are on written bytes that two threads both use much. They count alike, as the
/// stores that decide this may have no weight.
bool shares_bytes(const Tables& tables, const SharedLine& line) {
    constexpr double least_second_share = 0.05;
    constexpr double good_part = 0.25;
    std::array<std::map<Id, double>, line_bytes> by_thread;
    std::bitset<line_bytes> is_written;
    for (const LineUse& use : line.uses) {
        const std::uint64_t end =
            std::min<std::uint64_t>(use.offset + std::max<std::uint64_t>(tables.sites[use.site].size, 1), line_bytes);
        for (std::uint64_t byte = use.offset; byte < end; ++byte) {
            by_thread.at(byte)[use.thread] += static_cast<double>(use.tally.samples);
            is_written[byte] = is_written[byte] || use.writes;
        }
    }
    double shared = 0;
    for (const LineUse& use : line.uses) {
        double all = 0;
        double most = 0;
        for (const auto& [thread, weight] : by_thread.at(use.offset)) {
            all += weight;
            most = std::max(most, weight);
        }
        shared += (is_written[use.offset] || is_written.none()) && all - most >= least_second_share * all
                      ? static_cast<double>(use.tally.samples)
                      : 0;
    }
    return shared >= good_part * static_cast<double>(line.tally.samples);
}

/// A trace sees every access, also the few by which threads start, end or pass on work. Those cost nothing.
bool is_fought_over(const SharedLine& line) {
    constexpr std::uint64_t fewest_accesses = 32;
    std::uint64_t stores = 0;
    std::map<Id, std::uint64_t> by_thread;
    std::uint64_t of_busiest = 0;
    for (const LineUse& use : line.uses) {
        stores += use.writes ? use.tally.samples : 0;
        of_busiest = std::max(of_busiest, by_thread[use.thread] += use.tally.samples);
    }
    return stores >= fewest_accesses && line.tally.samples - of_busiest >= fewest_accesses;
}

struct TotalCounter {
    const Tables& tables;
    bool is_by_kind = false;
    Tally total;

    Needs needs() const {
        Needs needs{{Field::site, Field::address, Field::weight}};
        needs.fields |= is_by_kind ? FieldSet{Field::latency, Field::outcome} : FieldSet{};
        return needs;
    }

    void add(const Batch& batch) {
        // A local sum can stay in registers.
        Tally sum;
        for (std::size_t row = 0; row < batch.size; ++row) {
            sum.add(tables.sites[batch[Field::site][row]], batch[Field::address][row], 0, batch[Field::weight][row]);
        }
        total += sum;
        for (std::size_t row = 0; row < batch.size && is_by_kind; ++row) {
            total.add_measurement(batch.measurement(tables, row));
        }
    }

    void merge(const TotalCounter& other) { total += other.total; }
};

/// Finds who uses which bytes of some lines, while those are contested.
class UseCounter {
public:
    UseCounter(const SampleTyper& typer, const Contests& contests, bool has_levels)
        : typer_(typer), contests_(contests), has_levels_(has_levels) {
        for (Id index = 0; const auto& [key, contest] : contests) {
            indices_[key] = index++;
            may_be_listed_[filter_bit(key[1])] = true;
        }
    }

    Needs needs() const {
        Needs needs{{Field::thread, Field::time, Field::weight}, true};
        needs.fields |= has_levels_ ? FieldSet{Field::latency, Field::outcome} : FieldSet{};
        return needs;
    }

    void add(const Batch& batch) {
        const ColumnView addresses = batch[Field::address];
        for (std::size_t row = 0; row < addresses.size(); ++row) {
            if (may_be_listed_[filter_bit(addresses[row])] && addresses[row] != 0) {
                add_if_contested(batch, row);
            }
        }
    }

    void merge(const UseCounter& other) { cells_.merge(other.cells_); }

    /// In the order of the contests.
    std::vector<SharedLine> lines() const {
        std::vector<SharedLine> lines;
        for (const auto& [key, contest] : contests_) {
            lines.push_back({static_cast<Id>(key[0]), key[1], contest.handovers});
        }
        const Tables& tables = typer_.tables();
        cells_.for_each([&](const auto& key, const Cell& cell) {
            const auto [line, thread, site, offset] = key;
            LineUse use{thread,
                        site,
                        offset,
                        writes(tables, site),
                        cell.object,
                        cell.typed,
                        cell.rows.tally(tables.sites[site])};
            use.tally += cell.measured;
            lines[line].uses.push_back(use);
        });
        return lines;
    }

private:
    struct Cell {
        SiteSums rows;
        Id object = 0; ///< With `typed`, it is that of the first row.
        TypedAccess typed;
        Tally measured;

        void operator+=(const Cell& other) {
            if (rows.samples == 0) {
                object = other.object;
                typed = other.typed;
            }
            rows += other.rows;
            measured += other.measured;
        }
    };

    static constexpr std::size_t filter_bits = 1 << 17;
    static std::size_t filter_bit(std::uint64_t address) { return address / line_bytes % filter_bits; }

    void add_if_contested(const Batch& batch, std::size_t row) {
        const std::uint64_t address = batch[Field::address][row];
        const auto thread = static_cast<Id>(batch[Field::thread][row]);
        const auto line = indices_.find({typer_.tables().threads[thread].process, address / line_bytes * line_bytes});
        if (line == indices_.end() || !contests_[line->second].second.time.contains(batch[Field::time][row])) {
            return;
        }
        Cell& cell = cells_[{line->second, thread, static_cast<Id>(batch[Field::site][row]),
                             static_cast<Id>(address % line_bytes)}];
        if (cell.rows.samples == 0) {
            cell.object = static_cast<Id>(batch.objects[row]);
            cell.typed = typer_.type_of(batch, row);
        }
        cell.rows.add(address, 0, batch[Field::weight][row]);
        if (has_levels_) {
            cell.measured.add_measurement(batch.measurement(typer_.tables(), row));
        }
    }

    const SampleTyper& typer_;
    const Contests& contests_;
    bool has_levels_;
    std::bitset<filter_bits> may_be_listed_; ///< It spares most rows the hash table.
    FlatMap<LineKey, Id> indices_;
    CellMap<4, Cell> cells_; ///< by the contest's index, the thread, the site and the offset in the line
};

void add_lines(Sharing& sharing, Contests contests, const Profile& profile, const Selection& selection,
               const Job& job) {
    constexpr std::size_t most_listed = 1000;
    std::ranges::sort(contests, {}, [](const auto& entry) { return std::pair(~entry.second.handovers, entry.first); });
    sharing.more_lines = contests.size() - std::min(contests.size(), most_listed);
    contests.resize(contests.size() - sharing.more_lines);
    if (contests.empty()) {
        return;
    }
    const SampleTyper typer(profile, sharing.streams, job.quiet());
    const UseCounter blank(typer, contests, sharing.streams.traits.may_have_levels);
    for (SharedLine& line : scan_for(profile, selection, sharing.streams, blank, job).lines()) {
        std::ranges::sort(line.uses, {},
                          [](const LineUse& use) { return std::tuple(use.thread, use.site, use.offset); });
        for (const LineUse& use : line.uses) {
            line.tally += use.tally;
        }
        std::ranges::stable_sort(line.uses, std::greater(),
                                 [](const LineUse& use) { return std::pair(use.tally.weight, use.tally.samples); });
        line.is_true = shares_bytes(profile.tables(), line);
        if (sharing.streams.traits.is_trace ? is_fought_over(line) : !line.uses.empty()) {
            sharing.lines.push_back(std::move(line));
        }
    }
    std::ranges::sort(sharing.lines, {}, [](const SharedLine& line) {
        return std::tuple(-line.tally.weight, -line.tally.store_amount.sum, line.process, line.address);
    });
}

Planned<Contests> plan_contests(Scan& scan, const Selection& selection, const StreamChoice& streams) {
    const Tables& tables = scan.profile().tables();
    const bool has_threads = std::ranges::count(threads_with_company(tables), 1) > 0;
    // The hardware also sees lines pass between processes.
    if (!has_threads && !(streams.traits.may_have_levels && tables.threads.size() > 2)) {
        return [] { return Contests(); };
    }
    if (streams.traits.is_trace) {
        return [&handovers = scan.add(selection, streams, TracedHandovers(tables))] { return handovers.contests(); };
    }
    return [&handovers = scan.add(selection, streams, SampledHandovers(tables, streams.traits.may_have_levels))] {
        return handovers.contests();
    };
}

} // namespace

Planned<Sharing> plan_sharing(Scan& scan, const Selection& selection, const StreamChoice& streams, const Job& job) {
    const Profile& profile = scan.profile();
    StreamChoice true_rows = streams;
    true_rows.drops_made_up = true;
    const TotalCounter& counter =
        scan.add(selection, true_rows, TotalCounter{profile.tables(), streams.weighing.is_by_kind()});
    return [&profile, &counter, selection, true_rows, job, contests = plan_contests(scan, selection, true_rows)] {
        Sharing sharing{.streams = true_rows, .total = counter.total};
        add_lines(sharing, contests(), profile, selection, job);
        return sharing;
    };
}

StreamChoice streams_for_sharing(const Profile& profile, const Selection& selection) {
    const StreamChoice streams = fittest_streams(profile, selection);
    // Each thread's windows have times of their own.
    return streams.traits.is_windowed ? fittest_streams(profile, selection, Purpose::waits) : streams;
}

std::string field_name(const Profile& profile, const LineUse& use) {
    const Tables& tables = profile.tables();
    std::string path;
    field_at(tables, use.typed.type, use.typed.offset, &path);
    if (!path.empty()) {
        return tables.texts[tables.types[use.typed.type].name] + "." + path;
    }
    const DataObject& object = profile.objects()[use.object];
    return object.kind == ObjectKind::global ? object.name : "";
}

} // namespace memsample
