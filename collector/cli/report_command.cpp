#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/session_input.hpp"
#include "cli/session_options.hpp"
#include "names/disassembly.hpp"
#include "report/source_view.hpp"
#include "report/views.hpp"

#include <algorithm>
#include <iostream>
#include <sstream>

namespace memsample {
namespace {

struct ReportRequest {
    std::vector<std::string> sessions;
    const View* view = nullptr;
    Format format = Format::text;
    Query query;
    SearchPaths paths;
    std::vector<std::string> wrappers;
};

ReportRequest parse_report_request(Arguments arguments) {
    Options options(
        "report [[-i] SESSION] [OPTION...]",
        "Shows a session, by default the newest in this folder. A folder, or several files, open as one run. With no "
        "--view, one screen says where to look first.",
        "  memsample report\n"
        "  memsample report --view objects --by line\n"
        "  memsample report app.msample --view code --object table --time 2,5\n"
        "  memsample report --view code --by function,caller --format json\n");
    ReportRequest request;
    bool has_tolerance = false;
    std::vector<std::string> views;
    for (const View& view : all_views()) {
        views.push_back(fmt::format("{} ({})", view.name, view.purpose));
    }
    options.add('i', "input", "SESSION", "The session to read.",
                [&](const std::string& text) { request.sessions.push_back(text); });
    options.add(0, "view", "VIEW", join(views, "; ") + ".",
                [&](const std::string& text) { request.view = &find_view(text); });
    bool wants_totals = false;
    options.add_flag(
        0, "totals",
        "Only the summary's counts and facts, with no verdict or findings. It is quick on a trace of any size.",
        wants_totals);
    options.add(
        0, "by", "KEY[,KEY]",
        "Group code or objects by function, line, loop, instruction, module, object, thread or caller; and those or "
        "processes by process, command, user, cgroup or rank.",
        [&](const std::string& text) {
            std::ranges::transform(split(text, ','), std::back_inserter(request.query.by), parse_enum<Key>);
        });
    options.add(0, "format", "FORMAT", "text, json or csv.",
                [&](const std::string& text) { request.format = parse_enum<Format>(text); });
    options.add(0, "top", "N", "At most N rows; 0 for all. Default: all, but 20 of a ranking in text.",
                [&](const std::string& text) {
                    const std::uint64_t rows = parse_whole(text, 0, UINT32_MAX);
                    request.query.top = rows != 0 ? rows : SIZE_MAX;
                });
    add_cache_option(options,
                     "With bursts or a trace, predict misses for this cache, in place of the machine's. WAYS is a "
                     "number, or full. Default: those of the machine's nearest cache.",
                     request.query.cache);
    options.add_flag('v', "verbose", "On the first screen, show every finding, and the notes on method.",
                     request.query.is_verbose);
    options.add(
        0, "tolerance", "PERCENT",
        "For the calls view: also merge subtrees that are nearly equal, which saves memory. No count of accesses "
        "is then off by more than this.",
        [&](const std::string& text) {
            request.query.tolerance = parse_percent(text);
            has_tolerance = true;
            if (request.query.tolerance > 0.5) {
                throw Error("it must be from 0 to 50");
            }
        });
    options.add(0, "source-map", "OLD=NEW",
                "For the source view: sources that were in the folder OLD are now in NEW. May be repeated.",
                [&](const std::string& text) { request.query.source_map.push_back(parse_source_mapping(text)); });
    add_wrapper_option(options, request.wrappers);
    add_selection_options(options, request.query.selection);
    options.heading("For the assembly view, and for a perf.data in place of a session");
    add_search_options(options, request.paths);
    std::ranges::move(options.parse(arguments), std::back_inserter(request.sessions));

    request.query.list_code = make_code_lister(request.paths);
    if (has_tolerance && request.view == nullptr) {
        request.view = &find_view("calls");
    } else if (has_tolerance && request.view->name != "calls") {
        throw UsageError("--tolerance applies to the calls view, not to {}", request.view->name);
    }
    if (wants_totals) {
        static constexpr View totals{"summary", "", totals_view};
        if (request.view != nullptr && request.view->name != totals.name) {
            throw UsageError("--totals applies to the summary view, not to {}", request.view->name);
        }
        request.view = &totals;
    }
    if (request.view == nullptr && !request.query.by.empty()) {
        request.view = &find_view(std::ranges::all_of(request.query.by, is_of_process) ? "processes" : "code");
    } else if (request.view == nullptr && request.format != Format::text) {
        request.view = &find_view("summary");
    }
    if (!request.query.by.empty() && !request.view->takes_keys) {
        throw UsageError("--by applies to the code, objects and processes views, not to {}", request.view->name);
    }
    return request;
}

} // namespace

int report_command(Arguments arguments) {
    constexpr std::size_t default_text_rows = 20;
    constexpr std::size_t first_screen_columns = 100;
    ReportRequest request = parse_report_request(arguments);
    Progress progress("memsample: reading");
    Job job = progress.job();
    SessionInput input(progress);
    const auto profile =
        input.open_selected(request.sessions, request.query.selection, job, request.paths, request.wrappers);
    Terminal terminal = stdout_terminal();
    if (request.view == nullptr) {
        terminal.width = std::min(terminal.width, first_screen_columns);
        terminal.is_screen = true;
    }
    if (request.query.cache.bytes != 0 &&
        !fittest_streams(*profile, request.query.selection, Purpose::addresses).traits.has_distances) {
        say("--cache has no effect: predicting misses needs bursts or a trace, from `record --reuse` or `--trace`");
    }

    if (request.format == Format::text && (request.view == nullptr || request.view->draw != nullptr)) {
        std::ostringstream drawing;
        (request.view != nullptr ? request.view->draw : draw_overview)(drawing, *profile, request.query, terminal, job);
        progress.clear();
        std::cout << drawing.view();
    } else {
        if (request.format == Format::text && !request.query.top && request.view->is_ranked) {
            request.query.top = default_text_rows;
        }
        const Report report = run_view(*request.view, *profile, request.query, job);
        progress.clear();
        write_report(std::cout, report, request.format, terminal);
    }
    input.warn_of_late_damage(*profile);
    return 0;
}

} // namespace memsample
