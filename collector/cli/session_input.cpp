#include "cli/session_input.hpp"

#include "cli/perf_input.hpp"
#include "join/join.hpp"
#include "join/missing_files.hpp"
#include "report/completeness.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace memsample {
namespace {

std::filesystem::path newest_session_here() {
    const std::vector<std::filesystem::path> sessions = sessions_in(".");
    if (sessions.empty()) {
        throw Error("there is no {} file in this folder; make one with `memsample record COMMAND`", session_extension);
    }
    std::filesystem::path newest = std::ranges::max(sessions, {}, [](const std::filesystem::path& path) {
        return std::pair(std::filesystem::last_write_time(path), path);
    });
    if (sessions.size() > 1) {
        say(fmt::format("reading {}, the newest session here", newest.string()));
    }
    return newest;
}

} // namespace

std::vector<RunFile> SessionInput::choose(const std::vector<std::string>& operands, const Selection& selection) {
    if (operands.empty()) {
        return {{newest_session_here()}};
    }
    if (std::error_code ignored; operands.size() == 1 && (operands.front() == "-" ||
                                                          !std::filesystem::is_directory(operands.front(), ignored))) {
        return {{operands.front()}};
    }
    std::vector<RunFile> files = files_of_one_run({operands.begin(), operands.end()}, job_);
    warn(missing_file_warnings(files, {selection.ranks}));
    return files;
}

std::unique_ptr<Profile> SessionInput::open(const std::vector<RunFile>& files, const SearchPaths& paths,
                                            const std::vector<std::string>& wrappers) {
    const std::filesystem::path& path = files.front().path;
    name_ = name_of_run(files);
    if (std::error_code ignored; path == "-" || std::filesystem::is_fifo(path, ignored)) {
        return import_into_memory(path, paths);
    }
    // A joined session has the sum of the losses, and no longer knows which file had them.
    File file = join_run(files, job_, [this](const RunFile& part, const Session& session) {
        warn(loss_warnings(session.tables(), part.path.string()));
    });
    if (looks_like_perf_data(file.read_at(0, 8))) {
        return import_into_memory(path, paths);
    }
    auto profile = std::make_unique<Profile>(std::move(file), name_, job_, wrappers);
    if (files.size() == 1) {
        warn_of(profile->session(), name_);
    } else {
        warn(flaw_warnings(profile->session(), name_));
    }
    return profile;
}

std::unique_ptr<Profile> SessionInput::import_into_memory(const std::filesystem::path& path, const SearchPaths& paths) {
    File session(::memfd_create("session", MFD_CLOEXEC));
    const ImportOutcome outcome = import_from(
        path, [&] { return File(::dup(session.descriptor())); }, paths, job_);
    auto profile = std::make_unique<Profile>(std::move(session), name_, job_);
    warn_of(profile->session(), name_);
    // Where the input was cut or damaged, the session's own warning has said so.
    if (profile->tables().ending) {
        for (const std::string& omission : outcome.omissions) {
            warn({fmt::format("{}: {}", name_, omission)});
        }
    }
    return profile;
}

void SessionInput::warn_of_late_damage(const Profile& profile) {
    warn(flaw_warnings(profile.session(), name_));
}

void SessionInput::warn_of(const Session& session, const std::string& name) {
    check_chunks(session, job_);
    warn(flaw_warnings(session, name));
    warn(loss_warnings(session.tables(), name));
}

void SessionInput::warn(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
        if (said_.insert(warning).second) {
            progress_.clear();
            say("warning: " + warning);
        }
    }
}

} // namespace memsample
