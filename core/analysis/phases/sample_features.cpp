#include "analysis/phases/sample_features.hpp"

#include "profile/code_map.hpp"
#include "support/hash.hpp"

#include <map>

namespace memsample {

SampleFeatures::SampleFeatures(const Profile& profile) {
    number_code(profile.tables());
    number_data(profile.objects());
}

void SampleFeatures::number_code(const Tables& tables) {
    std::map<std::string, std::uint32_t> numbers;
    for (std::size_t site = 0; site < tables.sites.size(); ++site) {
        const CodePlace place = place_of(tables, site);
        const auto [entry, added] =
            numbers.try_emplace(place.label(), static_cast<std::uint32_t>(function_names.size()));
        if (added) {
            function_names.push_back(plain_name(entry->first));
        }
        if (const Site& at = tables.sites[site]; at.in_tracer && at.offset == 0) {
            agent_function = entry->second;
        }
        function_of_site.push_back(entry->second);
        line_of_site.push_back(scramble(std::uint64_t{entry->second} << 32 | place.line));
    }
}

void SampleFeatures::number_data(const ObjectMap& objects) {
    // Allocators move through small mappings, and threads come and go, with no change in behaviour.
    constexpr std::uint64_t large_mapping = 2 * mib;
    // An object of at least this size has about four parts, and a smaller one is not divided.
    constexpr std::uint64_t least_divided = 64 * kib;
    constexpr unsigned undivided = 63;
    std::map<std::string, std::uint32_t> numbers;
    for (std::size_t id = 0; id < objects.size(); ++id) {
        const DataObject& object = objects[id];
        const bool is_large = (object.kind == ObjectKind::mapping || object.chain != 0) && object.size > large_mapping;
        std::string name;
        if (object.kind == ObjectKind::global || is_large) {
            name = object.name;
        } else if (id != 0) {
            name = name_of(object.kind);
        }
        data_of_object.push_back(numbers.try_emplace(name, static_cast<std::uint32_t>(numbers.size())).first->second);
        part_shift_of_object.push_back(
            object.size >= least_divided ? static_cast<unsigned>(std::bit_width(object.size - 1)) - 2 : undivided);
    }
    data_count = numbers.size();
}

} // namespace memsample
