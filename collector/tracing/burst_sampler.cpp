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
    if (has_known_sets(topology_.caches)) {
        const LiveProcess* const process = converter_.processes().find(burst.pid);
        burst.model.emplace(topology_.caches, topology_.tlbs,
                            process != nullptr ? process->huge_pages : std::vector<Range>());
    }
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
    close_bursts(piece.owner.tid);
    if (piece.header.kind == agent::PieceKind::burst_start) {
        open(piece);
    } else if (piece.header.kind == agent::PieceKind::burst_end) {
        cost_ += body_of<agent::BurstEnd>(piece).cost;
    }
}

void BurstSampler::keep(OpenBurst& burst, const Touches& touches, const Touch& touch) {
    const std::uint64_t lines_before = burst.counter.lines();
    const auto [lines, age] = burst.counter.measure(touch.address, touch.size);
    const Id called_from =
        converter_.called_from(burst.pid, {touches.owner.tid, touches.start_time, touches.operands[touch.operand].pc});
    burst.samples.push_back({.code = sites_.ask(touches, touch, called_from)});
    if (burst.model) {
        burst.model->touch({touch.address, touch.size, touch.operand}, &burst.fates.emplace_back());
        burst.samples.back().fate = &burst.fates.back();
    }
    Sample& sample = burst.samples.back().sample;
    sample[Field::stream] = stream_;
    sample[Field::thread] = burst.row.thread;
    sample[Field::time] = touches.start_time / (10 * microsecond) * (10 * microsecond);
    sample[Field::region] = converter_.region_at(burst.pid, touches.end_time, touch.address).region;
    sample[Field::address] = touch.address;
    sample[Field::age] = first_in_log_bin(log_bin(age));
    sample[Field::distance] = (lines == Distance::infinite ? Distance{lines_before, true} : Distance{lines}).pack();
    burst.kept_returns += touches.operands[touch.operand].role == SiteRole::function_return ? 1 : 0;
    if (++burst.ever_kept <= kept_for_sprawl) {
        burst.first_operands.insert(touch.operand);
    }
    if (burst.samples.size() > burst.wanted_samples * 3 / 2) {
        constexpr double thinning = 0.6;
        std::erase_if(burst.samples,
                      [&](const KeptSample&) { return !std::bernoulli_distribution(thinning)(random_); });
        burst.chance *= thinning;
    }
    draw_next(burst);
}

