#pragma once

#include "scan/selection.hpp"

#include <functional>

namespace memsample {

/// Gives the MPI calls that the selection's threads, time, object and function allow, each with its buffer's object.
void for_each_message(const Profile& profile, const Selection& selection, const Job& job,
                      const std::function<void(const Message&, Id object)>& take);

/// The calls that agree in their process, MPI function, peer, buffer's object and site.
struct MessageGroup {
    Message example;
    Id object = 0;
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
    std::uint64_t time = 0;
};

/// The longest first.
std::vector<MessageGroup> group_messages(const Profile& profile, const Selection& selection, const Job& job);

/// Time in MPI calls, by rank and slice of the selected time.
struct MessageLanes {
    struct Slot {
        std::array<double, EnumNames<MessageKind>::names.size()> time{}; ///< by kind, in nanoseconds
        std::uint64_t calls = 0;
        std::uint64_t bytes = 0;
    };
    Range time;
    std::size_t columns = 0;
    std::map<std::uint32_t, std::vector<Slot>> ranks; ///< by rank plus one

    double column_time() const { return ratio(time.end - time.begin, columns); }
};

MessageLanes message_lanes(const Profile& profile, const Selection& selection, std::size_t columns, const Job& job);

} // namespace memsample
