#include "analysis/calls/call_tree.hpp"

#include "profile/thread_histories.hpp"
#include "scan/scan.hpp"

#include <set>

namespace memsample {
namespace {

/// Gives a count that the function has had before in place of a new one, where one is near enough.
class CountSnapper {
public:
    explicit CountSnapper(double tolerance) : tolerance_(tolerance) {}

    std::uint64_t snap(std::uint32_t function, std::uint64_t count) {
        const auto slack = static_cast<std::uint64_t>(tolerance_ * static_cast<double>(count));
        if (slack == 0) {
            return count;
        }
        known_.resize(std::max<std::size_t>(known_.size(), function + 1));
        std::set<std::uint64_t>& known = known_[function];
        const auto above = known.lower_bound(count);
        const std::uint64_t up = above != known.end() ? *above - count : UINT64_MAX;
        const std::uint64_t down = above != known.begin() ? count - *std::prev(above) : UINT64_MAX;
        if (std::min(up, down) > slack) {
            known.insert(above, count);
            return count;
        }
        return up < down ? count + up : count - down;
    }

private:
    double tolerance_;
    std::vector<std::set<std::uint64_t>> known_; ///< by function
};

} // namespace

/// Builds the strands of one thread.
class CallTree::Builder final : public CallListener {
public:
    Builder(CallTree& tree, const Tables& tables, CountSnapper& snapper, Id thread)
        : tree_(tree), tables_(tables), snapper_(snapper), account_(tree.budget_.get()),
          unwinder_(tables, tree.functions_, *this), strand_{thread} {}

    void add(const Batch& batch) {
        const TraceHead& head = *batch.trace;
        if (batch.first_row == 0) {
            next_mark_ = 0;
            if (head.window != window_) {
                finish();
            }
            window_ = head.window;
        }
        const ColumnView sites = batch[Field::site];
        for (std::size_t row = 0; row < sites.size();) {
            for (; next_mark_ < head.marks.size() && head.marks[next_mark_].row <= batch.first_row + row;
                 ++next_mark_) {
                if (head.marks[next_mark_].lapse == Lapse::untraced) {
                    finish();
                }
                add_mark(head.marks[next_mark_]);
            }
            const std::size_t end = next_mark_ < head.marks.size()
                                        ? std::min(sites.size(), head.marks[next_mark_].row - batch.first_row)
                                        : sites.size();
            rows_ += end - row;
            unwinder_.add(sites.subspan(row, end - row), batch[Field::address].subspan(row, end - row));
            row = end;
        }
        if (next_mark_ < head.marks.size() && head.marks[next_mark_].row == batch.first_row + sites.size()) {
            add_mark(head.marks[next_mark_++]);
        }
    }

    void finish() {
        unwinder_.finish();
        if (rows_ > 0) {
            place_laps(0, 0);
            if (strand_.laps.empty() || strand_.laps.back().end < stored_rows_) {
                strand_.laps.push_back({stored_rows_, last_mark_.value_or(0)});
            }
            strand_.window = window_;
            strand_.weight = tables_.windows[window_].weight();
            strand_.root = tree_.graph_.intern(CallGraph::no_function, frames_.front().items.take(), 0);
            tree_.strands_.push_back(std::exchange(strand_, {strand_.thread}));
        }
        rows_ = marked_rows_ = true_rows_ = stored_rows_ = placed_laps_ = 0;
        last_mark_.reset();
    }

private:
    struct OpenCall {
        std::uint32_t function = CallGraph::no_function;
        std::uint64_t before = 0; ///< its caller's accesses since that one's last call
        ItemList items;
    };

    /// Time with no access, as in a system call, goes to the access before it.
    void add_mark(const TimeMark& mark) {
        constexpr std::uint64_t brief = 20 * microsecond;
        std::vector<Lap>& laps = strand_.laps;
        const std::uint64_t start = std::exchange(last_mark_, mark.time).value_or(mark.time);
        const std::uint64_t elapsed = mark.time - std::min(start, mark.time);
        const std::uint64_t marked = std::exchange(marked_rows_, rows_);
        account_.charge(2 * sizeof(Lap));
        if (rows_ > 0 && rows_ > marked) {
            laps.push_back({rows_, start, elapsed});
        } else if (rows_ > 0 && mark.lapse == Lapse::ran && !laps.empty()) {
            if (elapsed < brief || placed_laps_ == laps.size()) {
                laps.back().duration += elapsed;
            } else {
                --laps.back().end;
                laps.push_back({rows_, start, elapsed});
            }
        }
    }

