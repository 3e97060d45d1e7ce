#include "tracing/burst_sampler.hpp"

#include "os/proc.hpp"

#include <cmath>

namespace memsample {
namespace {

template <class Body> Body body_of(const ReadPiece& piece) {
    return piece.body.size() == sizeof(Body) ? ByteReader(piece.body).read<Body>("piece") : Body();
}

} // namespace

/// Bounds the file's growth by the clock, however many threads burst.
std::uint64_t BurstSampler::allow_samples(std::uint64_t wanted, std::uint64_t time) {
    constexpr double fewest = 8;
    const std::uint64_t elapsed = credited_until_ == 0 ? 20 * millisecond : time - std::min(time, credited_until_);
    credited_until_ = time;
    sample_credit_ = std::min(sample_credit_ + samples_a_second_ * to_seconds(elapsed), samples_a_second_);
    const double allowed = std::min(static_cast<double>(wanted), std::max(sample_credit_ * 3 / 4, fewest));
    sample_credit_ -= allowed;
    return static_cast<std::uint64_t>(allowed);
}

void BurstSampler::open(const ReadPiece& piece) {
    // Long distances are rare, and only long bursts see them.
    constexpr double samples_of_one_mib = 1200;
    constexpr double growth = 0.8;
    OpenBurst& burst = open_[piece.owner.tid];
    burst.start = body_of<agent::BurstStart>(piece);
    burst.start.planned_bytes = std::clamp<std::uint64_t>(burst.start.planned_bytes, kib, longest_possible_);
    burst.pid = piece.owner.pid;
    burst.row.start = burst.row.end = piece.header.end_time;
    burst.row.thread = converter_.thread_at(piece.owner.pid, piece.owner.tid, burst.row.start);
    burst.wanted_samples = allow_samples(
        static_cast<std::uint64_t>(samples_of_one_mib * std::pow(ratio(burst.start.planned_bytes, mib), growth)),
        burst.row.start);
    burst.chance = std::min(ratio(burst.wanted_samples, burst.start.planned_bytes) * usual_bytes_per_access, 0.5);
    draw_next(burst);
}

void BurstSampler::draw_next(OpenBurst& burst) {
    burst.until_next = std::geometric_distribution<std::uint64_t>(burst.chance)(random_);
}

void BurstSampler::mark(const ReadPiece& piece) {
    end_thread(piece.owner.tid);
    if (piece.header.kind == agent::PieceKind::burst_start) {
        open(piece);
    } else if (piece.header.kind == agent::PieceKind::burst_end) {
        cost_ += body_of<agent::BurstEnd>(piece).cost;
    }
}

void BurstSampler::keep(OpenBurst& burst, const Touches& touches, const Touch& touch) {
    const std::uint64_t lines_before = burst.counter.lines();
    const std::uint64_t age = burst.counter.age_of(touch.address);
    const std::uint64_t lines = burst.counter.measure(touch.address, touch.size);
    const Id called_from =
        converter_.called_from(burst.pid, {touches.owner.tid, touches.start_time, touches.operands[touch.operand].pc});
    burst.samples.push_back({.code = sites_.ask(touches, touch, called_from)});
    Sample& sample = burst.samples.back().sample;
    sample[Field::stream] = stream_;
    sample[Field::thread] = burst.row.thread;
    sample[Field::time] = touches.start_time / (10 * microsecond) * (10 * microsecond);
    sample[Field::region] = converter_.region_at(burst.pid, touches.end_time, touch.address).region;
    sample[Field::address] = touch.address;
    sample[Field::age] = first_in_log_bin(log_bin(lines == Distance::infinite ? burst.counter.clock() : age));
    sample[Field::distance] = (lines == Distance::infinite ? Distance{lines_before, true} : Distance{lines}).pack();
    if (burst.samples.size() > burst.wanted_samples * 3 / 2) {
        constexpr double thinning = 0.6;
        std::erase_if(burst.samples,
                      [&](const KeptSample&) { return !std::bernoulli_distribution(thinning)(random_); });
        burst.chance *= thinning;
    }
    draw_next(burst);
}

bool BurstSampler::add(const Touches& touches) {
    const auto found = open_.find(touches.owner.tid);
    if (found == open_.end()) {
        return false;
    }
    OpenBurst& burst = found->second;
    for (std::span<const Touch> rest = touches.all; !rest.empty();) {
        const std::size_t passed = std::min<std::uint64_t>(burst.until_next, rest.size());
        for (const Touch& touch : rest.first(passed)) {
            burst.counter.touch(touch.address, touch.size);
        }
        burst.until_next -= passed;
        rest = rest.subspan(passed);
        if (!rest.empty()) {
            keep(burst, touches, rest.front());
            rest = rest.subspan(1);
        }
    }
    burst.row.accesses += touches.all.size();
    burst.row.end = touches.end_time;
    return !is_overlong(burst);
}

void BurstSampler::end_piece(const agent::Owner& owner, const Expansion& expansion) {
    if (const auto found = open_.find(owner.tid); found != open_.end()) {
        found->second.recipes += expansion.recipes;
        if (is_overlong(found->second)) {
            end_thread(owner.tid);
        }
    }
}

void BurstSampler::close(OpenBurst& burst) {
    constexpr std::uint64_t least_reach = 32 * mib;
    constexpr std::size_t most_unwritten = 200'000;
    if (burst.samples.empty()) {
        return;
    }
    // Ticks come by time, so a burst in quick code stands for more accesses than one in slow code.
    const double pace = ratio(burst.start.paced_accesses, burst.start.paced_time);
    const double unseen =
        static_cast<double>(burst.start.unrecorded) + pace * static_cast<double>(burst.start.native_time);
    const double stands_for = static_cast<double>(burst.row.accesses) * (1 + ratio(unseen, burst.recipes));
    burst.row.id = ++last_burst_;
    burst.row.lines = burst.counter.lines();
    burst.row.samples = burst.samples.size();
    burst.row.pace = static_cast<std::uint64_t>(std::min(pace * millisecond, 1e15));
    burst.row.resident_bytes = read_private_resident_bytes(SystemRoot(), burst.pid);
    writer_.add(burst.row);
    for (KeptSample& kept : burst.samples) {
        kept.sample[Field::weight] =
            static_cast<std::uint64_t>(std::clamp(std::round(ratio(stands_for, burst.samples.size())), 1.0, 1e15));
        kept.sample[Field::burst] = burst.row.id;
        unwritten_.push_back(std::move(kept));
    }
    if (unwritten_.size() >= most_unwritten) {
        flush();
    }
    if (burst.row.lines * line_bytes > 4 * std::max(largest_cache_, least_reach)) {
        channel_.longest_burst = burst.start.planned_bytes;
    } else if (burst.start.planned_bytes >= channel_.longest_burst) {
        channel_.longest_burst = std::min(2 * burst.start.planned_bytes, longest_possible_);
    }
}

void BurstSampler::flush() {
    sites_.resolve(hurry_);
    for (; !unwritten_.empty(); unwritten_.pop_front()) {
        auto& [sample, code] = unwritten_.front();
        if (code->site == 0) {
            ++dropped_samples_;
            continue;
        }
        sample[Field::site] = code->site;
        sample[Field::code_base] = code->base;
        writer_.add(sample);
    }
}

void BurstSampler::leave_code(std::uint32_t pid, Extent range) {
    if (sites_.has_code_in(pid, range)) {
        flush();
    }
}

void BurstSampler::end_thread(std::uint32_t tid) {
    const auto end = tid != 0 ? open_.upper_bound(tid) : open_.end();
    for (auto burst = open_.lower_bound(tid); burst != end; burst = open_.erase(burst)) {
        close(burst->second);
    }
}

} // namespace memsample
