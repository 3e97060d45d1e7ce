#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/session_input.hpp"
#include "cli/session_options.hpp"
#include "names/add_names.hpp"

#include <set>

namespace memsample {

int symbolize_command(Arguments arguments) {
    Options options("symbolize SESSION [OPTION...]",
                    "Adds to a session the functions, lines and variables that were missing when it was recorded. "
                    "Files are matched by build id, so it works on any machine.",
                    "  memsample symbolize app.msample --debug-dir ~/builds/1.4\n"
                    "  DEBUGINFOD_URLS=https://debuginfod.example.org memsample symbolize app.msample\n");
    SearchPaths paths;
    add_search_options(options, paths);
    const std::vector<std::string> sessions = options.parse(arguments);

    Progress progress("memsample: looking up names");
    const Job job = progress.job();
    SessionInput input(progress);
    AddedNames total;
    std::set<std::string> said;
    for (const RunFile& file : input.choose(sessions)) {
        AddedNames added = add_names(file.path, paths, job);
        input.warn_of(Session(File::open(file.path), file.path), file.path);
        progress.clear();
        for (const Module& module : added.still_missing) {
            added.notes.push_back(fmt::format("no debug info for {} (build id {})", module.path,
                                              module.build_id.empty() ? "unknown" : module.build_id));
        }
        for (const std::string& note : added.notes) {
            if (said.insert(note).second) {
                say(note);
            }
        }
        total.sites += added.sites;
        total.variables += added.variables;
    }
    say(fmt::format("added names for {} instructions and {} variables", format_count(total.sites),
                    format_count(total.variables)));
    return 0;
}

} // namespace memsample
