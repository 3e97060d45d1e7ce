#include "models/session_list.hpp"

#include "models/qt_text.hpp"
#include "models/window_words.hpp"
#include "report/overview.hpp"
#include "store/output_file.hpp"

#include <QDateTime>
#include <QDir>

namespace memsample {
namespace {

std::string mode_of(const Tables& tables) {
    if (!tables.trials.empty()) {
        return "overhead";
    }
    if (tables.experiments.size() > 1) {
        return "try";
    }
    const Stream* const exact = first_stream_that(tables.streams, &StreamTraits::has_distances);
    if (exact != nullptr && traits_of(*exact).is_trace) {
        return traits_of(*exact).is_complete && !traits_of(*exact).makes_up_addresses
                   ? "trace"
                   : fmt::format("{} trace", name_of(exact->reduction));
    }
    return std::string(name_of(tables.streams[1].source)) + (exact != nullptr ? " and bursts" : "");
}

void read_session_facts(ListedSession& listed, File file, const Job& job) try {
    // A verdict must not keep the machine busy for long, unasked.
    constexpr std::uint64_t most_judged = 20'000'000;
    const Session session(std::move(file), listed.path.filename().string(), job);
    const Tables& tables = session.tables();
    listed.command = tables.run.subject();
    listed.date = tables.run.wall_time != 0 ? tables.run.wall_time : listed.date;
    listed.duration = session.end_time() - session.start_time();
    listed.mode = mode_of(tables);
    if (listed.is_being_written) {
        listed.verdict = "still being written";
        listed.duration.reset();
    } else if (!tables.trials.empty()) {
        listed.verdict = "";
    } else if (session.sample_count() > most_judged) {
        listed.verdict = "large: open it to see";
    }
} catch (const Error& error) {
    listed.verdict = error.what();
}

std::optional<ListedSession> describe_file(const std::filesystem::path& path, const std::vector<ListedSession>& known,
                                           const Job& job) {
    File file = File::try_open(path);
    if (!file) {
        return std::nullopt;
    }
    ListedSession listed{path, false, is_being_written(file), file.change_time(), file.change_time(), file.size()};
    const auto old = std::ranges::find(known, path, &ListedSession::path);
    if (old != known.end() && old->change_time == listed.change_time && old->size == listed.size &&
        old->is_being_written == listed.is_being_written) {
        return *old;
    }
    if (looks_like_perf_data(file.read_at(0, 8))) {
        listed.mode = "perf.data";
        listed.verdict = "open it to see";
    } else if (path.extension() == ".data") {
        return std::nullopt;
    } else {
        read_session_facts(listed, std::move(file), job);
    }
    return listed;
}

/// It has the facts of its newest session. None if it has no sessions.
std::optional<ListedSession> describe_folder(const std::filesystem::path& path, const Job& job) {
    const QFileInfoList files = QDir(path_text(path)).entryInfoList({"*.msample"}, QDir::Files, QDir::Time);
    std::optional<ListedSession> listed =
        files.empty() ? std::nullopt : describe_file(to_path(files.front().absoluteFilePath()), {}, job);
    if (listed) {
        listed->path = path;
        listed->is_folder = true;
        listed->mode = fmt::format("folder of {}", files.size());
        listed->verdict = listed->is_being_written ? "still being written" : "open it to see";
        listed->duration.reset();
        listed->size = 0;
        for (const QFileInfo& file : files) {
            listed->size += static_cast<std::uint64_t>(file.size());
        }
    }
    return listed;
}

} // namespace

std::vector<ListedSession> list_sessions(const std::filesystem::path& folder,
                                         const std::vector<std::filesystem::path>& recent,
                                         const std::vector<ListedSession>& known, const Job& job) {
    std::vector<ListedSession> sessions;
    const auto add = [&](const std::filesystem::path& path) {
        job.step(0, 0);
        std::error_code ignored;
        if (auto listed = std::filesystem::is_directory(path, ignored) ? describe_folder(path, job)
                                                                       : describe_file(path, known, job.quiet())) {
            sessions.push_back(std::move(*listed));
        }
    };
    const QDir listing(path_text(folder));
    for (const QFileInfo& entry :
         listing.entryInfoList({"*.msample", "*.data"}, QDir::Files | QDir::AllDirs | QDir::NoDotAndDotDot)) {
        add(folder / to_path(entry.fileName()));
    }
    std::ranges::stable_sort(sessions, std::greater(), &ListedSession::date);
    for (const std::filesystem::path& path : recent) {
        if (std::ranges::count(sessions, path, &ListedSession::path) == 0) {
            add(path);
        }
    }
    return sessions;
}

std::string find_verdict(const std::filesystem::path& path, const Job& job) try {
    const Profile profile(File::open(path), path.filename().string(), job);
    const Overview overview = make_overview(profile, {}, job);
    const std::string answer = std::get<std::string>(overview.summary.facts.at(0, "memory_bound"));
    const std::map<std::string, std::string> words{{"yes", "memory-bound"}, {"no", "not memory-bound"}};
    std::string verdict = words.contains(answer) ? words.at(answer) : "unclear";
    if (!overview.findings.empty()) {
        const QString title = finding_title(overview.findings.front().kind);
        verdict += "; " + (title.at(1).isUpper() ? title : title.toLower()).toStdString();
    }
    return verdict;
} catch (const Error& error) {
    return error.what();
}

Table sessions_table(const std::vector<ListedSession>& sessions, const std::filesystem::path& folder) {
    return Table::of(sessions, [&](Table& table, const ListedSession& listed) {
        const QDateTime date = QDateTime::fromSecsSinceEpoch(static_cast<qint64>(listed.date / second));
        table.subject().file = listed.path.string();
        table.put("name", "session", Style::text, listed.path.filename().string() + (listed.is_folder ? "/" : ""));
        table.put("command", "command", Style::text, known(listed.command));
        table.put("date", "date", Style::text, date.toString("yyyy-MM-dd HH:mm:ss").toStdString());
        table.put("mode", "mode", Style::text, known(listed.mode));
        table.put("duration_s", "duration", Style::seconds,
                  known_if(listed.duration.has_value(), to_seconds(listed.duration.value_or(0))));
        table.put("bytes", "size", Style::bytes, listed.size);
        table.put("verdict", "verdict", Style::text, listed.verdict.value_or("…"));
        table.put("folder", "folder", Style::text,
                  known_if(listed.path.parent_path() != folder, listed.path.parent_path().string()));
    });
}

} // namespace memsample
