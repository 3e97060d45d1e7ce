#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/session_input.hpp"
#include "cli/session_options.hpp"
#include "export/exports.hpp"
#include "store/output_file.hpp"

#include <unistd.h>

#include <fstream>
#include <iostream>
#include <list>

namespace memsample {
namespace {

/// They tell as much as a session does, and are made as carefully. Those of an export that fails are removed.
class ExportFiles {
public:
    ExportFiles() = default;
    ExportFiles(const ExportFiles&) = delete;
    ExportFiles& operator=(const ExportFiles&) = delete;
    ~ExportFiles() {
        for (const auto& [path, stream] : files_) {
            if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored)) {
                std::filesystem::remove(path, ignored);
            }
        }
    }

    std::ostream& create(const std::filesystem::path& path) {
        if (path == "-") {
            return std::cout;
        }
        const File file = create_session_file(path);
        return files_.emplace_back(path, fmt::format("/proc/self/fd/{}", file.descriptor())).second;
    }

    void keep() {
        std::vector<std::string> names;
        for (auto& [path, stream] : files_) {
            if (!stream.flush()) {
                throw Error("cannot write {}: {}", path.string(), errno_text());
            }
            names.push_back(path);
        }
        files_.clear();
        if (!names.empty()) {
            say("wrote " + join(names, ", "));
        }
    }

private:
    std::list<std::pair<std::filesystem::path, std::ofstream>> files_;
};

} // namespace

int export_command(Arguments arguments) {
    Options options("export SESSION --format FORMAT -o FILE [OPTION...]", "Writes a session in another tool's format.",
                    "  memsample export app.msample --format pprof -o app.pb.gz\n"
                    "  memsample export app.msample --format folded --view heap | flamegraph.pl > heap.svg\n"
                    "  memsample export run --format paraver -o run.prv\n");
    std::optional<ExportFormat> format;
    std::optional<FoldedView> view;
    std::filesystem::path output = "-";
    Selection selection;
    std::vector<std::string> sessions;
    options.add('i', "input", "SESSION", "The session to read.",
                [&](const std::string& text) { sessions.push_back(text); });
    options.add(0, "format", "FORMAT",
                "pprof (accesses and the heap), folded (stacks for flame graphs), perfetto (as JSON if FILE ends in "
                ".json), or paraver (FILE.prv, with its .pcf and .row).",
                [&](const std::string& text) { format = parse_enum<ExportFormat>(text); });
    options.add('o', "output", "FILE", "Default: standard output. An old file becomes FILE.old.",
                [&](const std::string& text) { output = text; });
    options.add(
        0, "view", "VIEW",
        "For folded: code (the default), objects (as the last frame), heap (bytes at the peak) or calls (of a trace).",
        [&](const std::string& text) { view = parse_enum<FoldedView>(text); });
    add_selection_options(options, selection);
    std::ranges::move(options.parse(arguments), std::back_inserter(sessions));
    if (!format) {
        throw UsageError("name a --format: pprof, folded, perfetto or paraver");
    }
    if (view && format != ExportFormat::folded && (format != ExportFormat::pprof || view == FoldedView::calls)) {
        throw UsageError("--view applies to folded stacks, not to {}", name_of(*format));
    }
    if (output == "-" &&
        (format == ExportFormat::paraver || (format != ExportFormat::folded && ::isatty(STDOUT_FILENO) != 0))) {
        throw UsageError("name the file to write with -o");
    }

    Progress progress("memsample: exporting");
    Job job = progress.job();
    SessionInput input(progress);
    const auto profile = input.open_selected(sessions, selection, job);
    ExportFiles files;
    if (format == ExportFormat::paraver) {
        const std::string stem = output.extension() == ".prv" ? output.replace_extension() : output;
        write_paraver({files.create(stem + ".prv"), files.create(stem + ".pcf"), files.create(stem + ".row")}, *profile,
                      selection, job);
    } else if (format == ExportFormat::perfetto) {
        write_perfetto(files.create(output), *profile, selection, output.extension() == ".json", job);
    } else if (format == ExportFormat::folded) {
        write_folded(files.create(output), *profile, selection, view.value_or(FoldedView::code), job);
    } else {
        write_pprof(files.create(output), *profile, selection, job);
    }
    progress.clear();
    files.keep();
    input.warn_of_late_damage(*profile);
    return 0;
}

} // namespace memsample
