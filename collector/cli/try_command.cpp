#include "cli/commands.hpp"
#include "cli/session_input.hpp"
#include "cli/session_options.hpp"
#include "experiment/change_words.hpp"
#include "experiment/experimenter.hpp"
#include "os/child.hpp"
#include "overhead/recorded_runs.hpp"
#include "recorder/output_name.hpp"
#include "report/overview.hpp"
#include "report/try_view.hpp"
#include "support/architecture.hpp"
#include "tracing/launch.hpp"

#include <iostream>

namespace memsample {
namespace {

constexpr std::size_t most_suggested_changes = 4;

struct TryRequest {
    std::vector<std::string> command;
    std::vector<Change> changes;
    ExperimentSettings settings{.on_progress = say};
    std::string from;
    std::string output;
    Format format = Format::text;

    bool records() const {
        const auto has_site = [](const Change& change) { return !change.site.empty(); };
        return from.empty() && (changes.empty() || std::ranges::any_of(changes, has_site));
    }
};

void add_change(std::vector<Change>& changes, const Change& change) {
    if (std::ranges::count(changes, change.text, &Change::text) == 0) {
        changes.push_back(change);
    }
}

TryRequest parse_try_request(Arguments arguments) {
    Options options(
        "try [OPTION...] [--] COMMAND [ARG...]",
        "Measures what a fix would gain, without an edit of the source. It runs COMMAND many times, in pairs "
        "with and without a change to its memory. With no --change, it records COMMAND once, and tries what "
        "the findings suggest. The command's output is compared, and not shown.",
        "  memsample try -- ./solver --steps 100\n"
        "  memsample try --change huge-pages --change allocator=jemalloc -- ./app\n"
        "  memsample try --from app.msample --change pool@list.c:12 -- ./app\n");
    TryRequest request;
    options.add(0, "change", "CHANGE",
                "huge-pages[@SITE], align=BYTES[@SITE], stagger[@SITE], pool@SITE or allocator=LIBRARY. SITE is a name "
                "that report's --object takes; without one, the change is for all. May be repeated, and each is tried "
                "alone.",
                [&](const std::string& text) { add_change(request.changes, parse_change(text)); });
    options.add(0, "runs", "N",
                "At most N pairs of runs for each change (default 10). It stops once the result is clear.",
                [&](const std::string& text) {
                    request.settings.most_pairs = static_cast<std::uint32_t>(parse_whole(text, 2, 1000));
                });
    options.add(0, "from", "SESSION", "Take findings and sites from this recording of COMMAND, in place of a new one.",
                [&](const std::string& text) { request.from = text; });
    options.add(0, "status", "N", "The exit status of a good run (default 0).", [&](const std::string& text) {
        request.settings.good_status = static_cast<int>(parse_whole(text, 0, 255));
    });
    options.add('o', "output", "FILE", "Save the results, with the recording, as a session.",
                [&](const std::string& text) { request.output = text; });
    options.add(0, "format", "FORMAT", "text, json or csv.",
                [&](const std::string& text) { request.format = parse_enum<Format>(text); });
    request.command = options.parse(arguments, true);
    if (request.command.empty()) {
        throw UsageError("name the command to try changes on");
    }
    return request;
}

/// Said before anything runs, since a command may take long or have effects.
void announce_runs(const TryRequest& request) {
    const std::size_t changes = request.changes.empty() ? most_suggested_changes : request.changes.size();
    say(fmt::format("this runs the command at most {} times: {}once to warm up, and up to {} times for {}",
                    (request.records() ? 2 : 0) + Experimenter::most_runs(changes, request.settings.most_pairs),
                    request.records() ? "once or twice to record it, " : "", 1 + 2 * request.settings.most_pairs,
                    request.changes.empty()
                        ? fmt::format("each of up to {} changes", changes)
                        : (changes == 1 ? "the change" : fmt::format("each of {} changes", changes))));
}

/// Returns the session's path.
std::string record_once(const TryRequest& request, CommandTimer& timer, const std::string& name,
                        const std::vector<std::string>& options) {
    std::string session = timer.folder() / (name + ".msample");
    const TimedRun run = timer.run(recording_command(options, session, request.command));
    const std::string last_words = run.last_errors.empty() ? "" : ": " + split(run.last_errors, '\n').back();
    if (!File::try_open(session)) {
        throw Error("cannot record the command{}", last_words);
    }
    if (run.status != request.settings.good_status) {
        throw Error("the command {}, so nothing was timed; if that is how it should end, give --status {}{}",
                    ending_text(run.status), run.status, last_words.empty() ? "" : ". It wrote" + last_words);
    }
    return session;
}

/// All that is needed of the session, which is closed before the runs so that its memory doesn't count as theirs.
struct Preparation {
    std::vector<PreparedChange> changes;
    std::optional<ChunkReader> recording; ///< to copy into the output
    Id first_id = 1;
    std::vector<std::string> notes;
};

std::vector<Change> suggested_changes(const Profile& profile, const Job& job, std::vector<std::string>& notes) {
    std::vector<Change> changes;
    std::vector<std::string> beyond_reach;
    for (const WordedFinding& finding : make_overview(profile, {}, job).findings) {
        std::ranges::for_each(finding.changes, [&](const Change& change) { add_change(changes, change); });
        if (finding.changes.empty() && finding.speedup && std::ranges::count(beyond_reach, finding.kind) == 0) {
            beyond_reach.push_back(finding.kind);
        }
    }
    changes.resize(std::min(changes.size(), most_suggested_changes));
    if (changes.empty()) {
        notes.emplace_back(
            "The findings suggest no change that can be made from outside. Name one with --change to try it anyway.");
    }
    if (!beyond_reach.empty()) {
        notes.push_back(
            fmt::format("Only an edit of the source can mend these findings: {}.", join(beyond_reach, ", ")));
    }
    return changes;
}

Preparation prepare_changes(const TryRequest& request, const std::string& session) {
    Preparation preparation;
    Progress progress("memsample: reading");
    std::unique_ptr<Profile> profile;
    if (!session.empty()) {
        SessionInput input(progress);
        const std::vector<RunFile> files = input.choose({session});
        profile = input.open(files, progress.job());
        if (profile->session().joined_files().empty() && !profile->tables().run.imported) {
            preparation.recording.emplace(File::open(files.front().path), session, Job{});
            preparation.first_id = static_cast<Id>(profile->tables().experiments.size());
        }
    }
    const std::string no_agent = is_x86_64 ? why_no_agent(SystemRoot(), request.command.front(), agent::Mode::heap_only)
                                           : "the library that makes changes exists only for x86-64";
    for (const Change& change :
         request.changes.empty() ? suggested_changes(*profile, progress.job(), preparation.notes) : request.changes) {
        preparation.changes.push_back(
            no_agent.empty()
                ? prepare_change(change, profile.get(), SystemRoot())
                : PreparedChange{.change = change, .obstacle = "No change can be made: " + no_agent + "."});
    }
    return preparation;
}

Preparation record_and_prepare(const TryRequest& request, CommandTimer& timer) {
    say("recording");
    // Bursts make the findings surer, and add nothing to the sites.
    const std::vector<std::string> options =
        request.changes.empty() ? std::vector<std::string>{"--reuse"} : std::vector<std::string>();
    Preparation preparation = prepare_changes(request, record_once(request, timer, "sampled", options));
    if (std::ranges::none_of(preparation.changes, &PreparedChange::may_site_be_missed)) {
        return preparation;
    }
    say("recording again with every allocation, since a site was not among those that were drawn");
    const Preparation whole = prepare_changes(request, record_once(request, timer, "whole", {"--heap", "all"}));
    for (PreparedChange& one : preparation.changes) {
        const auto better = std::ranges::find_if(whole.changes, [&one](const PreparedChange& other) {
            return one.change.lacks_site ? other.change.text.starts_with(one.change.text + "@")
                                         : other.change.text == one.change.text;
        });
        if (one.may_site_be_missed && better != whole.changes.end()) {
            one = *better;
        }
    }
    return preparation;
}

void save_experiments(const TryRequest& request, const Run& run, const Preparation& preparation,
                      const Experimenter& experimenter) {
    std::filesystem::path path;
    save_runs(create_output(request.output, "", ::getpid(), {}, path),
              preparation.recording ? &*preparation.recording : nullptr, run, [&](SessionWriter& writer) {
                  std::ranges::for_each(experimenter.experiments(), [&](const Experiment& row) { writer.add(row); });
                  std::ranges::for_each(experimenter.pairs(), [&](const TimedPair& row) { writer.add(row); });
              });
    say("open it with: " + report_command_for(path) + " --view try");
}

} // namespace

int try_command(Arguments arguments) {
    constexpr int interrupted_status = 130;
    const TryRequest request = parse_try_request(arguments);
    if (!request.output.empty()) {
        check_output_folder(request.output);
    }
    if (find_program(request.command.front()).empty()) {
        throw Error("{}", cannot_run_text(request.command.front(),
                                          ::access(request.command.front().c_str(), F_OK) == 0 ? EACCES : ENOENT));
    }
    const Run run = run_starting_now(request.command);
    CommandTimer timer(CommandTimer::Streams::compared);
    announce_runs(request);
    if (std::error_code error; std::filesystem::is_fifo("/proc/self/fd/0", error)) {
        say("a pipe can be read only once, so the command gets no input; if it needs some, give a file with <");
    }
    const Preparation preparation =
        request.records() ? record_and_prepare(request, timer) : prepare_changes(request, request.from);
    if (request.changes.empty() && !preparation.changes.empty()) {
        std::vector<std::string> names;
        std::ranges::transform(preparation.changes, std::back_inserter(names),
                               [](const PreparedChange& one) { return one.change.text; });
        say(fmt::format("the findings suggest {}; that takes at most {} more runs", join(names, ", "),
                        Experimenter::most_runs(names.size(), request.settings.most_pairs)));
    }

    ChangeRunner runner(timer, request.command);
    Experimenter experimenter(runner, request.settings);
    experimenter.try_all(preparation.changes, preparation.first_id);
    Report report = try_report(results_of(experimenter.experiments(), experimenter.pairs()));
    report.notes.insert(report.notes.end(), preparation.notes.begin(), preparation.notes.end());
    write_report(std::cout, report, request.format, stdout_terminal());
    if (!request.output.empty()) {
        save_experiments(request, run, preparation, experimenter);
    }
    if (experimenter.was_interrupted()) {
        say("interrupted, so the results are of the runs so far");
        return interrupted_status;
    }
    return experimenter.has_command_failed() ? 1 : 0;
}

} // namespace memsample
