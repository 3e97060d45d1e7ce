#include "models/process_list.hpp"

#include "models/qt_text.hpp"

#include <QDir>

#include <unistd.h>

namespace memsample {
namespace {

struct RunningProcess {
    std::uint32_t pid = 0;
    std::string command;
    std::string user;
    std::uint64_t resident_bytes = 0;
};

QByteArray contents_of_file(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.read(4096) : QByteArray();
}

} // namespace

Table list_processes(const std::filesystem::path& proc) {
    std::vector<RunningProcess> processes;
    for (const QFileInfo& entry : QDir(path_text(proc)).entryInfoList({"[0-9]*"}, QDir::Dirs)) {
        // The kernel's own threads have no command line.
        const QByteArray command = contents_of_file(entry.filePath() + "/cmdline").replace('\0', ' ').trimmed();
        if (!command.isEmpty() && (::geteuid() == 0 || entry.ownerId() == ::geteuid())) {
            const std::uint64_t pages = contents_of_file(entry.filePath() + "/statm").split(' ').value(1).toULongLong();
            processes.push_back({entry.fileName().toUInt(), command.toStdString(), entry.owner().toStdString(),
                                 pages * static_cast<std::uint64_t>(::getpagesize())});
        }
    }
    std::ranges::stable_sort(processes, std::greater(), &RunningProcess::resident_bytes);
    return Table::of(processes, [](Table& table, const RunningProcess& process) {
        table.subject().owner.pid = process.pid;
        table.put("command", "command", Style::text, process.command);
        table.put("pid", "pid", Style::number, std::uint64_t{process.pid});
        table.put("user", "user", Style::text, known(process.user));
        table.put("resident_bytes", "memory", Style::bytes, process.resident_bytes);
    });
}

} // namespace memsample
