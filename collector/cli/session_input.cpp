#include "cli/session_input.hpp"

#include "analysis/phases/phases.hpp"
#include "cli/perf_input.hpp"
#include "report/completeness.hpp"
#include "store/join/join.hpp"
#include "store/join/missing_files.hpp"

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

bool is_perf_input(const std::vector<RunFile>& files) {
    const std::filesystem::path& path = files.front().path;
    std::error_code ignored;
    return files.size() == 1 && (path == "-" || std::filesystem::is_fifo(path, ignored) ||
                                 looks_like_perf_data(File::open(path).read_at(0, 8)));
}

/// Roughly how much of a command's time goes to opening its files.
double share_for_opening(const std::vector<RunFile>& files) {
    if (is_perf_input(files)) {
        return 0.9;
    }
    return files.size() > 1 ? 0.3 : 0.02;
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
    std::vector<RunFile> files = files_of_one_run({operands.begin(), operands.end()}, {});
    warn(missing_file_warnings(files, {selection.ranks}));
    return files;
}

std::unique_ptr<Profile> SessionInput::open(const std::vector<RunFile>& files, const Job& job, const SearchPaths& paths,
                                            const std::vector<std::string>& wrappers) {
    name_ = name_of_run(files);
    if (is_perf_input(files)) {
        return import_into_memory(files.front().path, paths, job);
    }
    // A joined session has the sum of the losses, and no longer knows which file had them.
    const auto warn_of_losses = [this](const RunFile& part, const Session& session) {
        warn(loss_warnings(session.tables(), part.path.string()));
    };
    auto profile = std::make_unique<Profile>(open_run(files, job, warn_of_losses), job, wrappers);
    if (files.size() == 1) {
        warn_of(profile->session(), name_);
    } else {
        warn(flaw_warnings(profile->session(), name_));
    }
    return profile;
}

std::unique_ptr<Profile> SessionInput::open_selected(const std::vector<std::string>& operands, Selection& selection,
                                                     Job& job, const SearchPaths& paths,
                                                     const std::vector<std::string>& wrappers) {
    const std::vector<RunFile> files = choose(operands, selection);
    const double for_opening = share_for_opening(files);
    auto profile = open(files, job.part(0, for_opening), paths, wrappers);
    job = resolve_selection(selection, *profile, job.part(for_opening, 1));
    return profile;
}

std::unique_ptr<Profile> SessionInput::import_into_memory(const std::filesystem::path& path, const SearchPaths& paths,
                                                          const Job& job) {
    File session(::memfd_create("session", MFD_CLOEXEC));
    const ImportOutcome outcome = import_from(
        path, [&] { return File(::dup(session.descriptor())); }, paths, job);
    auto profile = std::make_unique<Profile>(std::move(session), name_, job.quiet());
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
    session.check_chunks({});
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
