#pragma once

#include "profile/object_map.hpp"
#include "profile/stream_census.hpp"
#include "store/session.hpp"
#include "support/memo.hpp"

#include <memory>

namespace memsample {

/// A session, ready for analysis. Any thread may read it.
class Profile {
public:
    /// See HeapChains for `wrappers`.
    explicit Profile(std::unique_ptr<const Session> session, const Job& job = {},
                     std::vector<std::string> wrappers = {})
        : session_(std::move(session)), chains_(tables(), std::move(wrappers)),
          objects_(*session_, chains_, job.quiet()), census_(*session_, job.quiet()) {}

    Profile(File file, const std::string& name, const Job& job = {}, std::vector<std::string> wrappers = {})
        : Profile(std::make_unique<Session>(std::move(file), name, job), job, std::move(wrappers)) {}

    const Session& session() const { return *session_; }
    const Tables& tables() const { return session_->tables(); }
    const HeapChains& chains() const { return chains_; }
    const ObjectMap& objects() const { return objects_; }
    const StreamCensus& census() const { return census_; }

    /// Nanoseconds from the start to the end of the recording.
    std::uint64_t duration() const { return session_->end_time() - session_->start_time(); }

    /// A stored time, as nanoseconds into the recording.
    std::uint64_t elapsed(std::uint64_t time) const {
        return std::min(time - std::min(time, session_->start_time()), duration());
    }

    std::uint32_t pid_of(std::uint64_t thread) const {
        return tables().processes[tables().threads[thread].process].pid;
    }

    /// A result that depends on no selection, such as the phases. Only the first call for its type makes it.
    template <class Result, class Make> const Result& remember(const Job& job, Make make) const {
        return memo_.get<Result>(job, make);
    }

private:
    std::unique_ptr<const Session> session_;
    HeapChains chains_;
    ObjectMap objects_;
    StreamCensus census_;
    mutable Memo memo_;
};

} // namespace memsample
