#include "recorder/pipeline.hpp"

#include "os/clock.hpp"
#include "represent/rank_director.hpp"
#include "represent/trace_director.hpp"

#include <sys/mman.h>

namespace memsample {

Pipeline::Pipeline(SessionWriter& writer, RecordDecoder decoder, std::vector<EventRole> roles, SearchPaths paths,
                   std::stop_token hurry)
    : writer_(&writer), hurry_(std::move(hurry)), paths_(std::move(paths)), start_wall_time_(now(CLOCK_REALTIME)),
      decoder_(std::move(decoder)), roles_(std::move(roles)),
      converter_(std::make_unique<Converter>(writer, surroundings_, paths_, start_wall_time_)), time_reached_(now()),
      thread_([this] { run(); }) {
    if (roles_.back().pass > 0) {
        filter_.expect_doubles();
    }
}

Pipeline::~Pipeline() {
    finish();
}

void Pipeline::thin_samples(bool picks_windows) {
    thinner_.emplace(*writer_, picks_windows);
    converter_->divert_samples([this](const Sample& sample, SampleOrigin origin) {
        origin.is_in_window = director_ != nullptr && director_->take_sample(sample, origin);
        thinner_->add(sample, origin);
    });
}

AccessConverter& Pipeline::follow_agents(const Host& host, AgentLaunch& launch, const Stream& stream,
                                         const Topology& topology) {
    RankListener* rank_listener = nullptr;
    if (launch.options().agrees) {
        auto director = std::make_unique<RankDirector>(
            *writer_, launch.channel()->work, converter_->traced_codes(), agent::is_trace(launch.options().mode),
            RankDirector::Controls{[&launch] { launch.set_paused(true, agent::paused_between_probes); },
                                   [this] { accesses_->flush_trace(); }});
        rank_listener = director.get();
        director_ = director.get();
        outlet_ = std::move(director);
    } else if (stream.reduction == Reduction::representative) {
        auto director = std::make_unique<TraceDirector>(
            *writer_, host.kernel, stream, converter_->traced_codes(),
            TraceDirector::Controls{[&launch](bool is_on) { launch.set_paused(!is_on, agent::paused_between_probes); },
                                    [this] { accesses_->flush_trace(); }});
        director_ = director.get();
        outlet_ = std::move(director);
    } else if (stream.reduction == Reduction::approximate) {
        outlet_ = std::make_unique<ApproximateOutlet>(*writer_);
    } else {
        outlet_ = std::make_unique<ExactOutlet>(*writer_);
    }
    accesses_.emplace(launch, *writer_, *converter_, stream.id, topology, *outlet_, hurry_);
    if (rank_listener != nullptr) {
        accesses_->notes().set_rank_listener(*rank_listener);
    }
    return *accesses_;
}

Representation Pipeline::finish_representation() {
    const Representation of_samples = thinner_ ? thinner_->finish() : Representation{};
    return director_ != nullptr ? director_->finish() : of_samples;
}

bool Pipeline::is_full() const {
    constexpr std::size_t max_queued_bytes = 16 * mib;
    const std::lock_guard lock(mutex_);
    return queued_bytes_ >= max_queued_bytes;
}

/// The pipeline's thread may be busy with a large binary for as long as a short process lives.
void Pipeline::note_execs(ByteSpan records) try {
    for (ByteSpan record; !(record = take_record(records)).empty();) {
        const perf_event_header header = header_of(record);
        if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
            surroundings_.note_exec(ByteReader(record.subspan(sizeof header)).u32("pid"));
        }
    }
} catch (const FormatError&) {
    // The pipeline's thread meets the same record, and reports it.
    return;
}

void Pipeline::add(Round round) {
    note_execs(round.records);
    const std::lock_guard lock(mutex_);
    queued_bytes_ += round.records.capacity() + sizeof round;
    rounds_.push_back(std::move(round));
    changed_.notify_one();
}

void Pipeline::throw_if_failed() const {
    const std::lock_guard lock(mutex_);
    if (failure_) {
        std::rethrow_exception(failure_);
    }
}

Converter& Pipeline::finish() {
    {
        const std::lock_guard lock(mutex_);
        closed_ = true;
        changed_.notify_one();
    }
    if (thread_.joinable()) {
        thread_.join();
    }
    return *converter_;
}

void Pipeline::run() {
    try {
        convert_rounds();
    } catch (const std::exception&) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
    }
}

