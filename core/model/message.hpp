#pragma once

#include "model/records.hpp"

namespace memsample {

enum class MessageKind : std::uint8_t { send, receive, collective, wait };
template <> struct EnumNames<MessageKind> {
    static constexpr std::array names{"send", "receive", "collective", "wait"};
};

/// One MPI call. One that both sends and receives has a row for each, of which the send takes no time. A *folded* row
/// is several like calls, with the sums of their bytes and durations.
struct Message {
    Id thread = 0;
    MessageKind kind = MessageKind::send;
    std::string function;
    std::uint32_t peer_plus_one = 0; ///< the other end or the root, in MPI_COMM_WORLD; 0 if none or unknown
    std::uint64_t bytes = 0;
    Id region = 0; ///< of the buffer
    std::uint64_t buffer = 0;
    Id site = 0; ///< that made the call
    std::uint64_t start = 0;
    std::uint64_t duration = 0;
    std::uint64_t folded_calls = 0; ///< 0 for a single call
    std::uint64_t folded_span = 0;  ///< from the start of the first of those to the end of the last

    bool is_folded() const { return folded_calls != 0; }
    std::uint64_t calls() const { return is_folded() ? folded_calls : 1; }
    std::uint64_t end() const { return start + (is_folded() ? folded_span : duration); }
};

} // namespace memsample
