#include "advice/studied_loop.hpp"

#include "analysis/reuse/strides.hpp"
#include "profile/code_map.hpp"
#include "stats/object_votes.hpp"

#include <numeric>

namespace memsample {
namespace {

/// MPI libraries wait by polling, through calls that hide it from the shape of any one loop.
bool polls_for_messages(const CodePlace& place) {
    const std::string_view module = base_name(place.module);
    const bool is_transport = std::ranges::any_of(std::array{"libopen-pal", "libmpi", "mca_", "libucp", "libuct"},
                                                  [&](const char* start) { return module.starts_with(start); });
    return is_transport &&
           (place.function.find("progress") != std::string_view::npos || module.starts_with("mca_btl_"));
}

/// Makes one loop of its cells.
class LoopGatherer {
public:
    LoopGatherer(const Profile& profile, const CodeMeasure& measure, std::vector<const Group*> cells)
        : profile_(profile), tables_(profile.tables()), measure_(measure), cells_(std::move(cells)) {
        std::ranges::stable_sort(cells_, std::greater(), [](const Group* cell) {
            return std::pair(cell->tally.weight, cell->misses.accesses);
        });
        for (const Group* const cell : cells_) {
            instructions_[key_of(cell->site)].add(tables_, cell->site);
            ObjectVotes& votes = objects_[key_of(cell->site)];
            if (cell->object != 0) {
                const auto samples = static_cast<double>(cell->tally.samples + cell->misses.samples);
                votes.add(cell->object, samples, samples);
            }
            site_weights_[cell->site] += cell->tally.weight;
        }
    }

    StudiedLoop loop() const {
        constexpr double own_part_in_tracer = 0.4;
        StudiedLoop loop{.site = heaviest_site()};
        const LoopMap& loops = loops_of(profile_);
        loop.number = loops.loop_of(loop.site);
        double weight_in_shape = 0;
        loop.shape = loops.shape_around(loop.site);
        loop.is_plain = loop.shape != nullptr && loop.shape->accesses != 0;
        for (const Group* const cell : cells_) {
            loop.tally += cell->tally;
            // During a burst, the program's own work is the smaller part of the time.
            const bool is_slowed = tables_.sites[cell->site].in_tracer && measure_.streams().traits.is_timed;
            loop.time += cell->tally.weight * (is_slowed ? own_part_in_tracer : 1);
            const LoopShape* const shape = loops.shape_around(cell->site);
            if (shape == nullptr || loop.shape == nullptr ||
                (shape->first != loop.shape->first && shape->last != loop.shape->last)) {
                continue;
            }
            weight_in_shape += cell->tally.weight;
            loop.is_plain = loop.is_plain && shape->branches <= 1 && !shape->calls;
            loop.prefetches = loop.prefetches || shape->prefetches;
            loop.spins = loop.spins || shape->spins;
            loop.lines_at_one_place = std::max(loop.lines_at_one_place, shape->lines_at_one_place);
        }
        loop.is_plain = loop.is_plain && weight_in_shape >= 0.9 * loop.tally.weight;
        loop.spins = loop.spins || polls_for_messages(place_of(tables_, loop.site));
        loop.threads = std::clamp<double>(measure_.threads_in(loop.number), 1, std::max(tables_.run.cpus, 1U));
        loop.uses = uses();
        return loop;
    }

private:
    InstructionKey key_of(Id site) const { return instruction_of(tables_, site); }

    Id heaviest_site() const {
        return std::ranges::max_element(site_weights_, {}, [](const auto& entry) { return entry.second; })->first;
    }

