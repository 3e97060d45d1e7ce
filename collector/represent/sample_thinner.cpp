#include "represent/sample_thinner.hpp"

#include "support/hash.hpp"

namespace memsample {
namespace {

constexpr std::size_t smallest_group = 4;
constexpr std::size_t largest_group = 64;

} // namespace

Signature SampleThinner::Features::take() {
    Signature signature{samples, {code.begin(), code.end()}, {data.begin(), data.end()}};
    *this = {};
    return signature;
}

void SampleThinner::add(const Sample& sample, const SampleOrigin& origin) {
    constexpr unsigned code_bits = 8;
    const std::uint64_t time = sample[Field::time];
    advance(time);
    slice_.start = held_.empty() ? time : slice_.start;
    const auto code = static_cast<std::uint32_t>(scramble(origin.code >> code_bits));
    held_.push_back({sample, code, origin.is_in_window});
    if (origin.is_beside_timer) {
        return;
    }
    ++slice_samples_;
    if (!origin.in_agent && !origin.is_traced) {
        ++native_.samples;
        ++native_.code[code];
        ++native_.data[static_cast<std::uint32_t>(std::bit_width(origin.data_bytes))];
    }
}

void SampleThinner::advance(std::uint64_t time) {
    constexpr std::size_t enough_samples = 64;
    constexpr std::uint64_t shortest = 40 * millisecond;
    constexpr std::uint64_t longest = 200 * millisecond;
    const std::uint64_t length = time - std::min(time, slice_.start);
    if (length >= (slice_samples_ >= enough_samples ? shortest : longest)) {
        end_slice(time);
    }
}

void SampleThinner::end_slice(std::uint64_t time) {
    constexpr std::size_t most_studied = 40'000;
    constexpr std::uint64_t longest_study = 2 * second;
    constexpr std::uint64_t samples_a_step = 512;
    slice_.native = native_.take();
    behaviours_.classify(slice_);

    if (!study_.empty() && ((studied_ != 0 && slice_.behaviour != studied_) || study_.size() >= most_studied ||
                            time - study_.front().sample[Field::time] >= longest_study)) {
        end_study();
    }
    Seen& seen = seen_[slice_.behaviour];
    seen.samples += held_.size();
    if (picks_windows_ && (!seen.has_windows || !study_.empty())) {
        studied_ = slice_.behaviour;
        study_.insert(study_.end(), held_.begin(), held_.end());
    } else {
        write(held_, {}, std::clamp(seen.samples / samples_a_step, smallest_group, largest_group));
    }
    held_.clear();
    slice_samples_ = 0;
    slice_ = {.start = time};
}

void SampleThinner::end_study() {
    std::vector<DetailWindow> windows = pick_sample_windows(study_);
    for (DetailWindow& window : windows) {
        window.id = static_cast<Id>(++kept_.windows);
        window.behaviour = std::max(studied_, 1U);
        writer_.add(window);
    }
    seen_[studied_].has_windows = true;
    ++kept_.behaviours;
    write(study_, windows, smallest_group);
    study_.clear();
}

void SampleThinner::write(std::vector<HeldSample>& samples, std::span<const DetailWindow> windows, std::size_t group) {
    struct Group {
        std::size_t count = 0;
        std::uint64_t weight = 0;
        HeldSample* chosen = nullptr;
    };
    const auto end_group = [](Group& ended) {
        if (ended.chosen != nullptr) {
            ended.chosen->sample[Field::weight] = ended.weight;
            ended.chosen->is_kept = true;
        }
        ended = {};
    };
    std::map<std::pair<std::uint64_t, std::uint64_t>, Group> groups;
    for (HeldSample& held : samples) {
        const Sample& sample = held.sample;
        Group& open = groups[{sample[Field::stream], sample[Field::thread]}];
        held.is_kept = held.is_kept || std::ranges::any_of(windows, [&](const DetailWindow& window) {
                           return sample[Field::time] >= window.start && sample[Field::time] <= window.end;
                       });
        if (!held.is_kept) {
            // Each is chosen as often as its weight says, so that no sum is biased.
            open.weight += sample[Field::weight];
            open.chosen = open.weight == 0 || random_() % open.weight < sample[Field::weight] ? &held : open.chosen;
        }
        if (held.is_kept || ++open.count == group) {
            end_group(open);
        }
    }
    for (auto& [key, open] : groups) {
        end_group(open);
    }
    for (const HeldSample& held : samples) {
        if (held.is_kept) {
            writer_.add(held.sample);
        }
    }
}

Representation SampleThinner::finish() {
    if (!held_.empty()) {
        end_slice(held_.back().sample[Field::time]);
    }
    if (!study_.empty()) {
        end_study();
    }
    return kept_;
}

} // namespace memsample
