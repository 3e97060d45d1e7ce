#include "analysis/calls/path_totals.hpp"
#include "analysis/calls/stacks.hpp"
#include "analysis/heap/heap_survey.hpp"
#include "export/exports.hpp"
#include "profile/thread_histories.hpp"
#include "report/share_words.hpp"

#include <algorithm>
#include <cmath>

namespace memsample {
namespace {

using FoldedStacks = std::map<std::string, double>;

/// The format has no way to quote.
void prepend_frame(std::string& stack, std::string_view name) {
    std::string frame = printable(name);
    std::ranges::replace(frame, ';', ':');
    stack.insert(0, stack.empty() ? frame : frame + ';');
}

FoldedStacks fold_samples(const Profile& profile, const Selection& selection, bool with_objects, const Job& job) {
    const Tables& tables = profile.tables();
    const StreamChoice streams = fittest_streams(profile, selection);
    const std::vector<StackTally> stacks = tally_stacks(profile, selection, streams, job);
    StackTally all;
    for (const StackTally& stack : stacks) {
        all.samples += stack.weight != 0 ? stack.samples : 0;
        all.weight += stack.weight;
    }
    if (!stacks.empty() && all.weight == 0 && streams.weighing.is_by_kind()) {
        throw Error(
            "the selected samples have no part in {}; add --kind store for the stores, or --source timer for time",
            measure_text(streams));
    }
    const double mean_weight = streams.traits.has_distances ? 1 : ratio(all.weight, all.samples);
    FoldedStacks folded;
    for (const StackTally& stack : stacks) {
        std::string text;
        if (with_objects) {
            prepend_frame(text, stack.object != 0 ? profile.objects()[stack.object].name : "[no object]");
        }
        for (const Id site : sites_of_stack(tables, stack)) {
            for (const CodePlace& frame : frames_of_site(tables, site)) {
                prepend_frame(text, plain_name(frame.label()));
            }
        }
        prepend_frame(text, tables.processes[stack.process].command.empty() ? "[unknown]"
                                                                            : tables.processes[stack.process].command);
        folded[text] += ratio(stack.weight, mean_weight);
    }
    return folded;
}

FoldedStacks fold_heap(const Profile& profile, const Selection& selection, const Job& job) {
    if (profile.tables().heap.mode == HeapMode::off) {
        throw Error("this session's heap was not tracked");
    }
    FoldedStacks folded;
    for (const auto& [innermost, bytes] : HeapSurvey(profile, selection, job).curve.at_peak) {
        std::string text;
        for (Id chain = innermost; chain != 0 || text.empty(); chain = profile.chains().caller(chain)) {
            prepend_frame(text, plain_name(profile.chains().place(chain).label()));
        }
        folded[text] += bytes;
    }
    return folded;
}

FoldedStacks fold_calls(const Profile& profile, const Selection& selection, const Job& job) {
    if (first_stream_that(profile.tables().streams, &StreamTraits::is_trace) == nullptr) {
        throw Error("the call tree needs a trace, from `record --trace`");
    }
    const CallTree tree(profile, 0, selection, job);
    const std::vector<CallPath> paths = total_paths(tree, profile, selection, job.quiet());
    MemoryBudget budget(analysis_memory(profile.session()));
    MemoryBudget::Account account(&budget);
    FoldedStacks folded;
    for (const std::uint32_t index : wanted_paths(paths, tree.functions(), selection.function)) {
        std::string text;
        for (std::uint32_t path = index; path != 0; path = paths[path].parent) {
            prepend_frame(text, tree.functions()[paths[path].function].name);
        }
        account.charge(text.size());
        folded[text] += std::round(paths[index].own_accesses);
    }
    return folded;
}

FoldedStacks fold(const Profile& profile, const Selection& selection, FoldedView view, const Job& job) {
    switch (view) {
    case FoldedView::heap:
        return fold_heap(profile, selection, job);
    case FoldedView::calls:
        return fold_calls(profile, selection, job);
    default:
        return fold_samples(profile, selection, view == FoldedView::objects, job);
    }
}

} // namespace

void write_folded(std::ostream& out, const Profile& profile, const Selection& selection, FoldedView view,
                  const Job& job) {
    for (const auto& [stack, amount] : fold(profile, selection, view, job)) {
        if (amount > 0) {
            out << fmt::format("{} {:.0f}\n", stack, std::max(std::round(amount), 1.0));
        }
    }
}

} // namespace memsample
