#include "models/session_files.hpp"

#include "models/qt_text.hpp"
#include "store/join/join.hpp"

#include <QCoreApplication>
#include <QProcess>
#include <QStandardPaths>
#include <QTemporaryDir>

namespace memsample {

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

} // namespace memsample