void Pipeline::convert_rounds() {
    // With the wait for sorting, this keeps the file less than a second behind.
    std::uint64_t flush_interval = 700 * millisecond;
    std::uint64_t last_flush = now();
    std::unique_lock lock(mutex_);
    while (true) {
        changed_.wait(lock, [this] { return closed_ || !rounds_.empty(); });
        if (rounds_.empty()) {
            break;
        }
        const Round& round = rounds_.front();
        lock.unlock();
        sort(round);
        convert(round.horizon);
        if (round.handover) {
            end_page_watch();
            hand_over(*round.handover);
        }
        attend_to_pages(round);
        if (round.counters) {
            writer_->add(*round.counters);
        }
        if (now() - last_flush >= flush_interval) {
            if (accesses_) {
                accesses_->flush();
            }
            writer_->flush();
            if (director_ != nullptr) {
                flush_interval = director_->next_flush_interval(flush_interval);
            }
            last_flush = now();
        }
        lock.lock();
        queued_bytes_ -= round.records.capacity() + sizeof round;
        rounds_.pop_front();
    }
    lock.unlock();
    convert(UINT64_MAX);
    end_page_watch();
}

void Pipeline::sort(const Round& round) {
    try {
        for (ByteSpan rest = round.records, record; !(record = take_record(rest)).empty();) {
            sorter_.add(decoder_.time_of(record), record);
            if (header_of(record).type == PERF_RECORD_MMAP2 && !hurry_.stop_requested()) {
                const auto mapping = std::get<MmapRecord>(decoder_.decode(record).body);
                if ((mapping.protection & PROT_EXEC) != 0 && !is_anonymous(mapping.path) &&
                    filter_.follows(mapping.pid)) {
                    surroundings_.open_early(mapping);
                }
            }
        }
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        note_bad_record(error);
    }
}

void Pipeline::convert_record(std::uint64_t time, ByteSpan bytes) {
    if (hurry_.stop_requested()) {
        ++dropped_records_;
        return;
    }
    time_reached_.store(time, std::memory_order_relaxed);
    if (accesses_) {
        // Unlike a bad record, a failure here leaves nothing to go on with.
        accesses_->advance(time);
    }
    try {
        const PerfRecord record = decoder_.decode(bytes);
        if (!filter_.passes(record, roles_[record.event])) {
            return;
        }
        if (accesses_) {
            accesses_->before(record);
        }
        converter_->add(record, roles_[record.event]);
        if (accesses_) {
            accesses_->after(record);
        }
    } catch (const std::bad_alloc&) {
        throw;
    } catch (const std::exception& error) {
        note_bad_record(error);
        writer_->add(Gap{0, GapKind::lost, time, time, 1});
    }
}

void Pipeline::convert(std::uint64_t horizon) {
    if (accesses_) {
        accesses_->scan(horizon);
    }
    sorter_.release(horizon, [this](std::uint64_t time, ByteSpan bytes) { convert_record(time, bytes); });
    if (accesses_) {
        accesses_->advance(UINT64_MAX);
    }
    if (thinner_ && horizon != UINT64_MAX) {
        thinner_->advance(horizon);
    }
    if (director_ != nullptr) {
        director_->advance(horizon);
    }
    if (!hurry_.stop_requested()) {
        converter_->watcher().look(horizon);
    }
}

void Pipeline::watch_pages(PageWatchSettings settings, bool is_sampling) {
    page_settings_ = std::move(settings);
    // A command that sets how long to record may be the load, so the marks are cleared before it starts.
    if (is_sampling) {
        start_page_watch();
    }
}

void Pipeline::start_page_watch() {
    if (page_settings_ && !page_watch_) {
        page_watch_.emplace(*writer_, *converter_, *page_settings_);
        // The next file of a rotation starts afresh.
        page_settings_->birth.reset();
    }
}

void Pipeline::attend_to_pages(const Round& round) {
    if (round.is_sampling) {
        start_page_watch();
    }
    if (page_watch_ && !hurry_.stop_requested()) {
        page_watch_->attend();
    }
}

void Pipeline::end_page_watch() {
    if (page_watch_) {
        page_watch_->finish();
        page_watch_.reset();
    }
}

void Pipeline::hand_over(const Handover& handover) {
    writer_ = handover.next;
    noted_bad_record_ = false;
    auto next = std::make_unique<Converter>(*writer_, surroundings_, paths_, start_wall_time_);
    next->succeed(*converter_);
    handover.retire(std::exchange(converter_, std::move(next)));
    surroundings_.forget_unused();
}

void Pipeline::note_bad_record(const std::exception& error) {
    if (!std::exchange(noted_bad_record_, true)) {
        writer_->add(Note{fmt::format("Some of the kernel's records could not be used: {}.", error.what())});
    }
}

} // namespace memsample