    std::vector<DataUse> uses() const {
        std::vector<DataUse> uses;
        std::map<std::tuple<Movement, Id, Id, std::uint64_t>, std::size_t> places;
        for (const Group* const cell : cells_) {
            const Site& site = tables_.sites[cell->site];
            if (site.kind == AccessKind::unknown && cell->object == 0) {
                continue;
            }
            const InstructionFacts& facts = instructions_.at(key_of(cell->site));
            const Movement movement = facts.movement(site.size);
            // A sample that lost its address goes with its instruction's others.
            const Id object = cell->object != 0 ? cell->object : objects_.at(key_of(cell->site)).heaviest();
            const Id chain = profile_.objects()[object].chain;
            // Links and rows may lie in many mappings, as they do in the heaps of V8 and .NET.
            const bool spans_objects = movement == Movement::links || movement == Movement::column;
            const auto [place, is_new] =
                places.try_emplace({movement, spans_objects ? 0 : chain, spans_objects || chain != 0 ? 0 : object,
                                    movement == Movement::stream ? length_of(facts.stride()) : 0},
                                   uses.size());
            if (is_new) {
                uses.push_back(first_use(*cell, facts, movement));
            }
            add_cell(uses[place->second], *cell, facts, object);
        }
        for (DataUse& use : uses) {
            complete(use);
        }
        std::ranges::stable_sort(uses, std::greater(), [](const DataUse& use) { return use.tally.weight; });
        return uses;
    }

    DataUse first_use(const Group& cell, const InstructionFacts& facts, Movement movement) const {
        return {.site = cell.site,
                .movement = movement,
                .crosses_rows = facts.usage.crosses_rows,
                .stride = movement != Movement::links ? length_of(facts.stride()) : 0,
                .used_bytes = facts.used_bytes(tables_.sites[cell.site].size),
                .runs_backwards = facts.stride() < 0};
    }

    void add_cell(DataUse& use, const Group& cell, const InstructionFacts& facts, Id object) const {
        use.object = use.object != 0 ? use.object : object;
        use.sites.insert(cell.site);
        if (object != 0) {
            use.objects.insert(object);
        }
        use.tally += cell.tally;
        use.misses += cell.misses;
        use.motion += measure_.motion_of(cell.site, cell.object);
        use.traffic.is_written = use.traffic.is_written || tables_.sites[cell.site].kind == AccessKind::store ||
                                 tables_.usages[cell.site].is_updated;
        if (use.stride != 0 && facts.advance != 0 && length_of(facts.stride()) == use.stride) {
            use.traffic.per_round = std::max(use.traffic.per_round, ratio(length_of(facts.advance), use.stride));
        }
        use.rounds = std::max(use.rounds, facts.rounds);
    }

    void complete(DataUse& use) const {
        if (use.stride == 0) {
            use.traffic.per_round = busy_instructions(use);
        }
        use.rounds = static_cast<std::uint64_t>(static_cast<double>(use.rounds) * use.traffic.per_round);
        use.footprint = footprint_of(use);
        use.line_footprint =
            use.objects.size() == 1 ? measure_.breakdown().extent(use.object).used.typical_line_bytes : 0;
        use.has_huge_pages = profile_.objects()[use.object].huge_page_share.value_or(0) > 0.5;
        if (use.movement == Movement::strided && walks_columns(profile_, use.accesses(), measure_.stride_places())) {
            use.movement = Movement::column;
        }
        use.traffic.is_chained = use.movement == Movement::links;
    }

    /// An unrolled loop has several. A load and the store that follows it fetch one line.
    double busy_instructions(const DataUse& use) const {
        std::map<InstructionKey, double> weights;
        for (const Id site : use.sites) {
            weights[key_of(site)] += site_weights_.at(site);
        }
        double most = 0;
        for (const auto& [key, weight] : weights) {
            most = std::max(most, weight);
        }
        const auto busy = std::ranges::count_if(weights, [&](const auto& entry) { return entry.second > most / 3; });
        return std::max(static_cast<double>(busy), 1.0);
    }

    /// Where nearly all its samples are in objects of a known footprint, the whole size of a stray one must not count.
    std::set<Id> objects_that_size(const DataUse& use) const {
        constexpr double nearly_all = 0.9;
        std::set<Id> sized;
        for (const Id id : use.objects) {
            if (measure_.breakdown().extent(id).used.typical_bytes != 0) {
                sized.insert(id);
            }
        }
        if (sized.empty() || sized.size() == use.objects.size()) {
            return use.objects;
        }
        double in_sized = 0;
        double in_any = 0;
        for (const Group* const cell : cells_) {
            const double weight = use.sites.contains(cell->site) ? cell->tally.weight : 0;
            in_sized += sized.contains(cell->object) ? weight : 0;
            in_any += use.objects.contains(cell->object) ? weight : 0;
        }
        return in_sized >= nearly_all * in_any ? sized : use.objects;
    }

