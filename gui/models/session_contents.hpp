#pragma once

#include "profile/profile.hpp"

#include <QString>

namespace memsample {

/// What a session has, as far as that decides which pages it gets.
struct SessionContents {
    bool samples = false;
    bool addresses = false;
    bool call_tree = false;      ///< from the call chains of samples, or from a trace
    bool exact_accesses = false; ///< bursts or a trace
    bool levels = false;
    bool heap = false;
    bool threads = false; ///< several, like the next two
    bool processes = false;
    bool ranks = false;
    bool messages = false;
    bool can_run_again = false; ///< memsample started its command, and not under a launcher of ranks
};

SessionContents contents_of(const Profile& profile, const Job& job);

/// A run of the command line, for the user to check and start.
struct RunRequest {
    enum class Task : std::uint8_t { record, overhead, experiment };
    enum class Exactness : std::uint8_t { samples, bursts, trace };

    Task task = Task::record;
    Exactness exactness = Exactness::samples;
    bool call_chains = false;
    std::vector<std::string> options;
};

/// Something that a session lacks, and how to get it.
struct Offer {
    std::vector<std::string_view> views; ///< that need it
    QString text;
    QString button; ///< empty if no run from the window gives it
    RunRequest request;
};

std::vector<Offer> offers_for(const SessionContents& contents);

} // namespace memsample
