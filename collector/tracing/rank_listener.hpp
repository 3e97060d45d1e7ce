#pragma once

#include "model/message.hpp"
#include "protocol/agreement.hpp"

namespace memsample {

/// Takes a rank's calls of MPI and the events of its agreement, in time order with its samples.
class RankListener {
public:
    virtual ~RankListener() = default;

    /// It is the listener's to store.
    virtual void take_call(Message message, std::uint32_t tid, const agent::Steps& steps) = 0;
    virtual void take_event(const agent::AgreementEvent& event, std::uint64_t time) = 0;
};

} // namespace memsample
