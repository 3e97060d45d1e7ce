#include "overhead/comparison.hpp"

#include "analysis/overhead.hpp"
#include "os/command_timer.hpp"
#include "overhead/recorded_runs.hpp"
#include "store/session.hpp"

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

    std::string recording_of(const Mode& mode) const { return (timer_.folder() / mode.name).string(); }

    Trial run(const Mode& mode, std::uint32_t round) {
        std::vector<std::string> words = mode.prefix;
        words.insert(words.end(), comparison_.command.begin(), comparison_.command.end());
        if (mode.record_options) {
            fs::remove(recording_of(mode));
            words = recording_command(*mode.record_options, recording_of(mode), comparison_.command);
        }
        const auto before = list_files(mode);
        const TimedRun timed = timer_.run(words);
        Trial trial{mode.name, round, timed.time, static_cast<std::uint32_t>(timed.status), timed.peak_rss};
        if (mode.record_options) {
            read_recording(mode, timed.last_errors, trial);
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
    void read_recording(const Mode& mode, const std::string& errors, Trial& trial) const {
        File file = File::try_open(recording_of(mode));
        if (!file) {
            throw Error("the mode {} can't run: {}", mode.name, errors);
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
    CommandTimer timer_{CommandTimer::Streams::unused};
    std::set<fs::path> own_files_;
};

} // namespace

void run_comparison(const Comparison& comparison, const std::function<File()>& create_output) try {
    std::vector<Mode> modes{parse_mode(native_mode)};
    std::ranges::copy_if(comparison.modes, std::back_inserter(modes),
                         [&](const Mode& mode) { return std::ranges::count(modes, mode.name, &Mode::name) == 0; });
    const Run run = run_starting_now(comparison.command);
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
    std::optional<ChunkReader> recording;
    if (recorded != modes.end()) {
        recording.emplace(File::open(runner.recording_of(*recorded)), recorded->name, Job{});
    }
    save_runs(create_output(), recording ? &*recording : nullptr, run, [&](SessionWriter& writer) {
        std::ranges::for_each(trials, [&](const Trial& trial) { writer.add(trial); });
    });
} catch (const Interrupted&) {
    throw Error("interrupted, so no comparison was saved");
}

} // namespace memsample
