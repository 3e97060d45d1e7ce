#include "analysis/calls/function_tree.hpp"

#include "profile/spread_reader.hpp"
#include "profile/thread_histories.hpp"

namespace memsample {
namespace {

struct StackFrame {
    std::uint32_t function = 0;
    CodePlace place;
    Id site = 0;
};

/// Stacks must come the heaviest first.
class TreeGrower {
public:
    TreeGrower(const Profile& profile, TreeDirection direction)
        : direction_(direction), budget_(analysis_memory(profile.session())), account_(&budget_) {}

    std::uint32_t function_named(const std::string& name) {
        const auto [entry, is_new] = numbers_.try_emplace(name, names_.size());
        if (is_new) {
            names_.push_back(name);
        }
        return entry->second;
    }

    /// `frames` are the innermost first.
    void add(std::vector<const StackFrame*> frames, std::uint64_t samples, WeightSum weight) {
        if (direction_ == TreeDirection::top_down) {
            std::ranges::reverse(frames);
        }
        std::uint32_t node = 0;
        nodes_.front().samples += samples;
        nodes_.front().all += weight;
        // The many rare stacks of a large program would each make a long branch that nobody opens.
        for (std::size_t depth = 0; depth < frames.size(); ++depth) {
            if (nodes_.size() >= most_nodes && depth > 0 && !children_.contains({node, frames[depth]->function})) {
                return;
            }
            node = child_of(node, *frames[depth]);
            nodes_[node].samples += samples;
            nodes_[node].all += weight;
            if (depth == (direction_ == TreeDirection::top_down ? frames.size() - 1 : 0)) {
                nodes_[node].own += weight;
            }
        }
    }

    FunctionTree finish() {
        for (FunctionNode& node : nodes_) {
            std::ranges::stable_sort(node.children, std::greater(),
                                     [this](std::uint32_t child) { return nodes_[child].all.sum; });
        }
        return std::move(nodes_);
    }

private:
    static constexpr std::size_t most_nodes = 100'000;

    std::uint32_t child_of(std::uint32_t parent, const StackFrame& frame) {
        const auto [entry, is_new] = children_.try_emplace({parent, frame.function}, nodes_.size());
        if (is_new) {
            account_.charge(sizeof(FunctionNode) + names_[frame.function].size());
            nodes_[parent].children.push_back(entry->second);
            nodes_.push_back({parent, nodes_[parent].depth + 1, names_[frame.function], frame.place, frame.site});
        }
        return entry->second;
    }

    TreeDirection direction_;
    MemoryBudget budget_;
    MemoryBudget::Account account_;
    FunctionTree nodes_{1};
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> children_;
    std::map<std::string, std::uint32_t> numbers_;
    std::vector<std::string> names_;
};

std::vector<StackFrame> stack_frames_of(const Tables& tables, Id site, TreeGrower& grower) {
    const std::vector<CodePlace> places = frames_of_site(tables, site);
    std::vector<StackFrame> frames;
    for (const CodePlace& place : places) {
        if (!is_library_header(place.file) || &place == &places.back()) {
            frames.push_back({grower.function_named(place.label()), place, site});
        }
    }
    return frames;
}

} // namespace

bool has_call_chains(const Profile& profile, const Job& job) {
    constexpr std::uint64_t enough_rows = 100'000;
    const std::uint32_t exact = streams_that(profile, &StreamTraits::is_trace).stream_bits() |
                                streams_that(profile, &StreamTraits::is_censored).stream_bits();
    std::vector<StoredChunk> chunks;
    std::ranges::copy_if(profile.session().sample_chunks(), std::back_inserter(chunks),
                         [&](const StoredChunk& chunk) { return (chunk.streams & ~exact) != 0; });
    bool has_any = false;
    read_spread(profile.session(), chunks, {Field::call}, enough_rows, job, [&](const Rows& rows) {
        has_any = has_any || std::ranges::any_of(rows[Field::call], [](std::uint64_t call) { return call != 0; });
    });
    return has_any;
}

FunctionTree tree_of_stacks(const Profile& profile, std::vector<StackTally> stacks, TreeDirection direction,
                            const Job& job) {
    const Tables& tables = profile.tables();
    std::ranges::stable_sort(stacks, std::greater(), &StackTally::weight);
    TreeGrower grower(profile, direction);
    std::map<Id, std::vector<StackFrame>> by_site;
    for (std::size_t done = 0; const StackTally& stack : stacks) {
        job.step(done++, stacks.size());
        if (stack.weight == 0) {
            break;
        }
        std::vector<const StackFrame*> frames;
        for (const Id site : sites_of_stack(tables, stack)) {
            std::vector<StackFrame>& own = by_site[site];
            if (own.empty()) {
                own = stack_frames_of(tables, site, grower);
            }
            std::ranges::transform(own, std::back_inserter(frames), [](const StackFrame& frame) { return &frame; });
        }
        grower.add(std::move(frames), stack.samples, {static_cast<double>(stack.weight), stack.squared_weight});
    }
    return grower.finish();
}

FunctionTree tree_of_calls(const Profile& profile, const CallTree& calls, const Selection& selection,
                           TreeDirection direction, const Job& job) {
    const Tables& tables = profile.tables();
    const std::vector<CallPath> paths = total_paths(calls, profile, selection, job);
    std::vector<std::uint32_t> wanted = wanted_paths(paths, calls.functions(), selection.function);
    std::ranges::stable_sort(wanted, std::greater(), [&](std::uint32_t path) { return paths[path].own_accesses; });
    TreeGrower grower(profile, direction);
    std::map<std::uint32_t, StackFrame> by_function;
    for (const std::uint32_t innermost : wanted) {
        job.step(0, 0);
        const double accesses = paths[innermost].own_accesses;
        if (accesses <= 0) {
            break;
        }
        std::vector<const StackFrame*> frames;
        for (std::uint32_t path = innermost; path != 0; path = paths[path].parent) {
            const auto [frame, is_new] = by_function.try_emplace(paths[path].function);
            if (is_new) {
                const Functions::Function& function = calls.functions()[paths[path].function];
                frame->second = {grower.function_named(function.name), frames_of_site(tables, function.site).back(),
                                 function.site};
            }
            frames.push_back(&frame->second);
        }
        grower.add(std::move(frames), static_cast<std::uint64_t>(std::min(accesses, 0x1p62)), {accesses, accesses});
    }
    return grower.finish();
}

} // namespace memsample
