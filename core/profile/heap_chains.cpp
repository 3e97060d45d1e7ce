#include "profile/heap_chains.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <set>

namespace memsample {
namespace {

/// Recordings have fewer frames, but inlining adds some.
constexpr std::size_t deepest_chain = 256;

bool is_librarys_frame(const CodePlace& place) {
    if (is_runtime_library(place.module) || is_library_header(place.file) || place.function == "_start") {
        return true;
    }
    const std::string name = place.file.empty() ? plain_name(place.function) : "";
    return (place.file.empty() && is_rust_library_name(place.function)) ||
           std::ranges::any_of(std::array{"std::", "__gnu_cxx::", "__rust_", "__rdl_", "_gfortran"},
                               [&](const char* start) { return name.starts_with(start); });
}

struct OwnFrame {
    CodePlace place;
    Id site = 0;
    Id function = 0;
};

/// A site's frames that count, outermost first.
struct SiteFrames {
    std::vector<OwnFrame> frames;
    bool ends_in_wrapper = false;
};

class FrameSifter {
public:
    FrameSifter(const Tables& tables, const std::vector<std::string>& wrappers)
        : tables_(tables), wrappers_(wrappers) {}

    const SiteFrames& frames_of(Id site) {
        const auto [known, added] = sites_.try_emplace(site);
        std::vector<CodePlace> places;
        while (added &&
               (places.empty() || places.back().depth + 1 < std::min(tables_.frames[site].size(), deepest_chain))) {
            places.push_back(place_of(tables_, site, places.empty() ? 0 : places.back().depth + 1));
        }
        for (; !places.empty() && !known->second.ends_in_wrapper; places.pop_back()) {
            const CodePlace& place = places.back();
            known->second.ends_in_wrapper = (is_operator_new(place.function) && !is_library_header(place.file)) ||
                                            std::ranges::any_of(wrappers_, [&](const std::string& glob) {
                                                return name_matches(glob, place.label());
                                            });
            if (!known->second.ends_in_wrapper && !is_librarys_frame(place)) {
                known->second.frames.push_back(number(place));
            }
        }
        return known->second;
    }

    OwnFrame number(const CodePlace& place) {
        const auto id_of = [this](std::string text) {
            return numbers_.try_emplace(std::move(text), numbers_.size() + 1).first->second;
        };
        const std::string function = fmt::format("{}\n{}", place.module, place.label());
        return {place, id_of(fmt::format("{}\n{}\n{}", function, place.file, place.line)), id_of(function)};
    }

private:
    const Tables& tables_;
    const std::vector<std::string>& wrappers_;
    std::map<Id, SiteFrames> sites_;
    std::map<std::string, Id> numbers_;
};

} // namespace

bool is_operator_new(std::string_view function) {
    if (function.find("operator new") == std::string_view::npos) {
        return false;
    }
    const std::string name = plain_name(function);
    return name.ends_with("operator new") || name.find("operator new[") != std::string::npos ||
           name.find("operator new ") != std::string::npos || name.find("operator new::") != std::string::npos;
}

HeapChains::HeapChains(const Tables& tables, std::vector<std::string> wrappers) {
    if (tables.heap.mode == HeapMode::off) {
        return;
    }
    std::ranges::copy_if(split(tables.heap.wrappers, '\n'), std::back_inserter(wrappers),
                         [](const std::string& glob) { return !glob.empty(); });
    FrameSifter sifter(tables, wrappers);
    std::set<std::string_view> python_files;
    for (const Module& module : tables.modules) {
        if (module.is_python) {
            python_files.insert(module.path);
        }
    }
    std::map<std::pair<Id, Id>, Id> callees;
    const auto extend = [&](Id chain, const OwnFrame& frame) {
        std::size_t depth = 0;
        for (Id outer = chain; outer != 0; outer = nodes_[outer].caller) {
            chain = nodes_[outer].function == frame.function || ++depth == deepest_chain ? nodes_[outer].caller : chain;
        }
        const auto [known, added] = callees.try_emplace({chain, frame.site}, nodes_.size());
        if (added) {
            nodes_.push_back(
                {frame.place, chain, frame.site, frame.function, python_files.contains(frame.place.module)});
        }
        return known->second;
    };
    std::vector<Id> own(tables.calls.size());
    std::vector<bool> is_in_wrapper(own.size());
    of_call_.resize(own.size());
    naming_calls_.resize(own.size());
    for (std::size_t id = 1; id < own.size(); ++id) {
        const Call& call = tables.calls[id];
        const Id caller = call.caller < id ? call.caller : 0;
        const SiteFrames& site = sifter.frames_of(call.site);
        own[id] = own[caller];
        for (const OwnFrame& frame : is_in_wrapper[caller] ? std::span<const OwnFrame>() : site.frames) {
            own[id] = extend(own[id], frame);
        }
        const bool is_named_further_out = own[id] != 0 && (is_in_wrapper[caller] || site.frames.empty());
        naming_calls_[id] = is_named_further_out ? naming_calls_[caller] : static_cast<Id>(id);
        is_in_wrapper[id] = is_in_wrapper[caller] || site.ends_in_wrapper;
        of_call_[id] =
            own[id] != 0 ? own[id] : extend(0, sifter.number({.module = place_of(tables, call.site).module}));
    }
}

std::string HeapChains::stack(Id chain) const {
    std::vector<std::string> frames;
    for (; chain != 0; chain = caller(chain)) {
        frames.push_back(place(chain).describe());
    }
    return join(frames, ";");
}

/// Each of `alike` is a chain, and the frame up to which it is like the others.
void HeapChains::name_apart(const std::vector<std::pair<Id, Id>>& alike, const std::string& name,
                            std::map<Id, std::string>& names) const {
    if (alike.size() == 1) {
        names[alike.front().first] = name;
        return;
    }
    std::map<Id, std::vector<std::pair<Id, Id>>> by_caller;
    for (const auto& [chain, frame] : alike) {
        by_caller[site(caller(frame))].emplace_back(chain, caller(frame));
    }
    // Of several forks in the chains, only the last is named.
    for (const auto& [outer, group] : by_caller) {
        if (outer == 0) {
            names[group.front().first] = name;
        } else {
            name_apart(group, by_caller.size() > 1 ? " via " + place(group.front().second).describe() : name, names);
        }
    }
}

std::map<Id, std::string> HeapChains::distinctions_among(const std::vector<Id>& chains) const {
    std::map<Id, std::vector<std::pair<Id, Id>>> by_site;
    const std::set<Id> wanted(chains.begin(), chains.end());
    const auto is_second_twin = [&](Id chain) { return node_of(chain) != chain && wanted.contains(node_of(chain)); };
    for (const Id chain : chains) {
        if (!is_second_twin(chain)) {
            by_site[site(chain)].emplace_back(chain, chain);
        }
    }
    std::map<Id, std::string> names;
    for (const auto& [own, alike] : by_site) {
        name_apart(alike, "", names);
    }
    for (const Id chain : chains) {
        if (is_second_twin(chain)) {
            names[chain] = names[node_of(chain)] + " [mmap]";
        }
    }
    return names;
}

} // namespace memsample
