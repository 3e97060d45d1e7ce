#include "analysis/loop_accesses.hpp"

#include "profile/loop_map.hpp"
#include "scan/row_filter.hpp"
#include "scan/scan.hpp"

namespace memsample {
namespace {

/// Keeps for each loop the batch that has the most of its accesses, and of equal ones the earliest.
class FullestBatches {
public:
    FullestBatches(const Profile& profile, const std::vector<Id>& loops, Id object, std::optional<Draw> draw)
        : loop_map_(loops_of(profile)), loops_(loops), object_(object), draw_(draw), best_(loops.size()) {}

    Needs needs() const { return {.fields = {Field::thread, Field::time}, .objects = true, .draw = draw_}; }

    void add(const Batch& batch) {
        for (std::size_t index = 0; index < loops_.size(); ++index) {
            std::size_t count = 0;
            std::size_t first = 0;
            std::size_t last = 0;
            for (std::size_t row = 0; row < batch.size && (count == 0 || row < first + excerpt_accesses); ++row) {
                if (counts(loops_[index], batch, row)) {
                    first = count++ == 0 ? row : first;
                    last = row;
                }
            }
            if (count > 0 && best_[index].loses_to(count, batch[Field::time][first])) {
                best_[index] = {count, cut(loops_[index], batch, first, last)};
            }
        }
    }

    void merge(FullestBatches& other) {
        for (std::size_t index = 0; index < best_.size(); ++index) {
            if (Candidate& theirs = other.best_[index]; best_[index].loses_to(theirs.count, theirs.found.time)) {
                best_[index] = std::move(theirs);
            }
        }
    }

    LoopAccesses result() && {
        constexpr std::size_t enough = 32;
        auto best = std::ranges::find_if(best_, [](const Candidate& one) { return one.count >= enough; });
        best = best != best_.end() ? best : std::ranges::max_element(best_, {}, &Candidate::count);
        return best != best_.end() ? std::move(best->found) : LoopAccesses{};
    }

private:
    struct Candidate {
        std::size_t count = 0;
        LoopAccesses found;

        bool loses_to(std::size_t other_count, std::uint64_t time) const {
            return other_count > count || (other_count == count && time < found.time);
        }
    };

    bool counts(Id loop, const Batch& batch, std::size_t row) const {
        return loop_map_.loop_of(batch[Field::site][row]) == loop && batch[Field::address][row] != 0 &&
               (object_ == 0 || batch.objects[row] == object_);
    }

    static LoopAccesses cut(Id loop, const Batch& batch, std::size_t first, std::size_t last) {
        LoopAccesses found{loop, static_cast<Id>(batch[Field::thread][first]), batch[Field::time][first]};
        for (std::size_t row = first; row <= last; ++row) {
            if (batch[Field::address][row] != 0) {
                found.accesses.push_back({batch[Field::address][row], static_cast<Id>(batch[Field::site][row]),
                                          static_cast<Id>(batch[Field::region][row]),
                                          static_cast<Id>(batch.objects[row])});
            }
        }
        return found;
    }

    const LoopMap& loop_map_;
    const std::vector<Id>& loops_;
    Id object_;
    std::optional<Draw> draw_;
    std::vector<Candidate> best_;
};

/// Gives one excerpt to `batches` as a scan would, so that a selection means the same for it as for samples.
void add_excerpt(const Profile& profile, std::span<const ExcerptRow> excerpt, Id stream, const RowFilter& filter,
                 FullestBatches& batches) {
    const Burst& burst = profile.tables().bursts[excerpt.front().burst];
    SampleColumns columns;
    columns.values.fill(Column(excerpt.size()));
    Column objects(excerpt.size());
    for (std::size_t row = 0; row < excerpt.size(); ++row) {
        columns[Field::stream][row] = stream;
        columns[Field::thread][row] = profile.tables().threads.checked(burst.thread);
        columns[Field::time][row] = burst.start;
        columns[Field::site][row] = excerpt[row].site;
        columns[Field::region][row] = excerpt[row].region;
        columns[Field::address][row] = excerpt[row].address;
        objects[row] = profile.objects().find(excerpt[row].region, excerpt[row].address, excerpt[row].site);
    }
    Rows rows{.size = excerpt.size(), .repeats = Rows::no_repeats(excerpt.size())};
    std::ranges::copy(columns.values, rows.columns.values.begin());
    RowFilter::Buffers buffers;
    batches.add(filter.pick(rows, objects, buffers));
}

void add_excerpts(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                  FullestBatches& batches, const Job& job) {
    const RowFilter filter(profile, selection, streams, batches.needs());
    const std::vector<StoredChunk>& chunks = profile.session().excerpt_chunks();
    for (std::size_t done = 0; const StoredChunk& chunk : chunks) {
        job.step(done++, chunks.size());
        const std::vector<ExcerptRow> rows = profile.session().read_excerpts(chunk);
        for (std::span<const ExcerptRow> rest = rows; !rest.empty();) {
            const std::span<const ExcerptRow> longest = rest.first(std::min(rest.size(), excerpt_accesses));
            const auto end =
                std::ranges::find_if(longest, [&](const ExcerptRow& row) { return row.burst != rest.front().burst; });
            add_excerpt(profile, {longest.begin(), end}, streams.streams.front(), filter, batches);
            rest = rest.subspan(static_cast<std::size_t>(end - longest.begin()));
        }
    }
}

} // namespace

LoopAccesses find_loop_accesses(const Profile& profile, const Selection& selection, const StreamChoice& streams,
                                const std::vector<Id>& loops, Id object, const Job& job) {
    if (streams.traits.is_censored) {
        FullestBatches batches(profile, loops, object, std::nullopt);
        add_excerpts(profile, selection, streams, batches, job);
        return std::move(batches).result();
    }
    const auto search = [&](std::optional<Draw> draw, const Job& part) {
        return scan_for(profile, selection, streams, FullestBatches(profile, loops, object, draw), part).result();
    };
    LoopAccesses found = search(Draw{32, 1 << 21}, job.part(0, 0.5));
    // A draw can miss a loop that ran only briefly.
    return found.accesses.empty() ? search(std::nullopt, job.part(0.5, 1)) : found;
}

} // namespace memsample
