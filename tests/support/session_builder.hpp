#pragma once

#include "profile/profile.hpp"
#include "store/session_writer.hpp"
#include "support/files.hpp"

#include <random>

namespace memsample::test {

/// Writes a session by hand. It starts at one second, with a timer stream, one process (pid 100)
/// with threads 1 and 2 (tids 100 and 101), one module, and caches of 32 KiB and 1 MiB.
class SessionBuilder {
public:
    static constexpr std::uint64_t start = second;

    explicit SessionBuilder(std::uint64_t size_limit = no_size_limit);

    struct SourceLine {
        std::string function;
        std::string file;
        std::uint32_t line;
    };
    /// `chain` is innermost first.
    Id site(const std::vector<SourceLine>& chain, AccessKind kind = AccessKind::load);
    /// A global variable, in a region of its own, whose id is returned.
    Id variable(const std::string& name, std::uint64_t address, std::uint64_t size);

    struct Access {
        std::uint64_t elapsed = 0;
        Id site = 0;
        Id region = 0;
        std::uint64_t address = 0;
        std::uint64_t weight = millisecond;
        Id thread = 1;
        Id stream = 1;
        Id call = 0;
        std::uint64_t latency = 0;
        std::uint64_t outcome = 0;
    };
    void sample(const Access& access);

    /// One kind of work: a function that touches a variable at random.
    struct Work {
        Id site = 0;
        Id region = 0;
        std::uint64_t address = 0;
        std::uint64_t size = 0;
    };
    /// Its line is in /src/`function`.c, and its variable is `function`_data.
    Work work(const std::string& function, std::uint64_t address, std::uint64_t size);
    /// Samples it from the end of the last call on, about every `gap` nanoseconds.
    void perform(const Work& work, std::uint64_t duration, std::uint64_t gap = millisecond);

    SessionWriter& writer() { return writer_; }
    const std::string& path() const { return path_; }
    /// Closes the file and opens it for reading.
    std::unique_ptr<Profile> finish(Ending ending = {});

private:
    Id text(const std::string& value);

    TempDir folder_;
    std::string path_;
    SessionWriter writer_;
    Id last_id_ = 0;
    std::uint64_t performed_ = 0;
    std::uint64_t next_sample_ = 0;
    std::mt19937_64 random_{1};
};

} // namespace memsample::test
