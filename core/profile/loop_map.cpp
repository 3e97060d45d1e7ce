#include "profile/loop_map.hpp"

#include "profile/code_map.hpp"

namespace memsample {
namespace {

/// A module, and an offset in it.
using CodeSpot = std::pair<Id, std::uint64_t>;

/// The rounds of one loop may take different branches, but they share its first instruction or its last.
class MachineLoops {
public:
    explicit MachineLoops(const Tables& tables) {
        std::map<CodeSpot, Id> by_last;
        for (const LoopShape& shape : tables.loop_shapes) {
            if (shape.id == 0 || shape.id >= tables.sites.size()) {
                continue;
            }
            const Id module = tables.sites[shape.id].module;
            Round& round = by_first_[{module, shape.first}];
            Id& of_last = by_last[{module, shape.last}];
            round.loop = round.loop != 0 ? round.loop : of_last != 0 ? of_last : ++count_;
            of_last = of_last != 0 ? of_last : round.loop;
            round.shapes.try_emplace(shape.last, &shape);
        }
    }

    struct Found {
        Id loop = 0;
        const LoopShape* shape = nullptr;
    };
    /// A site with no shape of its own goes to the round that starts last before it, of those that reach it.
    Found around(const Site& site, const LoopShape& own) const {
        constexpr int most_tries = 16;
        if (own.id != 0) {
            return {by_first_.at({site.module, own.first}).loop, &own};
        }
        auto round = by_first_.upper_bound({site.module, site.offset});
        for (int tries = 0; tries < most_tries && round != by_first_.begin() && (--round)->first.first == site.module;
             ++tries) {
            const auto shape = round->second.shapes.lower_bound(site.offset);
            const bool is_in_function =
                site.into_function == 0 || site.offset - round->first.second < site.into_function;
            if (shape != round->second.shapes.end() && is_in_function) {
                return {round->second.loop, shape->second};
            }
        }
        return {};
    }
    Id count() const { return count_; }

private:
    struct Round {
        Id loop = 0;
        std::map<std::uint64_t, const LoopShape*> shapes; ///< by their last offsets
    };
    std::map<CodeSpot, Round> by_first_;
    Id count_ = 0;
};

} // namespace

LoopMap::LoopMap(const Tables& tables) : loops_(tables.sites.size()), shapes_(tables.sites.size()) {
    const MachineLoops machine_loops(tables);
    const auto around = [&](Id site) { return machine_loops.around(tables.sites[site], tables.loop_shapes[site]); };
    std::map<std::tuple<std::string_view, std::string_view, std::uint64_t, std::uint32_t>, Id> others;
    for (Id site = 1; site < tables.sites.size(); ++site) {
        const MachineLoops::Found own = around(site);
        const CodePlace place = place_of(tables, site);
        shapes_[site] = own.shape;
        loops_[site] = place.via_site != 0 ? around(sites_up_to_charge(tables, site).back()).loop : own.loop;
        if (loops_[site] == 0) {
            const auto next = static_cast<Id>(machine_loops.count() + others.size() + 1);
            const std::uint32_t line = place.via_site != 0 ? place.line : 0;
            loops_[site] =
                others.try_emplace({place.module, place.function, place.function_offset, line}, next).first->second;
        }
    }
}

const LoopMap& loops_of(const Profile& profile) {
    return profile.remember<LoopMap>({}, [&] { return LoopMap(profile.tables()); });
}

} // namespace memsample
