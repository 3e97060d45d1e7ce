#pragma once

// Finds phases in a stream of slice signatures. It knows nothing of sessions or sources, and
// holds only a few slices at a time.

#include <array>
#include <cstdint>
#include <deque>
#include <vector>

namespace memsample {

/// Sample counts by feature, in the order of the features.
using FeatureCounts = std::vector<std::pair<std::uint32_t, double>>;

/// What a stretch of time did: which code ran, and which data it touched.
struct Signature {
    double samples = 0;
    FeatureCounts code;
    FeatureCounts data;

    /// With a `sign` of -1, takes away what was added before.
    void add(const Signature& other, double sign = 1);
};

/// From 0 for the same behaviour to 1 for no code or no data in common. Sampling noise adds nothing on average.
double distance(const Signature& one, const Signature& other);

/// A short slice of time, with its signature.
struct SignedSlice {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    Signature signature;
};

/// Consecutive slices of one phase.
struct Stretch : SignedSlice {
    std::uint32_t phase = 0; ///< from 1, in order of first appearance
};

class PhaseDetector {
public:
    /// A boundary is judged by this many slices on either side. Behaviour that alternates faster is one phase.
    static constexpr std::size_t reach = 10;

    /// Slices come in time order. Those without samples may be left out.
    void add(SignedSlice slice);
    /// All that has been added so far, with recurring behaviour under one number.
    std::vector<Stretch> stretches() const;

private:
    struct Candidate {
        SignedSlice slice;
        double change = 0; ///< across the slice's start
    };

    void settle_oldest();

    std::deque<SignedSlice> recent_; ///< up to twice the reach
    Signature before_;
    Signature after_;
    std::deque<Candidate> unsettled_;
    std::deque<double> settled_changes_;
    std::vector<Stretch> stretches_;
};

} // namespace memsample
