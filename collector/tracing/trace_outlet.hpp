#pragma once

#include "locality/approximator.hpp"
#include "store/session_writer.hpp"

namespace memsample {

/// Where the chunks of a trace go. Each thread's come in order.
class TraceOutlet {
public:
    virtual ~TraceOutlet() = default;

    /// While it isn't, accesses are dropped.
    virtual bool is_open() const { return true; }
    /// Whether chunks may come a little late, so that several can be encoded at once.
    virtual bool may_lag() const { return true; }
    virtual void take(Chunk chunk, Id thread, std::uint32_t tid, const SiteAccesses& sites) = 0;
    virtual void end_thread(Id /*thread*/) {}
};

class ExactOutlet final : public TraceOutlet {
public:
    explicit ExactOutlet(SessionWriter& writer) : writer_(writer) {}

    void take(Chunk chunk, Id /*thread*/, std::uint32_t /*tid*/, const SiteAccesses& /*sites*/) override {
        writer_.add(chunk);
    }

private:
    SessionWriter& writer_;
};

class ApproximateOutlet final : public TraceOutlet {
public:
    explicit ApproximateOutlet(SessionWriter& writer) : writer_(writer) {}

    void take(Chunk chunk, Id /*thread*/, std::uint32_t /*tid*/, const SiteAccesses& sites) override {
        writer_.add(approximator_.reduce(chunk, sites));
    }
    void end_thread(Id thread) override { approximator_.end_thread(thread); }

private:
    SessionWriter& writer_;
    Approximator approximator_;
};

} // namespace memsample
