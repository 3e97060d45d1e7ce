// A run as the slices and counters that timeline viewers draw. Times are nanoseconds into the recording.
#pragma once

#include "scan/stream_choice.hpp"

namespace memsample {

struct TrackSlice {
    Range time;
    std::string name;
    std::string detail; ///< may be empty
};

/// Its slices are in order, and apart.
struct Track {
    enum class Kind : std::uint8_t { phases, gaps, functions, messages };
    Kind kind{};
    Id thread = 0; ///< 0 for the whole run
    std::vector<TrackSlice> slices;
};

struct CounterTrack {
    std::string name; ///< with its unit
    std::vector<std::pair<std::uint64_t, double>> points;
};

struct Tracks {
    StreamChoice streams;
    std::vector<Track> tracks; ///< none is empty
    std::vector<CounterTrack> counters;
};

/// A thread's slices name the function that had most of its samples in each short window.
Tracks make_tracks(const Profile& profile, const Selection& selection, const Job& job);

/// With its rank, if it has one.
std::string process_label(const Process& process);

} // namespace memsample