    /// Moves the laps that end within the next accesses to where those are stored; with none, all that are left.
    void place_laps(std::uint64_t accesses, std::uint64_t stored) {
        // The last lap may yet be split, until an access follows it.
        const std::uint64_t limit = accesses > 0 ? true_rows_ + accesses : UINT64_MAX;
        for (std::vector<Lap>& laps = strand_.laps; placed_laps_ < laps.size() && laps[placed_laps_].end < limit;
             ++placed_laps_) {
            std::uint64_t& end = laps[placed_laps_].end;
            const std::uint64_t into = end - std::min(end, true_rows_);
            end =
                stored_rows_ + (stored == accesses
                                    ? into
                                    : static_cast<std::uint64_t>(ratio(into, accesses) * static_cast<double>(stored)));
        }
        true_rows_ += accesses;
        stored_rows_ += stored;
    }

    std::uint64_t take_own_accesses() {
        const std::uint64_t accesses = std::exchange(own_accesses_, 0);
        const std::uint64_t stored = snapper_.snap(frames_[depth_].function, accesses);
        if (accesses > 0) {
            place_laps(accesses, stored);
        }
        return stored;
    }

    void enter(std::uint32_t function) override {
        const std::uint64_t before = take_own_accesses();
        if (++depth_ == frames_.size()) {
            account_.charge(2 * kib);
            frames_.emplace_back();
        }
        frames_[depth_].function = function;
        frames_[depth_].before = before;
        ++tree_.calls_;
    }

    void run(std::uint64_t accesses) override { own_accesses_ += accesses; }

    void leave() override {
        const std::uint64_t after = take_own_accesses();
        OpenCall& call = frames_[depth_--];
        const std::uint32_t node = tree_.graph_.intern(call.function, call.items.take(), after);
        frames_[depth_].items.add(tree_.graph_, {call.before, node, 1});
    }

    CallTree& tree_;
    const Tables& tables_;
    CountSnapper& snapper_;
    MemoryBudget::Account account_;
    CallUnwinder unwinder_;
    Strand strand_;
    Id window_ = 0;
    std::vector<OpenCall> frames_{1};
    std::size_t depth_ = 0;
    std::uint64_t own_accesses_ = 0;
    std::size_t next_mark_ = 0;
    std::optional<std::uint64_t> last_mark_;
    std::uint64_t marked_rows_ = 0;
    std::uint64_t rows_ = 0;        ///< given to the unwinder
    std::uint64_t true_rows_ = 0;   ///< that have come back from it, and are stored
    std::uint64_t stored_rows_ = 0; ///< what those count as
    std::size_t placed_laps_ = 0;
};

CallTree::CallTree(const Profile& profile, double tolerance, const Selection& selection, const Job& job)
    : tolerance_(tolerance), functions_(profile.tables()),
      budget_(std::make_unique<MemoryBudget>(analysis_memory(profile.session()))), graph_(*budget_) {
    CountSnapper snapper(tolerance);
    std::map<Id, Builder> builders;
    const auto build = [&](const Batch& batch) {
        if (batch.trace != nullptr) {
            builders.try_emplace(batch.trace->thread, *this, profile.tables(), snapper, batch.trace->thread)
                .first->second.add(batch);
        }
    };
    if (has_call_tree(profile.tables())) {
        // Only the addresses of calls and returns matter, and those are always stored.
        const Needs needs{.fields = {Field::site, Field::address}, .made_up_addresses = false};
        for_each_batch(profile, selection.only_threads(), streams_that(profile, &StreamTraits::is_trace), needs, job,
                       build);
    }
    for (auto& [thread, builder] : builders) {
        builder.finish();
    }
    graph_.seal();
}

std::uint64_t CallTree::bytes() const {
    std::uint64_t bytes = graph_.bytes();
    for (const Strand& strand : strands_) {
        bytes += sizeof strand + sizeof(Lap) * strand.laps.size();
    }
    return bytes;
}

bool has_call_tree(const Tables& tables) {
    const Stream* const trace = first_stream_that(tables.streams, &StreamTraits::is_trace);
    return trace != nullptr && trace->filter.empty();
}

} // namespace memsample
