#include "analysis/layout/line_uses.hpp"

#include <bitset>

namespace memsample {
namespace {

/// Tells quickly which rows may be of a contest.
class ContestIndex {
public:
    explicit ContestIndex(const Contests& contests) : contests_(contests) {
        for (Id index = 0; const auto& [key, contest] : contests) {
            indices_[key] = index++;
            may_be_listed_[filter_bit(key[1])] = true;
            addresses_.push_back(key[1]);
            starts_and_ends_.insert(starts_and_ends_.end(), {contest.time.begin, contest.time.end});
        }
        std::ranges::sort(addresses_);
        std::ranges::sort(starts_and_ends_);
    }

    bool may_have(std::uint64_t address) const { return may_be_listed_[filter_bit(address)] && address != 0; }

    std::optional<Id> find(Id process, std::uint64_t address, std::uint64_t time) const {
        const auto line = indices_.find({process, address / line_bytes * line_bytes});
        if (line == indices_.end() || !contests_[line->second].second.time.contains(time)) {
            return std::nullopt;
        }
        return line->second;
    }

    bool has_line_in(Range addresses) const {
        const auto line = std::ranges::lower_bound(addresses_, addresses.begin / line_bytes * line_bytes);
        return line != addresses_.end() && *line < addresses.end;
    }

    bool starts_or_ends_in(TimeSpan times) const {
        const auto next = std::ranges::upper_bound(starts_and_ends_, times.first);
        return next != starts_and_ends_.end() && *next <= times.last;
    }

private:
    static constexpr std::size_t filter_bits = 1 << 17;
    static std::size_t filter_bit(std::uint64_t address) { return address / line_bytes % filter_bits; }

    const Contests& contests_;
    std::bitset<filter_bits> may_be_listed_; ///< It spares most rows the hash table.
    FlatMap<LineKey, Id> indices_;
    std::vector<std::uint64_t> addresses_;
    std::vector<std::uint64_t> starts_and_ends_;
};

class UseCounter {
public:
    UseCounter(const Tables& tables, const ContestIndex& contests, StreamTraits traits)
        : tables_(tables), contests_(contests), traits_(traits) {}

    Needs needs() const {
        Needs needs{{Field::thread, Field::time, Field::weight}, true};
        needs.fields |= traits_.may_have_levels ? FieldSet{Field::latency, Field::outcome} : FieldSet{};
        needs.tells_bytes_apart = [&contests = contests_](Id /*region*/, const ObjectMap::Spot& spot) {
            return contests.has_line_in(spot.addresses);
        };
        return needs;
    }
    bool takes_folded(TimeSpan times) const { return !traits_.may_have_levels && !contests_.starts_or_ends_in(times); }

    void add(const Batch& batch) {
        const ColumnView addresses = batch[Field::address];
        for (std::size_t row = 0; row < addresses.size(); ++row) {
            if (contests_.may_have(addresses[row])) {
                add_if_contested(batch, row);
            }
        }
    }

    void merge(const UseCounter& other) { cells_.merge(other.cells_); }

    /// The lines are by their contests' indices.
    void add_to(std::vector<SharedLine>& lines) const {
        cells_.for_each([&](const auto& key, const Cell& cell) {
            const auto [line, thread, site, offset] = key;
            // Samples often show an update only by its load. A trace has the store too.
            const bool is_write =
                traits_.is_trace ? tables_.sites[site].kind == AccessKind::store : writes(tables_, site);
            LineUse use{thread, site, offset, is_write, cell.region, cell.object};
            use.tally = cell.rows.tally(tables_.sites[site]);
            use.tally += cell.measured;
            lines[line].uses.push_back(use);
        });
    }

private:
    struct Cell {
        SiteSums rows;
        Id region = 0; ///< With `object`, it is that of the first row.
        Id object = 0;
        Tally measured;

        void operator+=(const Cell& other) {
            if (rows.samples == 0) {
                region = other.region;
                object = other.object;
            }
            rows += other.rows;
            measured += other.measured;
        }
    };

    void add_if_contested(const Batch& batch, std::size_t row) {
        const auto id = [&](Field field) { return static_cast<Id>(batch[field][row]); };
        const std::uint64_t address = batch[Field::address][row];
        const std::optional<Id> line =
            contests_.find(tables_.threads[id(Field::thread)].process, address, batch[Field::time][row]);
        if (!line) {
            return;
        }
        Cell& cell = cells_[{*line, id(Field::thread), id(Field::site), static_cast<Id>(address % line_bytes)}];
        if (cell.rows.samples == 0) {
            cell.region = id(Field::region);
            cell.object = static_cast<Id>(batch.objects[row]);
        }
        cell.rows.add(address, 0, batch[Field::weight][row], batch.repeats[row]);
        if (traits_.may_have_levels) {
            cell.measured.add_measurement(batch.measurement(tables_, row));
        }
    }

    const Tables& tables_;
    const ContestIndex& contests_;
    StreamTraits traits_;
    CellMap<4, Cell> cells_; ///< by the contest's index, the thread, the site and the offset in the line
};

} // namespace

std::vector<SharedLine> find_line_uses(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                       const Contests& contests, const Job& job) {
    std::vector<SharedLine> lines;
    for (const auto& [key, contest] : contests) {
        lines.push_back({static_cast<Id>(key[0]), key[1], contest.handovers, contest.turns});
    }
    const ContestIndex index(contests);
    scan_for(profile, selection, streams, UseCounter(profile.tables(), index, streams.traits), job).add_to(lines);
    return lines;
}

} // namespace memsample
