#pragma once

#include "convert/converter.hpp"
#include "represent/behaviours.hpp"
#include "represent/representation.hpp"
#include "represent/sample_windows.hpp"

#include <random>

namespace memsample {

/// Cuts a run's samples into slices and tells their behaviour. It writes one sample in place of several, with
/// the weight of all, except in the windows that it picks from the first stretch of each behaviour.
class SampleThinner {
public:
    SampleThinner(SessionWriter& writer, bool picks_windows) : writer_(writer), picks_windows_(picks_windows) {}

    /// In time order.
    void add(const Sample& sample, const SampleOrigin& origin);
    /// No sample from before `time` will come any more.
    void advance(std::uint64_t time);
    Representation finish();

private:
    struct Features {
        double samples = 0;
        std::map<std::uint32_t, double> code;
        std::map<std::uint32_t, double> data;

        Signature take();
    };
    struct Seen {
        std::uint64_t samples = 0;
        bool has_windows = false;
    };

    void end_slice(std::uint64_t time);
    void end_study();
    /// All the samples within `windows`, and one in `group` of the others.
    void write(std::vector<HeldSample>& samples, std::span<const DetailWindow> windows, std::size_t group);

    SessionWriter& writer_;
    bool picks_windows_;
    Behaviours behaviours_;
    Slice slice_;
    std::size_t slice_samples_ = 0; ///< of those that tell how its time was spent
    Features native_;
    std::vector<HeldSample> held_;
    std::vector<HeldSample> study_;
    std::uint32_t studied_ = 0;
    std::map<std::uint32_t, Seen> seen_; ///< by behaviour
    Representation kept_;
    std::mt19937_64 random_{1};
};

} // namespace memsample
