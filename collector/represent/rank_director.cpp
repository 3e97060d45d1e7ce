#include "represent/rank_director.hpp"

namespace memsample {

void RankDirector::take(Chunk chunk, Id thread, std::uint32_t /*tid*/, const SiteAccesses& sites) {
    if (!is_open()) {
        return;
    }
    sites_ = sites;
    trace_->add(std::move(chunk), thread);
    if (trace_->is_full() && window_->row.end == 0) {
        trace_->note_cut_short();
        controls_.stop_tracing();
    }
}

void RankDirector::take_call(Message message, std::uint32_t tid, const agent::Steps& steps) {
    // The send of a call that also receives has no time of its own, and the samples in it are the receive's to drop.
    if (message.duration > 0) {
        meter_.end_call(tid, message.start, message.end(), steps);
    }
    if (window_ && window_->role.keeps_window && window_->row.start != 0 && window_->row.end == 0) {
        writer_.add(std::move(message));
    } else {
        folder_.add(std::move(message));
    }
}

bool RankDirector::take_sample(const Sample& sample, const SampleOrigin& origin) {
    weighs_time_ = weighs_time_ || (origin.is_time && !origin.is_beside_timer);
    if (!has_mpi_ended_) {
        meter_.add(sample, origin);
    }
    if (is_trace_ || !window_ || !window_->role.keeps_window || window_->row.start == 0) {
        return false;
    }
    ++window_->samples;
    return true;
}

void RankDirector::settle(std::uint32_t choice, std::uint64_t time) {
    last_period_ = meter_.take_period();
    last_period_time_ = time - std::min(time, std::exchange(settled_at_, time));
    ledger_.settle(last_period_, choice);
    // A file that is never finished should have weights too.
    if (time >= weigh_at_) {
        write_weights();
        weigh_at_ = time + std::max((time - mpi_starts_at_) / 2, 5 * second);
    }
}

void RankDirector::take_event(const agent::AgreementEvent& event, std::uint64_t time) {
    using Event = agent::AgreementEvent::Kind;
    switch (event.kind) {
    case Event::mpi_starts:
        mpi_starts_at_ = time;
        return;
    case Event::mpi_started:
        settled_at_ = time;
        return meter_.end_call(0, mpi_starts_at_, time, {});
    case Event::settled:
        return settle(event.role.choice, time);
    case Event::warm_up:
        store_trace();
        window_ = OpenWindow{event.role};
        meter_.start_window();
        if (is_trace_ && event.role.keeps_window) {
            trace_.emplace();
        }
        return;
    case Event::window_starts:
        if (window_ && window_->row.end == 0) {
            folder_.flush();
            window_->first_step = event.step;
            window_->row.start = time;
        }
        return;
    case Event::window_ends:
        return end_window(event.step, time);
    case Event::mpi_ends:
    case Event::mpi_ended:
        has_mpi_ended_ = true;
    }
}

void RankDirector::end_window(std::uint64_t step, std::uint64_t time) {
    if (!window_ || window_->row.end != 0) {
        return;
    }
    const agent::Work traced = meter_.end_window();
    OpenWindow& window = *window_;
    const agent::RankRole& role = window.role;
    const std::uint64_t iteration = std::max<std::uint64_t>(role.steps_an_iteration, 1);
    window.steps = window.row.start != 0 ? step - std::min(step, window.first_step) : 0;
    if (window.steps < iteration) {
        // The job ended, or stopped making such steps, before one whole iteration.
        if (trace_) {
            controls_.flush();
        }
        trace_.reset();
        window_.reset();
        return;
    }
    window.row = {role.choice,
                  role.rank,
                  role.leader,
                  role.cluster_size,
                  role.is_outlier,
                  role.step_kind == agent::StepKind::repeats,
                  window.first_step / iteration + 1,
                  window.steps / iteration,
                  window.row.start,
                  time};
    const std::uint64_t native_steps = last_period_.steps[role.step_kind];
    window.period = static_cast<std::uint64_t>(ratio(last_period_time_ * iteration, native_steps));
    // Where the weights of samples count events, the wall time must do.
    window.step_time = ratio(weighs_time_ ? last_period_.work.weight() : last_period_time_, native_steps);
    writer_.add(window.row);
    ledger_.complete(role, traced);
    kept_.behaviours += role.keeps_window ? 1 : 0;
    kept_.leader = role.keeps_window ? std::nullopt : std::optional(role.leader);
    has_agreed_ = true;
    if (window.samples > 0) {
        DetailWindow row{.id = static_cast<Id>(++kept_.windows),
                         .start = window.row.start,
                         .end = time,
                         .rows = window.samples,
                         .iterations = window.row.iterations};
        label(row);
        writer_.add(row);
    }
    if (!trace_) {
        window_.reset();
    }
}

void RankDirector::label(DetailWindow& window) const {
    window.behaviour = window_->row.choice;
    window.probe = window_->row.choice;
    window.rank_plus_one = window_->row.rank + 1;
    window.first_iteration = window_->row.first_iteration;
    window.period = window_->period;
}

void RankDirector::start_cutting() {
    controls_.flush();
    AgreedTrace::Request request{window_->row, window_->steps, window_->step_time, static_cast<Id>(kept_.windows + 1),
                                 sites_,       codes_};
    cutting_ = std::async(std::launch::async, [this, asked = std::move(request)] { return trace_->cut(asked); });
}

void RankDirector::store_trace() {
    if (trace_ && window_->row.end != 0) {
        if (!cutting_.valid()) {
            start_cutting();
        }
        AgreedTrace::Cut cut = cutting_.get();
        for (const Chunk& chunk : cut.chunks) {
            writer_.add(chunk);
        }
        for (ChoiceLedger::Piece& piece : cut.pieces) {
            label(piece.row);
        }
        kept_.windows += cut.pieces.size();
        ledger_.add_pieces(window_->row.choice, std::move(cut.pieces));
        write_weights();
    }
    trace_.reset();
    window_.reset();
}

void RankDirector::advance(std::uint64_t time) {
    // The rank's other threads stop a little later than the one that calls MPI.
    constexpr std::uint64_t straggling = 20 * millisecond;
    if (!trace_ || window_->row.end == 0) {
        return;
    }
    if (!cutting_.valid()) {
        if (time > window_->row.end + straggling) {
            start_cutting();
        }
    } else if (cutting_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        store_trace();
    }
}

void RankDirector::write_weights() {
    kept_.accesses = 0;
    for (const DetailWindow& window : ledger_.weigh(meter_.opening())) {
        writer_.add(window);
        kept_.accesses += window.stands_for;
    }
}

Representation RankDirector::finish() {
    store_trace();
    folder_.flush();
    ledger_.settle(meter_.take_period(), 0);
    write_weights();
    kept_.lacks_agreement = !has_agreed_;
    if (kept_.lacks_agreement) {
        writer_.add(Note{fmt::format("The ranks {}.", no_agreement_text)});
    }
    return kept_;
}

} // namespace memsample
