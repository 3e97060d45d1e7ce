#pragma once

#include "profile/block_labels.hpp"
#include "profile/neighbourhoods.hpp"
#include "support/range.hpp"

#include <set>
#include <unordered_map>

namespace memsample {

enum class ObjectKind : std::uint8_t { unknown, global, heap, stack, mapping };
template <> struct EnumNames<ObjectKind> {
    static constexpr std::array names{"unknown", "global", "heap", "stack", "mapping"};
};

/// Where an object's name comes from.
enum class Naming : std::uint8_t {
    made_up,  ///< It has none, and is described in brackets, as `[heap]` is.
    variable, ///< It is a variable, or a block that a variable was seen to point at.
    site,     ///< It goes by the line that allocated it.
    given,    ///< It is a file's path, or what the program called it.
};

/// What a user would call one piece of data. What is unknown is empty or 0.
struct DataObject {
    ObjectKind kind = ObjectKind::unknown;
    std::string name;
    std::uint64_t size = 0;
    Id process = 0; ///< 0 for variables and files, which are one object in all processes
    Id module = 0;
    std::string_view file; ///< of its declaration or its allocation
    std::uint32_t line = 0;
    Id type = 0;                        ///< of a variable, or of its elements
    Id chain = 0;                       ///< that allocated it
    bool is_mixed = false;              ///< its samples are in untracked blocks of one of several sites
    std::vector<Id> mixed_chains;       ///< where its blocks may be of several: one for each site, or for each caller
    std::optional<std::uint64_t> birth; ///< of a single block, on the session's clock
    std::optional<std::uint64_t> death;
    std::optional<double> huge_page_share; ///< of what is resident
    SourceLabel source;
    Naming naming = Naming::made_up;
    std::string distinction; ///< the caller or the number that ends its name, and tells it from its namesakes

    void add_distinction(const std::string& text) {
        name += text;
        distinction += text;
    }

    /// For people. Scripts go by `name`, which does not change with the debug info or the count.
    const std::string& label() const { return source.text.empty() ? name : source.text; }
};

/// Numbers a session's objects, and finds the one at an address. Object 0 stands for none.
class ObjectMap {
public:
    ObjectMap(const Session& session, const HeapChains& chains, const Job& job);

    const DataObject& operator[](std::uint64_t id) const { return objects_[id]; }
    std::size_t size() const { return objects_.size(); }

    /// An object, and the addresses around one at which a site finds it in a region.
    struct Spot {
        Id object = 0;
        Range addresses;
    };

    /// `region` and `site` must be within the session's tables.
    Spot locate(std::uint64_t region, std::uint64_t address, std::uint64_t site) const;
    Id find(std::uint64_t region, std::uint64_t address, std::uint64_t site) const {
        return locate(region, address, site).object;
    }

    /// The object that has what no variable in the region has.
    Id of_region(std::uint64_t region) const { return regions_[region].object; }

    /// How far into its variable an address is. The variable must have been found there.
    std::uint64_t offset_in_variable(std::uint64_t region, std::uint64_t address) const;
    /// The variable that pointed at a large block, with the member; empty if none was seen.
    std::string_view owner_of(std::uint64_t address, std::uint64_t birth_microseconds) const;
    const BlockLabels& block_labels() const { return block_labels_; }

    /// The array that a sample's anchor points into; 0 where that is in doubt.
    Id find_by_anchor(std::uint64_t region, std::uint64_t anchor, std::uint64_t site) const;

private:
    struct RegionEntry {
        Id object;
        Id module;
        std::uint64_t base;
        std::uint64_t start;
        std::uint64_t end; ///< 0 for a heap, which holds many arrays
        Id leader = 0;     ///< of a neighbourhood
    };
    struct Extent {
        std::int64_t offset;
        std::uint64_t size;
        Id object;
    };

    Id add(DataObject object);
    void add_variables(const Tables& tables);
    Spot find_variable(const RegionEntry& region, std::uint64_t address) const;
    void measure_huge_pages(const Tables& tables);

    // In heap_objects.cpp.
    void name_owners(const Tables& tables);
    void add_blocks(const Session& session, const HeapChains& chains, const Job& job);
    void add_guesses(const HeapChains& chains, std::map<Id, Id>& chain_objects, std::set<Id>& has_own_name);
    void tell_apart(const HeapChains& chains, std::size_t first, const std::set<Id>& has_own_name);
    void label_blocks(const Tables& tables, std::size_t first);
    Id chain_object(const HeapChains& chains, std::map<Id, Id>& chain_objects, Id chain);
    Id find_guess(const RegionEntry& region, std::uint64_t site) const;

    std::vector<DataObject> objects_;
    std::vector<RegionEntry> regions_;
    std::vector<std::vector<Extent>> variables_; ///< by module, in address order
    Neighbourhoods neighbourhoods_;
    BlockLabels block_labels_;
    std::unordered_map<std::uint64_t, Id> guessed_; ///< by instruction and leader
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> owners_;
};

} // namespace memsample
