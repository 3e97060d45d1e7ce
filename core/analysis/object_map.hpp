#pragma once

#include "store/session.hpp"

namespace memsample {

enum class ObjectKind : std::uint8_t { unknown, global, heap, stack, mapping };
template <> struct EnumNames<ObjectKind> {
    static constexpr std::array names{"unknown", "global", "heap", "stack", "mapping"};
};

/// What a user would call one piece of data. What is unknown is empty or 0.
struct DataObject {
    ObjectKind kind = ObjectKind::unknown;
    std::string name;
    std::uint64_t size = 0;
    Id process = 0; ///< 0 for variables and files, which are one object in all processes
    Id module = 0;
    Id file = 0;
    std::uint32_t line = 0;
};

/// Numbers a session's objects, and finds the one at an address. Object 0 stands for none.
class ObjectMap {
public:
    explicit ObjectMap(const Tables& tables);

    const DataObject& operator[](std::uint64_t id) const { return objects_[id]; }
    std::size_t size() const { return objects_.size(); }

    /// `region` must be within the session's table.
    Id find(std::uint64_t region, std::uint64_t address) const {
        const RegionEntry& entry = regions_[region];
        if (address == 0) {
            return 0;
        }
        return entry.module == 0 ? entry.object : find_variable(entry, address);
    }

    /// The array that a sample's anchor points into; 0 where that is in doubt.
    Id find_by_anchor(std::uint64_t region, std::uint64_t anchor) const;

private:
    struct RegionEntry {
        Id object;
        Id module;
        std::uint64_t base;
        std::uint64_t start;
        std::uint64_t end; ///< 0 for a heap, which holds many arrays
    };
    struct Extent {
        std::int64_t offset;
        std::uint64_t size;
        Id object;
    };

    Id add(DataObject object);
    void add_variables(const Tables& tables);
    Id find_variable(const RegionEntry& region, std::uint64_t address) const;

    std::vector<DataObject> objects_;
    std::vector<RegionEntry> regions_;
    std::vector<std::vector<Extent>> variables_; ///< by module, in address order
};

} // namespace memsample
