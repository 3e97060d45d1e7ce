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

/// Whether a line has so many stores, and so many accesses by others than its busiest thread.
bool is_fought_over(const SharedLine& line, std::uint64_t fewest_accesses) {
    std::uint64_t stores = 0;
    std::map<Id, std::uint64_t> by_thread;
    std::uint64_t of_busiest = 0;
    for (const LineUse& use : line.uses) {
        stores += use.writes ? use.tally.samples : 0;
        of_busiest = std::max(of_busiest, by_thread[use.thread] += use.tally.samples);
    }
    return stores >= fewest_accesses && line.tally.samples - of_busiest >= fewest_accesses;
}

/// A trace sees every access, also the few by which threads start, end or pass on work. Those cost nothing. The fewer
/// turns there were, the more it takes.
void sort_in_traced_line(Sharing& sharing, SharedLine line) {
    constexpr std::uint64_t with_many_turns = 32;
    constexpr std::uint64_t with_few_turns = 1000;
    if (line.turns >= fewest_handovers) {
        if (is_fought_over(line, with_many_turns)) {
            sharing.lines.push_back(std::move(line));
        }
    } else if (!line.is_true && is_fought_over(line, with_few_turns)) {
        // With two turns, a thread came back, so the two were at work on it at the same time.
        (line.turns > 1 ? sharing.lines : sharing.written_in_turn).push_back(std::move(line));
    }
}

struct TotalCounter {
    const Tables& tables;
    bool is_by_kind = false;
    Tally total;

    Needs needs() const {
        Needs needs{{Field::address, Field::weight}};
        needs.fields |= is_by_kind ? FieldSet{Field::site, Field::latency, Field::outcome} : FieldSet{};
        return needs;
    }

    void add(const Batch& batch) {
        // A local sum can stay in registers.
        SiteSums sum;
        for (std::size_t row = 0; row < batch.size; ++row) {
            sum.add(batch[Field::address][row], 0, batch[Field::weight][row]);
        }
        total += sum.tally(Site());
        for (std::size_t row = 0; row < batch.size && is_by_kind; ++row) {
            total.add_measurement(batch.measurement(tables, row));
        }
    }

    void merge(const TotalCounter& other) { total += other.total; }
};

void add_types(Sharing& sharing, const Profile& profile, const Job& job) {
    if (sharing.lines.empty()) {
        return;
    }
    const SampleTyper typer(profile, sharing.streams, job);
    for (SharedLine& line : sharing.lines) {
        for (LineUse& use : line.uses) {
            const std::uint64_t address = line.address + use.offset;
            use.typed = typer.rule_for(use.site, use.region, use.object, address).at(address);
        }
    }
}

void add_lines(Sharing& sharing, Contests contests, const Profile& profile, const Selection& selection,
               const Job& job) {
    constexpr std::size_t most_listed = 1000;
    std::ranges::sort(contests, {}, [](const auto& entry) { return std::pair(~entry.second.handovers, entry.first); });
    sharing.more_lines = contests.size() - std::min(contests.size(), most_listed);
    contests.resize(contests.size() - sharing.more_lines);
    if (contests.empty()) {
        return;
    }
    for (SharedLine& line : find_line_uses(profile, selection, sharing.streams, contests, job)) {
        std::ranges::sort(line.uses, {},
                          [](const LineUse& use) { return std::tuple(use.thread, use.site, use.offset); });
        for (const LineUse& use : line.uses) {
            line.tally += use.tally;
        }
        std::ranges::stable_sort(line.uses, std::greater(),
                                 [](const LineUse& use) { return std::pair(use.tally.weight, use.tally.samples); });
        line.is_true = shares_bytes(profile.tables(), line);
        if (sharing.streams.traits.is_trace) {
            sort_in_traced_line(sharing, std::move(line));
        } else if (!line.uses.empty()) {
            sharing.lines.push_back(std::move(line));
        }
    }
    add_types(sharing, profile, job.quiet());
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
