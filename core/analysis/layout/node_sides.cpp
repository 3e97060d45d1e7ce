#include "analysis/layout/node_sides.hpp"

#include <map>

namespace memsample {
namespace {

struct SideCounter {
    const Tables& tables;
    std::map<Id, NodeSides> by_object;

    static Needs needs() { return {{Field::weight, Field::outcome}, true}; }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            const Outcome outcome = Outcome::unpack(batch[Field::outcome][row]);
            const bool is_remote = outcome.level == Level::remote_ram || outcome.level == Level::remote_cache;
            const bool is_weighed = batch.weighing.includes(tables.sites[batch[Field::site][row]].kind);
            if (is_weighed && !outcome.missed && (is_remote || outcome.level == Level::local_ram)) {
                NodeSides& sides = of(static_cast<Id>(batch.objects[row]));
                (is_remote ? sides.remote : sides.local).add({}, 0, 0, batch[Field::weight][row]);
            }
        }
    }

    void merge(const SideCounter& other) {
        for (const auto& [object, sides] : other.by_object) {
            of(object).local += sides.local;
            of(object).remote += sides.remote;
        }
    }

    NodeSides& of(Id object) { return by_object.try_emplace(object, NodeSides{object}).first->second; }
};

} // namespace

Planned<std::vector<NodeSides>> plan_node_sides(Scan& scan, const Selection& selection, const StreamChoice& streams) {
    if (!streams.traits.may_have_levels) {
        return [] { return std::vector<NodeSides>(); };
    }
    return [&counter = scan.add(selection, streams, SideCounter{scan.profile().tables()})] {
        std::vector<NodeSides> objects;
        std::ranges::transform(counter.by_object, std::back_inserter(objects),
                               [](const auto& entry) { return entry.second; });
        std::ranges::stable_sort(objects, std::greater(), [](const NodeSides& sides) {
            return std::pair(sides.remote.weight, sides.local.weight);
        });
        return objects;
    };
}

} // namespace memsample
