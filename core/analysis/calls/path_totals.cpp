#include "analysis/calls/path_totals.hpp"

#include "analysis/phases/phases.hpp"
#include "profile/function_names.hpp"
#include "profile/thread_histories.hpp"
#include "scan/stand_ins.hpp"

#include <cmath>
#include <unordered_map>

namespace memsample {
namespace {

/// Accesses of a strand that are selected, and all take the same time.
struct Span {
    Range rows;
    double time_each = 0;
};

/// In stored times, and in order.
std::vector<Range> stored_times(const Profile& profile, const Selection& selection, const Job& job) {
    const Range wanted = selection.time.value_or(Range{});
    std::vector<Range> times =
        selection.phase ? phases_of(profile, job.quiet()).times_of(*selection.phase, wanted) : std::vector{wanted};
    std::erase_if(times, [](const Range& time) { return time.begin >= time.end; });
    const std::uint64_t start = profile.session().start_time();
    for (Range& time : times) {
        time = {time.begin == 0 ? 0 : start + std::min(time.begin, UINT64_MAX - start),
                start + std::min(time.end, UINT64_MAX - start)};
    }
    return times;
}

std::vector<Span> selected_spans(const CallTree::Strand& strand, const std::vector<Range>& times) {
    std::vector<Span> spans;
    std::uint64_t begin = 0;
    for (const CallTree::Lap& lap : strand.laps) {
        const std::uint64_t rows = lap.end - std::min(begin, lap.end);
        const auto row_at = [&](std::uint64_t time) {
            if (time <= lap.start_time) {
                return begin;
            }
            const std::uint64_t into = time - lap.start_time;
            const double part = into >= lap.duration ? 1 : ratio(into, lap.duration);
            return begin + static_cast<std::uint64_t>(std::ceil(part * static_cast<double>(rows)));
        };
        for (auto time = std::ranges::upper_bound(times, lap.start_time, {}, &Range::end);
             time != times.end() && row_at(time->begin) < begin + rows; ++time) {
            spans.push_back({{row_at(time->begin), row_at(time->end)}, ratio(lap.duration, rows)});
        }
        begin += rows;
    }
    std::erase_if(spans, [](const Span& span) { return span.rows.begin == span.rows.end; });
    return spans;
}

/// It descends only into the calls that straddle the end of a span. All others are counted up for their node and
/// path, and each such pair is then handed down once, from the highest node to the lowest.
class PathQuery {
public:
    PathQuery(const CallGraph& graph, std::uint64_t memory, const Job& job)
        : graph_(graph), job_(job), budget_(memory) {}

    void add(const CallTree::Strand& strand, std::uint64_t ranks, std::vector<Span> spans) {
        spans_ = std::move(spans);
        next_span_ = 0;
        weight_ = strand.weight * static_cast<double>(ranks);
        descend(strand.root, 0, 0);
    }

    std::vector<CallPath> finish() {
        for (std::size_t node = graph_.size(); node-- > 0;) {
            if (node % 4096 == 0) {
                job_.step(0, 0);
            }
            hand_down(static_cast<std::uint32_t>(node));
        }
        for (std::size_t index = paths_.size(); index-- > 0;) {
            CallPath& path = paths_[index];
            path.accesses += path.own_accesses;
            path.time += path.own_time;
            if (index > 0) {
                paths_[path.parent].accesses += path.accesses;
                paths_[path.parent].time += path.time;
            }
        }
        return std::move(paths_);
    }

private:
    /// Whole instances of one node under one path.
    struct Instances {
        std::uint32_t path = 0;
        double count = 0;
        double time_each = 0; ///< summed over them: the time of one access
    };

    std::uint32_t path_into(std::uint32_t node, std::uint32_t parent) {
        const std::uint32_t function = graph_[node].function;
        if (function == CallGraph::no_function) {
            return parent;
        }
        const auto [known, added] = children_.try_emplace(std::uint64_t{parent} << 32 | function, paths_.size());
        if (added) {
            account_.charge(4 * sizeof(CallPath));
            paths_.push_back({parent, function, paths_[parent].depth + 1});
        }
        return known->second;
    }

    static void merge(std::vector<Instances>& list) {
        std::ranges::sort(list, {}, &Instances::path);
        std::size_t kept = 0;
        for (const Instances& entry : list) {
            if (kept > 0 && list[kept - 1].path == entry.path) {
                list[kept - 1].count += entry.count;
                list[kept - 1].time_each += entry.time_each;
            } else {
                list[kept++] = entry;
            }
        }
        list.resize(kept);
    }

    void defer(std::uint32_t node, const Instances& instances) {
        std::vector<Instances>& list = waiting_[node];
        if (!list.empty() && list.back().path == instances.path) {
            list.back().count += instances.count;
            list.back().time_each += instances.time_each;
            return;
        }
        if (list.size() == list.capacity()) {
            merge(list);
            const std::size_t wanted = std::max(2 * list.size() + 1, list.capacity());
            account_.charge((wanted - list.capacity()) * sizeof(Instances));
            list.reserve(wanted);
        }
        list.push_back(instances);
    }

    void add_own(std::uint32_t path, std::uint64_t accesses, double count, double time_each) {
        paths_[path].own_accesses += static_cast<double>(accesses) * count;
        paths_[path].own_time += static_cast<double>(accesses) * time_each;
    }

