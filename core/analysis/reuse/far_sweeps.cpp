#include "analysis/reuse/far_sweeps.hpp"

#include "analysis/reuse/strides.hpp"
#include "scan/scan.hpp"

namespace memsample {

void FarSweeps::Course::add(std::uint64_t address, bool is_timed) {
    low_ = std::min(low_, address);
    high_ = std::max(high_, address);
    if (!is_timed) {
        return;
    }
    // Laps of a small part of the data say nothing of the whole.
    if (span() > span_at_first_crossing_ + span_at_first_crossing_ / 2) {
        span_at_first_crossing_ = span();
        crossings_ = 0;
    }
    ++timed_samples_;
    if (is_in_upper_third_ ? address - low_ < span() / 3 : high_ - address < span() / 3) {
        is_in_upper_third_ = !is_in_upper_third_;
        ++crossings_;
    }
}

bool FarSweeps::Course::works_in_blocks(double bytes) const {
    // Laps that are too quick to follow make a third of the samples cross.
    const bool was_followed = timed_samples_ > 10 * (crossings_ + 1);
    // The amounts of bursts are rough, so the passes must be clearly more than the laps.
    const double laps = 1 + static_cast<double>(crossings_) / 2;
    return was_followed && ratio(bytes, span()) > 2.5 * laps;
}

FarSweeps::FarSweeps(const Profile& profile, const Job& job) : tables_(profile.tables()), loops_(loops_of(profile)) {
    Needs needs{{Field::weight, Field::burst}};
    needs.fields |= fields;
    for_each_batch(profile, {}, all_streams(profile, {}), needs, job, [this](const Batch& batch) {
        for (std::size_t row = 0; row < batch.size; ++row) {
            if (batch[Field::address][row] != 0 && batch[Field::region][row] != 0) {
                add(batch, row);
            }
        }
    });
}

std::uint64_t FarSweeps::stride_at(std::uint64_t site) const {
    return length_of(stride_of(tables_.patterns[site]).value_or(0));
}

void FarSweeps::add(const Batch& batch, std::size_t row) {
    const std::uint64_t site = batch[Field::site][row];
    const std::uint64_t thread = batch[Field::thread][row];
    const std::uint64_t region = batch[Field::region][row];
    const std::uint64_t address = batch[Field::address][row];
    const bool is_of_burst = batch[Field::burst][row] != 0;
    const std::uint64_t stride = stride_at(site);
    if (!is_of_burst || stride != 0) {
        courses_[{loops_.loop_of(site), thread, region}].add(address, !is_of_burst);
    }
    if (is_of_burst && stride != 0) {
        Steps& steps = steps_.try_emplace({site, thread, region}, Steps{.place = address % stride}).first->second;
        steps.bytes += static_cast<double>(batch[Field::weight][row]) * static_cast<double>(stride);
        steps.keeps_its_place = steps.keeps_its_place && steps.place == address % stride;
    }
}

std::uint64_t FarSweeps::lines_around(const Batch& batch, std::size_t row) const {
    const std::uint64_t site = batch[Field::site][row];
    const std::uint64_t thread = batch[Field::thread][row];
    const std::uint64_t region = batch[Field::region][row];
    const auto steps = steps_.find({site, thread, region});
    if (steps == steps_.end()) {
        return 0;
    }
    const Course& course = courses_.at({loops_.loop_of(site), thread, region});
    if (course.works_in_blocks(steps->second.bytes)) {
        return 0;
    }
    // One member of large structs takes a line of each. A walk of columns comes to all the lines in between.
    return course.span() / std::max<std::uint64_t>(steps->second.keeps_its_place ? stride_at(site) : 0, line_bytes);
}

} // namespace memsample
