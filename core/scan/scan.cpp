#include "scan/scan.hpp"

#include "profile/thread_histories.hpp"
#include "profile/trace_model.hpp"
#include "scan/chunk_pool.hpp"
#include "scan/row_feeder.hpp"
#include "scan/scan_plan.hpp"
#include "support/parallel.hpp"

#include <deque>

namespace memsample {
namespace {

/// What one portion uses on its way through the stages.
struct Workbench {
    RowFeeder feeder;
    std::vector<std::shared_ptr<DecodedChunk>> chunks;
};

/// Each portion passes five stages. Decoding and the accumulators that take any order run on all cores. Distances, the
/// model of the machine and the accumulators that need an order take one portion at a time, while the other cores work
/// on its neighbours.
class ScanRun {
public:
    ScanRun(const Profile& profile, const std::vector<std::unique_ptr<Reading>>& readings, const Job& job)
        : profile_(profile), job_(job) {
        ThreadHistories::Wants wants{.nearest_distance = UINT64_MAX};
        for (const std::unique_ptr<Reading>& reading : readings) {
            add_reader(*reading, wants);
        }
        histories_.emplace(profile.session(), wants);
        plan_ = plan_scan(profile.session(), chunks_to_read(), strictest_merge());
    }

    void run() {
        // With two portions more than cores, none need wait for a stage that keeps the order.
        const std::size_t depth = plan_.portions.size() > 1 ? std::min(usable_cores() + 2, Reading::lanes) : 1;
        for (std::size_t count = 0; count < depth; ++count) {
            benches_.push_back({RowFeeder(profile_)});
        }
        run_pipeline(plan_.portions.size(), depth,
                     {{Stage::Pace::parallel, [this](std::size_t portion) { decode(portion); }},
                      {Stage::Pace::in_order, [this](std::size_t portion) { follow_threads(portion); }},
                      {Stage::Pace::in_order, [this](std::size_t portion) { run_model(portion); }},
                      {Stage::Pace::parallel, [this](std::size_t portion) { add_in_any_order(portion); }},
                      {Stage::Pace::in_order, [this](std::size_t portion) { add_in_order(portion); }}});
    }

private:
    void add_reader(Reading& reading, ThreadHistories::Wants& wants) {
        const auto any_stream = [&](bool StreamTraits::*trait) {
            return std::ranges::any_of(reading.streams.streams,
                                       [&](Id id) { return traits_of(profile_.tables().streams[id]).*trait; });
        };
        RowFilter filter(profile_, reading.selection, reading.streams, reading.needs);
        const bool has_trace = any_stream(&StreamTraits::is_trace);
        const bool needs_distances = has_trace && reading.needs.fields.has(Field::distance);
        const bool needs_addresses = any_stream(&StreamTraits::makes_up_addresses) && filter.needs_made_up_addresses();
        if (needs_distances) {
            wants.nearest_distance = std::min(wants.nearest_distance, reading.needs.nearest_distance);
        }
        if (needs_distances && reading.needs.fields.has(Field::fate) && !model_) {
            model_.emplace(profile_.tables(), reading.needs.cache);
        }
        if (needs_distances || needs_addresses) {
            wants.made_up_addresses = true;
            wants.seed = reading.selection.seed;
        }
        ScanReader& reader =
            readers_.emplace_back(ScanReader{reading, std::move(filter),
                                             choose_chunks(profile_, reading.selection, reading.streams, reading.needs,
                                                           needs_distances || needs_addresses, job_.quiet()),
                                             needs_distances});

        // One recorder writes its samples in time order already.
        const bool is_joined = !profile_.session().joined_files().empty();
        const Order order = reading.needs.order;
        if ((order >= Order::process_time && has_trace) || (order == Order::time && is_joined)) {
            reader.merger.emplace(profile_.tables(), reader.filter.fields());
        }
    }

    bool is_in_history(std::size_t chunk) const {
        return std::ranges::any_of(readers_,
                                   [&](const ScanReader& reader) { return reader.chunks.in_history[chunk] != 0; });
    }

    bool needs_distances_of(std::size_t chunk) const {
        return std::ranges::any_of(readers_, [&](const ScanReader& reader) {
            return reader.needs_distances && reader.chunks.in_history[chunk] != 0;
        });
    }

    std::vector<std::size_t> chunks_to_read() const {
        std::vector<std::size_t> chunks;
        for (std::size_t chunk = 0; chunk < profile_.session().sample_chunks().size(); ++chunk) {
            if (is_in_history(chunk) ||
                std::ranges::any_of(readers_, [&](const ScanReader& reader) { return reader.wants(chunk); })) {
                chunks.push_back(chunk);
            }
        }
        return chunks;
    }

    Order strictest_merge() const {
        Order order = Order::thread;
        for (const ScanReader& reader : readers_) {
            order = reader.merger ? std::max(order, reader.reading.needs.order) : order;
        }
        return order;
    }

