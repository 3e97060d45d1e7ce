#include "os/command_timer.hpp"

#include "os/child.hpp"
#include "os/clock.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <unistd.h>
#include <xxhash.h>

#include <memory>

namespace memsample {
namespace {

class Digest {
public:
    Digest() { XXH3_64bits_reset(state_.get()); }

    /// Takes all that can be read without waiting. False once nothing more can come.
    bool add_from(const File& source) {
        ssize_t count = 0;
        while ((count = ::read(source.descriptor(), buffer_.data(), buffer_.size())) > 0) {
            XXH3_64bits_update(state_.get(), buffer_.data(), static_cast<std::size_t>(count));
        }
        return count < 0;
    }

    std::uint64_t value() const { return XXH3_64bits_digest(state_.get()); }

private:
    std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_{XXH3_createState(), XXH3_freeState};
    Bytes buffer_ = Bytes(64 * kib);
};

File open_for_run(const std::filesystem::path& path, int flags) {
    File file(::open(path.c_str(), flags | O_CLOEXEC, 0600));
    if (!file) {
        throw Error("cannot open {}: {}", path.string(), errno_text());
    }
    return file;
}

/// A pipe or a terminal could be read by only one run.
File replayed_input() {
    File input = File::try_open("/proc/self/fd/0");
    if (!input) {
        return open_for_run("/dev/null", O_RDONLY);
    }
    ::lseek(input.descriptor(), ::lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
    return input;
}

struct OutputPipe {
    File near_end;
    File far_end;
};

OutputPipe make_output_pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw Error("cannot make a pipe: {}", errno_text());
    }
    ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
    // With this much room, the command seldom waits for its output to be read.
    ::fcntl(ends[0], F_SETPIPE_SZ, static_cast<int>(mib));
    return {File(ends[0]), File(ends[1])};
}

} // namespace

TimedRun CommandTimer::run(const std::vector<std::string>& words, const RunSetup& setup) {
    constexpr std::uint64_t kept_error_bytes = 4 * kib;
    const bool compares = streams_ == Streams::compared;
    const File input = compares ? replayed_input() : open_for_run("/dev/null", O_RDONLY);
    OutputPipe output = compares ? make_output_pipe() : OutputPipe{File(), open_for_run("/dev/null", O_WRONLY)};
    const File errors = open_for_run(folder() / "stderr", O_WRONLY | O_CREAT | O_TRUNC);
    // The kernel counts what the child has before its exec towards its peak.
    ::malloc_trim(0);
    Child child(words, [&] {
        signals_.unblock_in_child();
        ::dup2(input.descriptor(), STDIN_FILENO);
        ::dup2(output.far_end.descriptor(), STDOUT_FILENO);
        ::dup2(errors.descriptor(), STDERR_FILENO);
        if (setup.prepare) {
            setup.prepare();
        }
    });
    output.far_end = File();
    Digest output_digest;

    const std::uint64_t start = now();
    if (const int error = child.release(); error != 0) {
        throw Error("{}", cannot_run_text(words.front(), error));
    }
    bool is_interrupted = false;
    std::array<pollfd, 2> awaited{{{signals_.descriptor(), POLLIN, 0}, {output.near_end.descriptor(), POLLIN, 0}}};
    std::optional<ChildExit> exit;
    while (!(exit = child.poll_exit())) {
        ::poll(awaited.data(), awaited.size(), setup.watch ? 1 : 1000);
        if (awaited[0].revents != 0) {
            is_interrupted = signals_.relay_to(child.pid()) || is_interrupted;
        }
        if (awaited[1].revents != 0 && !output_digest.add_from(output.near_end)) {
            awaited[1].fd = -1;
        }
        if (setup.watch) {
            setup.watch(child.pid());
        }
    }
    const std::uint64_t time = now() - start;
    if (signals_.relay_to(0) || is_interrupted) {
        throw Interrupted("interrupted");
    }

    output_digest.add_from(output.near_end);
    const File written = File::open(folder() / "stderr");
    Digest errors_digest;
    errors_digest.add_from(written);
    const Bytes last = written.read_at(written.size() - std::min(written.size(), kept_error_bytes), kept_error_bytes);
    return {time,
            exit->status,
            exit->peak_rss,
            exit->minor_faults,
            output_digest.value(),
            errors_digest.value(),
            std::string(trim(as_text(last)))};
}

} // namespace memsample
