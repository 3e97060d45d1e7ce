#include "overhead/comparison.hpp"

#include "analysis/overhead.hpp"
#include "os/child.hpp"
#include "os/clock.hpp"
#include "os/signal_relay.hpp"
#include "os/temp_folder.hpp"
#include "recorder/output_name.hpp"
#include "store/session.hpp"
#include "store/session_writer.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace memsample {
namespace {

namespace fs = std::filesystem;

/// Where another tool may write: the current folder, and the paths that its words name.
std::map<fs::path, std::pair<fs::file_time_type, std::uint64_t>> list_files(const Mode& mode) {
    std::set<fs::path> folders{"."};
    for (const std::string& word :
         mode.prefix.empty() ? std::span<const std::string>() : std::span(mode.prefix).subspan(1)) {
        folders.insert(fs::path(word.substr(word.find('=') + 1)).parent_path());
    }
    std::map<fs::path, std::pair<fs::file_time_type, std::uint64_t>> files;
    for (const fs::path& folder : folders) {
        std::error_code error;
        for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
            if (std::error_code ignored; entry->is_regular_file(ignored) && entry->path().extension() != ".old") {
                files[fs::absolute(entry->path(), ignored).lexically_normal()] = {entry->last_write_time(ignored),
                                                                                  entry->file_size(ignored)};
            }
        }
    }
    return files;
}

class Runner {
public:
    explicit Runner(const Comparison& comparison) : comparison_(comparison) {}

    std::string recording_of(const Mode& mode) const { return (folder_.path() / mode.name).string(); }

    Trial run(const Mode& mode, std::uint32_t round) {
        std::vector<std::string> words = mode.prefix;
        if (mode.record_options) {
            fs::remove(recording_of(mode));
            words = {comparison_.recorder.string(), "record", "-q", "-o", literal_output_name(recording_of(mode))};
            words.insert(words.end(), mode.record_options->begin(), mode.record_options->end());
            words.emplace_back("--");
        }
        words.insert(words.end(), comparison_.command.begin(), comparison_.command.end());
        const auto before = list_files(mode);
        Trial trial = time_command(words);
        trial.mode = mode.name;
        trial.round = round;
        if (mode.record_options) {
            read_recording(mode, trial);
            return trial;
        }
        for (const auto& [path, version] : list_files(mode)) {
            if (const auto old = before.find(path); old == before.end() || old->second != version) {
                // What the command writes by itself is not the tool's.
                if (mode.prefix.empty()) {
                    own_files_.insert(path);
                } else if (!own_files_.contains(path)) {
                    trial.file_size += version.second;
                }
            }
        }
        return trial;
    }

private:
    Trial time_command(const std::vector<std::string>& words) {
        const std::string errors = (folder_.path() / "stderr").string();
        Child child(words, [&] {
            signals_.unblock_in_child();
            ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
            ::dup2(::open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
            ::dup2(::open(errors.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDERR_FILENO);
        });
        const std::uint64_t start = now();
        if (const int error = child.release(); error != 0) {
            throw Error("{}", cannot_run_text(words.front(), error));
        }
        bool interrupted = false;
        std::optional<ChildExit> exit;
        while (!(exit = child.poll_exit())) {
            pollfd signals{signals_.descriptor(), POLLIN, 0};
            ::poll(&signals, 1, 1000);
            interrupted = signals_.relay_to(child.pid()) || interrupted;
        }
        if (interrupted) {
            throw Error("interrupted, so no comparison was saved");
        }
        return {.time = now() - start, .status = static_cast<std::uint32_t>(exit->status), .peak_rss = exit->peak_rss};
    }

    void read_recording(const Mode& mode, Trial& trial) const {
        File file = File::try_open(recording_of(mode));
        if (!file) {
            throw Error("the mode {} can't run: {}", mode.name,
                        trim(as_text(File::open(folder_.path() / "stderr").read_at(0, 4 * kib))));
        }
        const Session session(std::move(file), mode.name);
        const Ending ending = session.tables().ending.value_or(Ending{});
        trial.file_size = session.file().file_size();
        trial.source = session.tables().streams[1].source;
        if (const auto exact = std::ranges::find_if(session.tables().streams, is_exact, &Stream::source);
            exact != session.tables().streams.end()) {
            trial.source = exact->source;
            return;
        }
        trial.rate = static_cast<std::uint64_t>(
            ratio(session.sample_count(), to_seconds(ending.user_time + ending.system_time)));
    }

    const Comparison& comparison_;
    SignalRelay signals_;
    TempFolder folder_;
    std::set<fs::path> own_files_;
};

ChunkWriter continue_copy_of(const std::string& recording, File output) {
    const File input = File::open(recording);
    for (std::uint64_t offset = 0; offset < input.size(); offset += mib) {
        if (!output.write_at(offset, input.read_at(offset, mib))) {
            throw Error("cannot write the session: {}", errno_text());
        }
    }
    return {std::move(output), ChunkReader(File::open(recording), recording, {}).chunks()};
}

} // namespace

void run_comparison(const Comparison& comparison, const std::function<File()>& create_output) {
    std::vector<Mode> modes{parse_mode(native_mode)};
    std::ranges::copy_if(comparison.modes, std::back_inserter(modes),
                         [&](const Mode& mode) { return std::ranges::count(modes, mode.name, &Mode::name) == 0; });
    const Run run{.run_id = new_run_id(),
                  .command = shell_command(comparison.command),
                  .start_time = now(),
                  .wall_time = now(CLOCK_REALTIME)};
    Runner runner(comparison);
    comparison.on_progress("warming up");
    runner.run(modes.front(), 0);
    std::vector<Trial> trials;
    for (std::uint32_t round = 0; round < comparison.rounds; ++round) {
        comparison.on_progress(fmt::format("round {} of {}", round + 1, comparison.rounds));
        // Each round starts elsewhere, so that no mode always follows the same one.
        for (std::size_t turn = 0; turn < modes.size(); ++turn) {
            trials.push_back(runner.run(modes[(round + turn) % modes.size()], round));
        }
    }
    const auto recorded = std::ranges::find_if(modes, [](const Mode& mode) { return mode.record_options.has_value(); });
    SessionWriter writer(recorded != modes.end() ? continue_copy_of(runner.recording_of(*recorded), create_output())
                                                 : ChunkWriter(create_output(), no_size_limit));
    if (recorded == modes.end()) {
        writer.add(run);
        writer.add(Ending{.time = now()});
    }
    for (Trial& trial : trials) {
        writer.add(std::move(trial));
    }
    writer.close();
    if (const int error = writer.totals().write_error; error != 0) {
        throw Error("cannot write the session: {}", errno_text(error));
    }
}

} // namespace memsample
