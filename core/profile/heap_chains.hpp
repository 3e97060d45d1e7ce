#pragma once

#include "profile/code_map.hpp"

#include <map>

namespace memsample {

/// Whether a function is a form of `operator new`, global or of a class.
bool is_operator_new(std::string_view function);

/// Call chains as a user would tell allocations apart: without the frames of libraries and wrappers, and with
/// recursion folded. They form a tree, in which 0 is the root and a caller has a lower id than its callees.
///
/// Each chain has a twin with the same frames, for what it maps. So a line that calls both `malloc` and `mmap` has two.
class HeapChains {
public:
    /// A function that matches one of `wrappers`, or of the session's own, is left out with all that it calls.
    /// So is every `operator new`.
    HeapChains(const Tables& tables, std::vector<std::string> wrappers);

    std::size_t size() const { return 2 * nodes_.size(); }
    Id of_call(std::uint64_t call, bool is_mapping = false) const {
        const Id chain = call < of_call_.size() ? of_call_[call] : 0;
        return is_mapping ? static_cast<Id>(chain + nodes_.size()) : chain;
    }
    Id of_region(const Region& region) const { return of_call(region.call, region.kind == RegionKind::mapped_block); }
    /// The call, or the nearest of its callers, whose site has the innermost frame of its chain.
    Id naming_call(std::uint64_t call) const { return call < naming_calls_.size() ? naming_calls_[call] : 0; }
    /// Its innermost frame.
    const CodePlace& place(Id chain) const { return nodes_[node_of(chain)].place; }
    bool is_in_python(Id chain) const { return nodes_[node_of(chain)].is_python; }
    Id caller(Id chain) const { return nodes_[node_of(chain)].caller; }
    /// Equal for chains that end at one line.
    Id site(Id chain) const { return nodes_[node_of(chain)].site; }
    /// Innermost first, with `;` between.
    std::string stack(Id chain) const;
    /// For each of `chains`, what to add to the description of its site: the first caller that tells it from the others
    /// there.
    std::map<Id, std::string> distinctions_among(const std::vector<Id>& chains) const;

private:
    struct Node {
        CodePlace place;
        Id caller = 0;
        Id site = 0;
        Id function = 0;
        bool is_python = false;
    };

    Id node_of(Id chain) const { return chain < nodes_.size() ? chain : static_cast<Id>(chain - nodes_.size()); }
    void name_apart(const std::vector<std::pair<Id, Id>>& alike, const std::string& name,
                    std::map<Id, std::string>& names) const;

    std::vector<Node> nodes_{1};
    std::vector<Id> of_call_;
    std::vector<Id> naming_calls_;
};

} // namespace memsample
