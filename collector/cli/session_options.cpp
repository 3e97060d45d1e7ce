#include "cli/session_options.hpp"

#include "support/text.hpp"

namespace memsample {
namespace {

namespace fs = std::filesystem;

fs::path existing_folder(const std::string& text) {
    if (std::error_code ignored; !fs::is_directory(text, ignored)) {
        throw Error("{} is not a folder", text);
    }
    return text;
}

} // namespace

void add_selection_options(Options& options, Selection& selection) {
    options.heading("Selection (a sample must meet all that are given)");
    for (const SelectionOption& option : selection_options()) {
        options.add(0, option.name, option.value_name, option.help,
                    [&](const std::string& text) { option.apply(selection, text); });
    }
}

void add_search_options(Options& options, SearchPaths& paths) {
    options.add(0, "debug-dir", "DIR", "Also look for binaries and debug files in DIR, at any depth. May be repeated.",
                [&](const std::string& text) { paths.debug_dirs.push_back(existing_folder(text)); });
    options.add(0, "symfs", "DIR", "The recorded machine's files are under DIR.",
                [&](const std::string& text) { paths.symfs = existing_folder(text); });
}

void add_cache_option(Options& options, const std::string& help, ChosenCache& cache) {
    options.add(0, "cache", "SIZE[:WAYS]", help, [&](const std::string& text) { cache = parse_cache(text); });
}

void add_wrapper_option(Options& options, std::vector<std::string>& wrappers) {
    options.add(0, "alloc-fn", "GLOB",
                "This function only wraps the allocator: name its blocks by its caller. May be repeated.",
                [&](const std::string& text) {
                    if (wrappers.emplace_back(trim(text)).empty()) {
                        throw Error("name a function");
                    }
                });
}

std::string totals_text(const WrittenTotals& totals) {
    return fmt::format("{} samples ({} with an address), {} lost, {}", format_count(totals.samples),
                       format_count(totals.with_address), format_count(totals.lost), format_size(totals.file_size));
}

std::string report_command_for(const fs::path& path) {
    return "memsample report " + shell_quote((path.string().starts_with('-') ? "./" : "") + path.string());
}

} // namespace memsample
