#include "models/session_files.hpp"

#include "models/qt_text.hpp"
#include "store/join/join.hpp"

#include <QCoreApplication>
#include <QDateTime>
#include <QDir>
#include <QProcess>
#include <QStandardPaths>
#include <QTemporaryDir>

#include <algorithm>

namespace memsample {
namespace {

struct SessionFacts {
    std::string path;
    std::string command;
    std::uint64_t date = 0;
    std::optional<std::uint64_t> duration;
    std::string source;
    std::uint64_t size = 0;
};

SessionFacts read_facts(const std::filesystem::path& path, File file, const Job& job) {
    SessionFacts facts{.path = path.string(), .date = file.change_time(), .size = file.size()};
    if (looks_like_perf_data(file.read_at(0, 8))) {
        facts.source = "perf.data";
        return facts;
    }
    try {
        const Session session(std::move(file), path.filename().string(), job);
        facts.command = session.tables().run.subject();
        facts.date = session.tables().run.wall_time != 0 ? session.tables().run.wall_time : facts.date;
        facts.duration = session.end_time() - session.start_time();
        facts.source = name_of(session.tables().streams[1].source);
    } catch (const Error& error) {
        facts.command = error.what();
    }
    return facts;
}

} // namespace

QString cli_program() {
    const QString beside = QStandardPaths::findExecutable("memsample", {QCoreApplication::applicationDirPath()});
    return beside.isEmpty() ? "memsample" : beside;
}

std::shared_ptr<const Profile> load_profile(const std::filesystem::path& path, const std::vector<std::string>& wrappers,
                                            const Job& job) {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
        const auto runs = group_by_run(read_run_files(sessions_in(path), job));
        if (runs.size() != 1 ||
            (runs.front().front().run.rank_plus_one == 0 && runs.front().front().run.sequence == 0)) {
            return nullptr;
        }
        return std::make_shared<const Profile>(open_run(files_of_one_run({path}, job), job), job, wrappers);
    }
    if (File file = File::open(path); !looks_like_perf_data(file.read_at(0, 8))) {
        return std::make_shared<const Profile>(std::move(file), path.string(), job, wrappers);
    }
    const QTemporaryDir folder;
    const QString imported = folder.filePath("imported.msample");
    QProcess process;
    process.start(cli_program(), {"import", "-q", "-o", imported, "--", path_text(path)});
    while (!process.waitForFinished(50) && process.state() != QProcess::NotRunning) {
        if (job.stop.stop_requested()) {
            process.kill();
        }
    }
    job.step(0, 0);
    if (process.error() == QProcess::FailedToStart) {
        throw Error("reading a perf.data needs the memsample program, which is not on the PATH");
    }
    if (process.exitStatus() != QProcess::NormalExit || process.exitCode() != 0) {
        throw Error("{}", trim(process.readAllStandardError().toStdString()));
    }
    return std::make_shared<const Profile>(File::open(to_path(imported)), path.string(), job);
}

std::vector<std::filesystem::path> list_sessions(const std::filesystem::path& folder) {
    std::vector<std::filesystem::path> paths;
    for (const QFileInfo& entry :
         QDir(path_text(folder)).entryInfoList({"*.msample", "*.data"}, QDir::Files, QDir::Time)) {
        const std::filesystem::path path = to_path(entry.absoluteFilePath());
        if (path.extension() == session_extension || looks_like_perf_data(File::try_open(path).read_at(0, 8))) {
            paths.push_back(path);
        }
    }
    return paths;
}

Table describe_sessions(const std::vector<std::filesystem::path>& paths, const Job& job) {
    std::vector<SessionFacts> sessions;
    for (const std::filesystem::path& path : paths) {
        if (File file = File::try_open(path)) {
            sessions.push_back(read_facts(path, std::move(file), job));
        }
    }
    return Table::of(sessions, [](Table& table, const SessionFacts& facts) {
        table.subject().file = facts.path;
        table.put("path", "file", Style::path, facts.path);
        table.put("date", "date", Style::text,
                  QDateTime::fromSecsSinceEpoch(static_cast<qint64>(facts.date / second))
                      .toString("yyyy-MM-dd HH:mm")
                      .toStdString());
        table.put("duration_s", "duration", Style::seconds,
                  known_if(facts.duration.has_value(), to_seconds(facts.duration.value_or(0))));
        table.put("source", "source", Style::text, known(facts.source));
        table.put("bytes", "size", Style::bytes, facts.size);
        table.put("command", "command", Style::text, known(facts.command));
    });
}

} // namespace memsample
