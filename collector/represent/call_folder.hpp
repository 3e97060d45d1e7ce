#pragma once

#include "store/session_writer.hpp"

#include <map>

namespace memsample {

/// Stores like calls of MPI as one row with their sums, for a second at first and then for ever longer.
class CallFolder {
public:
    explicit CallFolder(SessionWriter& writer) : writer_(writer) {}

    void add(Message message);
    void flush();

private:
    using Key = std::tuple<Id, Id, MessageKind, std::uint32_t, Id, std::uint64_t, std::string>;

    SessionWriter& writer_;
    std::map<Key, Message> open_;
    std::uint64_t first_time_ = 0;
    std::uint64_t flush_at_ = 0;
};

} // namespace memsample