    Workbench& bench_of(std::size_t portion) { return benches_[portion % benches_.size()]; }

    void decode(std::size_t portion) {
        for (const PlannedChunk& planned : plan_.portions[portion].chunks) {
            job_.step(0, 0);
            FieldSet fields;
            for (const ScanReader& reader : readers_) {
                fields |= reader.wants(planned.index) ? reader.fields() : FieldSet{};
            }
            const StoredChunk& stored = profile_.session().sample_chunks()[planned.index];
            bench_of(portion).chunks.emplace_back(pool_.lend_for(stored))->decode(profile_.session(), stored, fields);
        }
    }

    void follow_threads(std::size_t portion) {
        for (std::size_t place = 0; const PlannedChunk& planned : plan_.portions[portion].chunks) {
            if (DecodedChunk& chunk = *bench_of(portion).chunks[place++]; is_in_history(planned.index)) {
                histories_->add(chunk, needs_distances_of(planned.index));
            }
        }
    }

    void run_model(std::size_t portion) {
        for (const std::shared_ptr<DecodedChunk>& chunk : bench_of(portion).chunks) {
            if (model_ && !chunk->trace.fates.empty()) {
                model_->add(*chunk);
            }
        }
    }

    void add_in_any_order(std::size_t portion) {
        Workbench& bench = bench_of(portion);
        for (std::size_t place = 0; const PlannedChunk& planned : plan_.portions[portion].chunks) {
            feed(*bench.chunks[place++], planned.index, portion % Reading::lanes, bench,
                 [](const ScanReader& reader) { return reader.reading.needs.order == Order::any; });
        }
    }

    void add_in_order(std::size_t portion) {
        job_.step(plan_.portions[portion].rows_before, plan_.rows);
        Workbench& bench = bench_of(portion);
        const std::vector<PlannedChunk>& chunks = plan_.portions[portion].chunks;
        for (std::size_t place = 0; place < chunks.size(); ++place) {
            const std::shared_ptr<const DecodedChunk> chunk = std::move(bench.chunks[place]);
            const bool is_of_bursts = !chunk->is_trace() && (chunk->stored.streams & burst_bits_) != 0;
            feed(*chunk, chunks[place].index, 0, bench, [&](const ScanReader& reader) {
                return reader.reading.needs.order != Order::any && (!reader.merger || is_of_bursts);
            });
            for (ScanReader& reader : readers_) {
                if (reader.merger && reader.wants(chunks[place].index) && !is_of_bursts) {
                    reader.merger->add(chunk);
                }
            }
            if (place + 1 == chunks.size() || chunks[place].horizon == UINT64_MAX) {
                release_merged(chunks[place].horizon, bench);
            }
        }
        bench.chunks.clear();
    }

    /// Gives a chunk's rows to the readers that want them and are `chosen`.
    template <class Chosen>
    void feed(const DecodedChunk& chunk, std::size_t index, std::size_t lane, Workbench& bench, Chosen chosen) {
        std::vector<const ScanReader*> readers;
        for (const ScanReader& reader : readers_) {
            if (reader.wants(index) && chosen(reader)) {
                readers.push_back(&reader);
            }
        }
        bench.feeder.feed(chunk, index, readers, lane);
    }

    void release_merged(std::uint64_t horizon, Workbench& bench) {
        for (ScanReader& reader : readers_) {
            if (!reader.merger) {
                continue;
            }
            reader.merger->release(horizon, [&](const Rows& rows, Range interval) {
                job_.step(0, 0);
                bench.feeder.feed_merged(rows, interval, reader);
            });
        }
    }

    const Profile& profile_;
    const Job& job_;
    std::uint32_t burst_bits_ = streams_that(profile_, &StreamTraits::is_censored).stream_bits();
    ChunkPool pool_; ///< It comes before all that holds its chunks.
    std::deque<ScanReader> readers_;
    std::optional<ThreadHistories> histories_;
    std::optional<TraceModel> model_;
    ScanPlan plan_;
    std::vector<Workbench> benches_;
};

/// The accumulator of for_each_batch.
struct BatchTaker {
    Needs wanted;
    const std::function<void(const Batch&)>& take;

    Needs needs() const { return wanted; }
    void add(const Batch& batch) const { take(batch); }
};

} // namespace

void Scan::run(const Job& job) {
    ScanRun(profile_, readings_, job).run();
    for (const std::unique_ptr<Reading>& reading : readings_) {
        job.step(0, 0);
        reading->merge_lanes();
    }
}

void for_each_batch(const Profile& profile, const Selection& selection, const StreamChoice& streams, const Needs& needs,
                    const Job& job, const std::function<void(const Batch&)>& take) {
    scan_for(profile, selection, streams, BatchTaker{needs, take}, job);
}

} // namespace memsample