    void hand_down(std::uint32_t node) {
        std::vector<Instances> list = std::move(waiting_[node]);
        merge(list);
        for (const Instances& instances : list) {
            const std::uint32_t path = path_into(node, instances.path);
            paths_[path].calls += graph_[node].function != CallGraph::no_function ? instances.count : 0;
            add_own(path, graph_[node].after, instances.count, instances.time_each);
            for (const CallGraph::Item& item : graph_.items(node)) {
                add_own(path, item.before * item.repeats, instances.count, instances.time_each);
                defer(item.node, {path, instances.count * item.repeats, instances.time_each * item.repeats});
            }
        }
    }

    /// The first span that ends after the row; rows must not fall from call to call.
    const Span* span_from(std::uint64_t row) {
        while (next_span_ < spans_.size() && spans_[next_span_].rows.end <= row) {
            ++next_span_;
        }
        return next_span_ < spans_.size() ? &spans_[next_span_] : nullptr;
    }

    void add_own_rows(std::uint32_t path, std::uint64_t row, std::uint64_t end) {
        for (const Span* span = nullptr; row < end && (span = span_from(row)) != nullptr && span->rows.begin < end;) {
            const std::uint64_t first = std::max(row, span->rows.begin);
            row = std::min(end, span->rows.end);
            add_own(path, row - first, weight_, weight_ * span->time_each);
        }
    }

    void descend(std::uint32_t node, std::uint32_t parent, std::uint64_t row) {
        const std::uint32_t path = path_into(node, parent);
        if (const Span* const span = span_from(row); path != parent && span != nullptr && span->rows.contains(row)) {
            paths_[path].calls += weight_;
        }
        for (const CallGraph::Item& item : graph_.items(node)) {
            const std::uint64_t length = item.before + graph_[item.node].accesses;
            for (std::uint64_t left = item.repeats; left > 0 && length > 0;) {
                const Span* const span = span_from(row);
                if (span == nullptr) {
                    return;
                }
                const bool is_within = span->rows.contains(row);
                std::uint64_t whole = std::min(left, ((is_within ? span->rows.end : span->rows.begin) - row) / length);
                if (whole == 0) {
                    add_own_rows(path, row, row + item.before);
                    descend(item.node, path, row + item.before);
                    whole = 1;
                } else if (is_within) {
                    const double count = weight_ * static_cast<double>(whole);
                    add_own(path, item.before, count, count * span->time_each);
                    defer(item.node, {path, count, count * span->time_each});
                }
                row += whole * length;
                left -= whole;
            }
        }
        add_own_rows(path, row, row + graph_[node].after);
    }

    const CallGraph& graph_;
    const Job& job_;
    MemoryBudget budget_;
    MemoryBudget::Account account_{&budget_};
    std::vector<CallPath> paths_{1};
    std::unordered_map<std::uint64_t, std::uint32_t> children_;
    std::vector<std::vector<Instances>> waiting_{graph_.size()}; ///< by node
    std::vector<Span> spans_;
    std::size_t next_span_ = 0;
    double weight_ = 1;
};

} // namespace

std::vector<CallPath> total_paths(const CallTree& tree, const Profile& profile, const Selection& selection,
                                  const Job& job) {
    const std::vector<Range> times = stored_times(profile, selection, job);
    const std::vector<char> threads = selected_threads(profile.tables(), selection);
    PathQuery query(tree.graph(), analysis_memory(profile.session()), job);
    const StandIns stand_ins(profile.tables(), selection);
    for (const CallTree::Strand& strand : tree.strands()) {
        job.step(0, 0);
        if (threads[strand.thread < threads.size() ? strand.thread : 0] != 0) {
            query.add(strand, stand_ins.ranks_of(strand.window), selected_spans(strand, times));
        }
    }
    return query.finish();
}

std::vector<std::uint32_t> wanted_paths(const std::vector<CallPath>& paths, const Functions& functions,
                                        const std::string& glob) {
    std::vector<char> is_wanted(paths.size(), glob.empty() ? 1 : 0);
    if (!glob.empty()) {
        std::map<std::uint32_t, bool> verdicts;
        for (std::size_t index = 1; index < paths.size(); ++index) {
            const auto [verdict, added] = verdicts.try_emplace(paths[index].function);
            verdict->second = added ? name_matches(glob, functions[paths[index].function].name) : verdict->second;
            is_wanted[index] = verdict->second || is_wanted[paths[index].parent] != 0 ? 1 : 0;
        }
        for (std::size_t index = paths.size(); index-- > 1;) {
            is_wanted[paths[index].parent] = std::max(is_wanted[paths[index].parent], is_wanted[index]);
        }
    }
    std::vector<std::uint32_t> wanted;
    for (std::uint32_t index = 1; index < paths.size(); ++index) {
        if (is_wanted[index] != 0 && paths[index].accesses > 0) {
            wanted.push_back(index);
        }
    }
    // A caller weighs as much as any callee, and so stays ahead of them.
    std::ranges::stable_sort(wanted, std::greater(), [&](std::uint32_t index) { return paths[index].accesses; });
    return wanted;
}

} // namespace memsample