    /// A walk in order covers its span. Other samples tell by how often they repeat.
    std::uint64_t footprint_of(const DataUse& use) const {
        constexpr std::uint64_t samples_for_a_span = 4;
        std::uint64_t sum = 0;
        std::map<Id, std::uint64_t> of_successive_blocks;
        for (const Id id : objects_that_size(use)) {
            const DataObject& object = profile_.objects()[id];
            const ObjectExtent extent = measure_.breakdown().extent(id);
            std::uint64_t bytes =
                extent.used.typical_bytes != 0 ? extent.used.typical_bytes : std::max(extent.span, object.size);
            if (use.stride != 0 && use.objects.size() == 1 && use.motion.samples >= samples_for_a_span &&
                object.size != 0) {
                bytes = use.motion.span + use.motion.span / use.motion.samples;
            }
            bytes = object.size != 0 ? std::min(bytes, object.size) : bytes;
            // Blocks of one site that were freed before the end are mostly each other's successors.
            const bool may_be_successor = object.death && object.chain != 0 && use.objects.size() > 8;
            std::uint64_t& total = may_be_successor ? of_successive_blocks[object.chain] : sum;
            total = may_be_successor ? std::max(total, bytes) : total + bytes;
        }
        for (const auto& [chain, bytes] : of_successive_blocks) {
            sum += bytes;
        }
        return sum;
    }

    const Profile& profile_;
    const Tables& tables_;
    const CodeMeasure& measure_;
    std::vector<const Group*> cells_; ///< the heaviest first
    std::map<InstructionKey, InstructionFacts> instructions_;
    std::map<InstructionKey, ObjectVotes> objects_;
    std::map<Id, double> site_weights_;
};

using Cells = std::vector<const Group*>;

double weight_of(const Cells& cells) {
    return std::accumulate(cells.begin(), cells.end(), 0.0,
                           [](double sum, const Group* cell) { return sum + cell->tally.weight; });
}

/// All that runs on a line's behalf is one loop to its user. But if much of that is one loop of a library, such as
/// NumPy's, its shape tells more than the mixture does.
std::array<Cells, 2> with_library_loop_apart(const Profile& profile, const Cells& cells) {
    const auto round_of = [&](const Group* cell) {
        const LoopShape* const shape = loops_of(profile).shape_around(cell->site);
        const Site& site = profile.tables().sites[cell->site];
        return shape != nullptr && site.called_from != 0 ? InstructionKey{site.module, shape->first} : InstructionKey{};
    };
    std::map<InstructionKey, double> weights;
    for (const Group* const cell : cells) {
        weights[round_of(cell)] += round_of(cell) != InstructionKey{} ? cell->tally.weight : 0;
    }
    const auto heaviest = std::ranges::max_element(weights, {}, [](const auto& entry) { return entry.second; });
    std::array<Cells, 2> parts;
    const bool is_much = heaviest->second > weight_of(cells) / 3;
    std::ranges::partition_copy(cells, std::back_inserter(parts[0]), std::back_inserter(parts[1]),
                                [&](const Group* cell) { return is_much && round_of(cell) == heaviest->first; });
    return parts;
}

} // namespace

std::vector<StudiedLoop> gather_loops(const Profile& profile, const CodeMeasure& measure) {
    const LoopMap& loop_map = loops_of(profile);
    std::map<Id, std::vector<const Group*>> by_loop;
    for (const Group& cell : measure.breakdown().cells()) {
        by_loop[loop_map.loop_of(cell.site)].push_back(&cell);
    }
    std::vector<StudiedLoop> loops;
    for (auto& [id, cells] : by_loop) {
        Tally whole;
        for (const Group* const cell : cells) {
            whole += cell->tally;
        }
        for (Cells& part : with_library_loop_apart(profile, cells)) {
            if (weight_of(part) > 0) {
                loops.push_back(LoopGatherer(profile, measure, std::move(part)).loop());
                loops.back().row_tally = whole;
            }
        }
    }
    std::ranges::stable_sort(loops, std::greater(), &StudiedLoop::time);
    return loops;
}

} // namespace memsample
