#include "store/join/run_files.hpp"

#include "store/chunk_reader.hpp"
#include "store/schema.hpp"
#include "support/clock_time.hpp"
#include "support/parallel.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace memsample {
namespace {

/// Launchers use a job's name again, and some give none.
constexpr std::uint64_t longest_launch = 120 * second;

/// Only the last file of a rotation has the recorder's time, and the program's status.
bool ends_by_rotation(const ChunkReader& reader) try {
    const auto chunk = std::ranges::find(reader.chunks(), ChunkKind::ending, &ChunkEntry::kind);
    if (chunk == reader.chunks().end() || chunk->rows == 0) {
        return false;
    }
    const Ending ending = decode_records<Ending>(reader.read_payload(*chunk), chunk->rows).back();
    return ending.recorder_time == 0 && !ending.has_status;
} catch (const FormatError&) {
    // Opening the file reports the damage.
    return false;
}

RunFile read_run(const std::filesystem::path& path, const Job& job) {
    const ChunkReader reader(File::open(path), path.string(), {job.stop});
    for (auto chunk = reader.chunks().rbegin(); chunk != reader.chunks().rend(); ++chunk) {
        if (chunk->kind == ChunkKind::run && chunk->rows > 0) {
            const Run run = decode_records<Run>(reader.read_payload(*chunk), chunk->rows).back();
            return {.path = path, .run = run, .is_continued = run.sequence != 0 && ends_by_rotation(reader)};
        }
    }
    throw Error("it does not say which run it is of");
}

/// All that one recorder wrote.
struct RecorderFiles {
    std::vector<RunFile> files;
    const Run& first() const { return files.front().run; }
};

std::vector<RecorderFiles> series_in_time_order(std::vector<RunFile> files) {
    std::erase_if(files, [](const RunFile& file) { return !file.failure.empty(); });
    std::ranges::stable_sort(files, {}, [](const RunFile& file) { return file.run.sequence; });
    // A copy of a file starts a series of its own, so that its samples are never counted twice.
    std::map<std::pair<std::string, std::uint32_t>, std::size_t> copies;
    std::map<std::pair<std::string, std::size_t>, RecorderFiles> by_id;
    for (RunFile& file : files) {
        const std::size_t copy = copies[{file.run.run_id, file.run.sequence}]++;
        by_id[{file.run.run_id, copy}].files.push_back(std::move(file));
    }
    std::vector<RecorderFiles> all;
    all.reserve(by_id.size());
    for (auto& [id, series] : by_id) {
        all.push_back(std::move(series));
    }
    std::ranges::stable_sort(all, {}, [](const RecorderFiles& series) { return series.first().wall_time; });
    return all;
}

std::string describe_run(const std::vector<RunFile>& files) {
    const RunFile& first = files.front();
    return fmt::format("{}{} ({}, {})", first.path.filename().string(),
                       files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "",
                       first.run.subject().substr(0, 40), format_clock_time(first.run.wall_time));
}

} // namespace

std::vector<std::filesystem::path> sessions_in(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> sessions;
    std::error_code failure;
    for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder, failure)) {
        if (std::error_code ignored; entry.path().extension() == session_extension && entry.is_regular_file(ignored)) {
            sessions.push_back(entry.path().lexically_normal());
        }
    }
    if (failure) {
        throw Error("cannot list {}: {}", folder.string(), failure.message());
    }
    std::ranges::sort(sessions);
    return sessions;
}

std::vector<RunFile> read_run_files(const std::vector<std::filesystem::path>& paths, const Job& job) {
    std::vector<RunFile> files(paths.size());
    const auto read = [&](std::size_t index) {
        job.step(0, 0);
        try {
            files[index] = read_run(paths[index], job);
        } catch (const Error& error) {
            files[index] = {paths[index], {}, error.what()};
        }
    };
    // More at once might use up a low limit of descriptors.
    constexpr std::size_t most_at_once = 4;
    run_pipeline(paths.size(), most_at_once, {{Stage::Pace::parallel, read}});
    return files;
}

std::vector<std::vector<RunFile>> group_by_run(std::vector<RunFile> files) {
    struct Launch {
        std::size_t run = 0;
        std::uint64_t latest_start = 0;
        std::set<std::uint32_t> ranks;
    };
    std::vector<std::vector<RunFile>> runs;
    std::map<std::pair<std::string, std::uint32_t>, Launch> launches;
    for (RecorderFiles& series : series_in_time_order(std::move(files))) {
        const Run& run = series.first();
        std::size_t place = runs.size();
        if (run.rank_plus_one != 0) {
            Launch& launch = launches[{run.job, run.ranks}];
            // What --keep has left of a rank may start at any time.
            const bool is_late = run.wall_time - launch.latest_start > longest_launch && run.sequence <= 1;
            if (launch.ranks.empty() || launch.ranks.contains(run.rank_plus_one) || is_late) {
                launch = {runs.size()};
            }
            launch.latest_start = run.wall_time;
            launch.ranks.insert(run.rank_plus_one);
            place = launch.run;
        }
        runs.resize(std::max(runs.size(), place + 1));
        std::ranges::move(series.files, std::back_inserter(runs[place]));
    }
    for (std::vector<RunFile>& run : runs) {
        std::ranges::stable_sort(run, {}, [](const RunFile& file) { return file.run.rank_plus_one; });
    }
    return runs;
}

std::vector<RunFile> files_of_one_run(const std::vector<std::filesystem::path>& paths, const Job& job) {
    std::vector<std::filesystem::path> all;
    for (const std::filesystem::path& path : paths) {
        if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
            File::open(path);
            all.push_back(path);
        } else if (const auto sessions = sessions_in(path); !sessions.empty()) {
            all.insert(all.end(), sessions.begin(), sessions.end());
        } else {
            throw Error("there is no {} file in {}; make one with `memsample record COMMAND`", session_extension,
                        path.string());
        }
    }
    std::vector<RunFile> files = read_run_files(all, job);
    if (files.size() == 1) {
        return files;
    }
    std::vector<std::vector<RunFile>> runs = group_by_run(files);
    if (runs.empty()) {
        throw Error("none of the {} files can be read; the first: {}", files.size(), files.front().failure);
    }
    if (runs.size() > 1) {
        constexpr std::size_t most_listed = 5;
        std::vector<std::string> listed;
        std::ranges::transform(std::span(runs).last(std::min(runs.size(), most_listed)), std::back_inserter(listed),
                               describe_run);
        throw Error("{} {} unrelated runs, which are never mixed; name the files of one of them: {}{}",
                    paths.size() == 1 ? paths.front().string() + " holds" : "these files are of", runs.size(),
                    runs.size() > most_listed ? "...; " : "", join(listed, "; "));
    }
    std::ranges::copy_if(files, std::back_inserter(runs.front()),
                         [](const RunFile& file) { return !file.failure.empty(); });
    return std::move(runs.front());
}

} // namespace memsample
