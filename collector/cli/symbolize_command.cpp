#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/session_options.hpp"
#include "names/add_names.hpp"

namespace memsample {

int symbolize_command(Arguments arguments) {
    Options options("symbolize SESSION [OPTION...]",
                    "Adds to a session the functions, lines and variables that were missing when it was recorded. "
                    "Files are matched by build id, so it works on any machine.",
                    "  memsample symbolize app.msample --debug-dir ~/builds/1.4\n"
                    "  DEBUGINFOD_URLS=https://debuginfod.example.org memsample symbolize app.msample\n");
    SearchPaths paths;
    add_search_options(options, paths);
    const std::filesystem::path path = choose_session(options.parse(arguments));

    Progress progress("memsample: looking up names");
    const AddedNames added = add_names(path, paths, progress.job());
    progress.clear();
    for (const std::string& note : added.notes) {
        say(note);
    }
    for (const Module& module : added.still_missing) {
        say(fmt::format("no debug info for {} (build id {})", module.path,
                        module.build_id.empty() ? "unknown" : module.build_id));
    }
    say(fmt::format("added names for {} instructions and {} variables", format_count(added.sites),
                    format_count(added.variables)));
    return 0;
}

} // namespace memsample
