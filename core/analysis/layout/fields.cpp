#include "analysis/layout/fields.hpp"

#include "stats/object_votes.hpp"

#include <algorithm>

namespace memsample {
namespace {

Id commonest(const std::map<Id, double>& weights) {
    return weights.empty()
               ? 0
               : std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; })->first;
}

class FieldCounter {
public:
    FieldCounter(const SampleTyper& typer, bool has_levels)
        : typer_(typer), tables_(typer.tables()), finder_(typer), has_levels_(has_levels) {}

    Needs needs() const {
        Needs needs{.fields = {Field::weight}, .objects = true};
        needs.fields |= has_levels_ ? FieldSet{Field::latency, Field::outcome} : FieldSet{};
        needs.tells_bytes_apart = [&typer = typer_](Id region, const ObjectMap::Spot& spot) {
            return typer.may_type_by_address(region, spot.object);
        };
        return needs;
    }
    bool takes_folded(TimeSpan /*times*/) const { return !has_levels_; }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const auto site = static_cast<Id>(batch[Field::site][row]);
            const std::uint64_t address = batch[Field::address][row];
            if (address == 0 && tables_.sites[site].kind == AccessKind::unknown) {
                continue;
            }
            const TypedAccess field = finder_.field_of(batch, row);
            Cell& cell = cells_[{site, static_cast<Id>(batch.objects[row]), field.type, static_cast<Id>(field.offset),
                                 static_cast<Id>(field.offset >> 32)}];
            cell.rows.add(address, batch[Field::anchor][row], batch[Field::weight][row], batch.repeats[row]);
            cell.votes += vote_of(batch[Field::weight][row]) * static_cast<double>(batch.repeats[row]);
            if (has_levels_) {
                cell.measured.add_measurement(batch.measurement(tables_, row));
            }
        }
    }

    void merge(const FieldCounter& other) { cells_.merge(other.cells_); }

    void add_to(FieldBreakdown& breakdown) const {
        struct Gathered {
            FieldTally field;
            std::map<Id, double> sites;
            ObjectVotes objects;
        };
        std::map<std::pair<Id, std::uint64_t>, Gathered> all;
        cells_.for_each([&](const auto& key, const Cell& cell) {
            const auto [site, object, type, low_offset, high_offset] = key;
            Tally tally = cell.rows.tally(tables_.sites[site]);
            tally += cell.measured;
            if (type == 0) {
                breakdown.untyped += tally;
                return;
            }
            Gathered& gathered = all[{type, std::uint64_t{high_offset} << 32 | low_offset}];
            gathered.field.widest = std::max<std::uint64_t>(gathered.field.widest, tables_.sites[site].size);
            gathered.field.tally += tally;
            gathered.sites[site] += cell.votes;
            gathered.objects.add(object, cell.votes, static_cast<double>(cell.rows.samples));
        });
        breakdown.total = breakdown.untyped;
        for (const auto& [key, gathered] : all) {
            breakdown.fields.push_back({key.first, key.second, gathered.field.widest, gathered.field.tally,
                                        commonest(gathered.sites), gathered.objects.top()});
            breakdown.total += gathered.field.tally;
        }
    }

private:
    struct Cell {
        SiteSums rows;
        double votes = 0;
        Tally measured;

        void operator+=(const Cell& other) {
            rows += other.rows;
            votes += other.votes;
            measured += other.measured;
        }
    };

    const SampleTyper& typer_;
    const Tables& tables_;
    FieldFinder finder_;
    bool has_levels_;
    CellMap<5, Cell> cells_; ///< by site, object, type and the two halves of the offset
};

} // namespace

FieldBreakdown tally_fields(const Profile& profile, const Selection& selection, const Job& job) {
    constexpr double for_the_types = 0.05;
    FieldBreakdown breakdown{fittest_streams(profile, selection)};
    breakdown.streams.drops_made_up = true;
    const SampleTyper typer(profile, breakdown.streams, job.part(0, for_the_types));
    scan_for(profile, selection, breakdown.streams, FieldCounter(typer, breakdown.streams.traits.may_have_levels),
             job.part(for_the_types, 1))
        .add_to(breakdown);
    std::ranges::stable_sort(breakdown.fields, std::greater(),
                             [](const FieldTally& field) { return field.tally.weight; });
    return breakdown;
}

std::vector<TypeHeat> heat_of_types(const Tables& tables, const FieldBreakdown& breakdown) {
    using State = TypeHeat::State;
    std::map<Id, std::vector<const FieldTally*>> by_type;
    for (const FieldTally& field : breakdown.fields) {
        if (is_struct(tables, field.type)) {
            by_type[field.type].push_back(&field);
        }
    }
    std::vector<TypeHeat> types;
    for (const auto& [type, fields] : by_type) {
        TypeHeat& heat = types.emplace_back(TypeHeat{type});
        for (const FieldTally* field : fields) {
            heat.tally += field->tally;
        }
        std::uint64_t counted_to = 0;
        for (LaidOutField& laid_out : lay_out(tables, type)) {
            TypeHeat::Part part{std::move(laid_out)};
            const std::uint64_t end = part.field.offset + part.field.size;
            for (const FieldTally* field : fields) {
                part.samples +=
                    field->offset < end && field->offset + std::max<std::uint64_t>(field->widest, 1) > part.field.offset
                        ? field->tally.samples
                        : 0;
            }
            if (!part.field.path.empty()) {
                part.state = 100 * part.samples >= heat.tally.samples ? State::hot : State::cold;
            }
            // The members of a union overlap.
            heat.bytes.at(static_cast<std::size_t>(part.state)) +=
                end - std::min(end, std::max(counted_to, part.field.offset));
            counted_to = std::max(counted_to, end);
            heat.parts.push_back(std::move(part));
        }
    }
    std::ranges::stable_sort(types, std::greater(), [](const TypeHeat& heat) { return heat.tally.weight; });
    return types;
}

} // namespace memsample