bool BurstSampler::add_touches(const Touches& touches) {
    const auto found = open_.find(touches.owner.tid);
    if (found == open_.end()) {
        return false;
    }
    OpenBurst& burst = found->second;
    excerpts_.add(burst.excerpt, touches);
    for (std::span<const Touch> rest = touches.all; !rest.empty();) {
        const std::size_t passed = std::min<std::uint64_t>(burst.until_next, rest.size());
        burst.counter.touch_all(rest.first(passed));
        for (const Touch& touch : rest.first(burst.model ? passed : 0)) {
            burst.model->touch({touch.address, touch.size, touch.operand}, nullptr);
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

Expansion BurstSampler::add(const ReadPiece& piece, RecipeBook& book) {
    const agent::Owner& owner = piece.owner;
    const Expansion expansion =
        expand_piece(piece, book, hurry_, [this](const Touches& touches, std::size_t) { return add_touches(touches); });
    if (const auto found = open_.find(owner.tid); found != open_.end()) {
        found->second.recipes += expansion.recipes;
        if (is_overlong(found->second)) {
            close_bursts(owner.tid);
        }
    }
    return expansion;
}

void BurstSampler::add_to_company(OpenBurst& burst, std::uint32_t tid) {
    BurstCompany::Footprint footprint;
    for (const KeptSample& kept : burst.samples) {
        footprint.emplace(burst.pid, kept.sample[Field::address] / mib);
    }
    burst.row.company = company_.percent_of_own(tid, burst.row.end, std::move(footprint));
}

void BurstSampler::close(OpenBurst& burst, std::uint32_t tid) {
    constexpr std::uint64_t least_reach = 32 * mib;
    if (burst.samples.empty()) {
        return;
    }
    const Pace pace =
        pace_of(burst.start, {ratio(burst.kept_returns, burst.ever_kept),
                              ratio(burst.first_operands.size() - 1, std::min(burst.ever_kept, kept_for_sprawl))});
    const auto in_a_millisecond = [](double rate) {
        return static_cast<std::uint64_t>(std::min(rate * millisecond, 1e15));
    };
    burst.row.id = ++last_burst_;
    burst.row.lines = burst.counter.lines();
    burst.row.samples = burst.samples.size();
    burst.row.pace = in_a_millisecond(pace.native);
    burst.row.counted_pace = in_a_millisecond(pace.counted);
    burst.row.resident_bytes = read_private_resident_bytes(SystemRoot(), burst.pid);
    add_to_company(burst, tid);
    writer_.add(burst.row);
    excerpts_.close(std::move(burst.excerpt), burst.row.id);
    if (burst.model) {
        burst.model->settle();
    }
    for (KeptSample& kept : burst.samples) {
        kept.sample[Field::burst] = burst.row.id;
        kept.sample[Field::fate] = kept.fate != nullptr ? *std::exchange(kept.fate, nullptr) : 0;
    }

    // Ticks come by time, so a burst in quick code stands for more accesses than one in slow code.
    auto before = closed_.extract(tid);
    const double in_gap = accesses_in_gap(burst.start, pace, before ? &before.mapped().pace : nullptr);
    if (before) {
        before.mapped().stands_for += accesses_in_gap(burst.start, before.mapped().pace, &pace);
        weigh(before.mapped());
    }
    closed_[tid] = {pace, static_cast<double>(burst.recipes + burst.start.unrecorded) + in_gap,
                    ratio(burst.row.accesses, std::max<std::uint64_t>(burst.recipes, 1)), burst.start.native_time,
                    std::move(burst.samples)};

    if (burst.row.lines * line_bytes > 4 * std::max(last_cache_.size, least_reach)) {
        channel_.longest_burst = burst.start.planned_bytes;
    } else if (burst.start.planned_bytes >= channel_.longest_burst) {
        channel_.longest_burst = std::min(2 * burst.start.planned_bytes, longest_possible_);
    }
}

void BurstSampler::weigh(ClosedBurst& burst) {
    constexpr std::size_t most_unwritten = 200'000;
    const double weight = std::round(ratio(burst.stands_for * burst.per_recipe, burst.samples.size()));
    for (KeptSample& kept : burst.samples) {
        kept.sample[Field::weight] = static_cast<std::uint64_t>(std::clamp(weight, 1.0, 1e15));
        unwritten_.push_back(std::move(kept));
    }
    if (unwritten_.size() >= most_unwritten) {
        flush();
    }
}

void BurstSampler::flush() {
    sites_.resolve(hurry_);
    excerpts_.flush();
    for (; !unwritten_.empty(); unwritten_.pop_front()) {
        auto& [sample, code, fate] = unwritten_.front();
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
    close_bursts(tid);
    finish_threads(tid);
}

void BurstSampler::finish_threads(std::uint32_t tid) {
    const auto end = tid != 0 ? closed_.upper_bound(tid) : closed_.end();
    for (auto next = closed_.lower_bound(tid); next != end; next = closed_.erase(next)) {
        // A thread ends halfway to its next burst, on average.
        ClosedBurst& burst = next->second;
        burst.stands_for += burst.pace.native * static_cast<double>(burst.gap_time) / 2;
        weigh(burst);
    }
}

void BurstSampler::close_bursts(std::uint32_t tid) {
    const auto end = tid != 0 ? open_.upper_bound(tid) : open_.end();
    for (auto burst = open_.lower_bound(tid); burst != end; burst = open_.erase(burst)) {
        close(burst->second, burst->first);
    }
}

} // namespace memsample
