#include "profile/code_map.hpp"

#include "model/glibc_files.hpp"

#include <algorithm>

namespace memsample {
namespace {

/// The place that the site's own inline chain gives.
CodePlace place_in_site(const Tables& tables, std::uint64_t site_id, std::size_t min_depth) {
    const Site& site = tables.sites[site_id];
    CodePlace place{.module = tables.modules[site.module].path};
    const std::vector<Frame>& chain = tables.frames[site_id];
    if (min_depth < chain.size()) {
        const auto first = chain.begin() + static_cast<std::ptrdiff_t>(min_depth);
        auto charged = std::find_if(first, chain.end(),
                                    [&](const Frame& frame) { return !is_library_header(tables.texts[frame.file]); });
        if (charged == chain.end()) {
            --charged;
        }
        place.function = tables.texts[charged->function];
        place.file = tables.texts[charged->file];
        place.line = charged->line;
        place.depth = static_cast<std::size_t>(charged - chain.begin());
        if (charged != first) {
            place.via_file = tables.texts[first->file];
            place.via_line = first->line;
        }
    }
    if (place.function.empty() && site.into_function != 0) {
        place.function_offset = site.offset - (site.into_function - 1);
    }
    return place;
}

bool is_users(const CodePlace& place) {
    return !place.file.empty() && !is_library_header(place.file) && !is_standard_library(place.module);
}

bool is_python_site(const Tables& tables, Id site) {
    return tables.modules[tables.sites[site].module].is_python;
}

} // namespace

std::string CodePlace::label() const {
    if (!function.empty()) {
        return std::string(function);
    }
    if (module.empty()) {
        return "[unknown]";
    }
    if (function_offset != 0) {
        return fmt::format("{}+{:#x}", base_name(module), function_offset);
    }
    return module.starts_with('[') ? std::string(module) : fmt::format("[{}]", base_name(module));
}

std::string CodePlace::describe() const {
    const std::string name = function.empty() ? label() : plain_name(function);
    return line == 0 ? name : fmt::format("{} ({}:{})", name, base_name(file), line);
}

bool is_library_header(std::string_view file) {
    return file.starts_with("/usr/include/") || file.starts_with("/rustc/") || file.starts_with("/rust/deps/") ||
           std::ranges::any_of(std::array{"/include/c++/", "/lib/gcc/", "/lib64/gcc/", "/lib/clang/",
                                          "/sysroot/usr/include/", "/usr/src/rustc-", "/rustlib/src/rust/"},
                               [&](const char* part) { return file.find(part) != std::string_view::npos; });
}

bool is_system_library(std::string_view path) {
    return path.starts_with("/usr/lib") || path.starts_with("/lib") || is_runtime_library(path);
}

bool is_standard_library(std::string_view path) {
    return std::ranges::any_of(std::array{"libstdc++.", "libc++.", "libgfortran", "libstd-"},
                               [name = base_name(path)](const char* start) { return name.starts_with(start); });
}

bool is_runtime_library(std::string_view path) {
    return is_glibc_core_file(base_name(path)) ||
           std::ranges::any_of(std::array{"libstdc++", "libc++", "libgcc_s", "libgfortran", "libgomp", "libomp.",
                                          "libjemalloc", "libtcmalloc", "libmimalloc", "libmemsample-"},
                               [name = base_name(path)](const char* start) { return name.starts_with(start); });
}

std::vector<Id> sites_of_calls(const Tables& tables, Id call) {
    constexpr std::size_t deepest = 1024;
    std::vector<Id> sites;
    // In a damaged file, a caller's id may not be lower.
    for (; call != 0 && sites.size() < deepest;
         call = tables.calls[call].caller < call ? tables.calls[call].caller : 0) {
        sites.push_back(tables.calls[call].site);
    }
    return sites;
}

std::vector<Id> sites_up_to_charge(const Tables& tables, Id site) {
    std::vector<Id> sites = sites_of_calls(tables, tables.sites[site].called_from);
    sites.insert(sites.begin(), site);
    return sites;
}

CodePlace place_of(const Tables& tables, std::uint64_t site, std::size_t min_depth) {
    const CodePlace own = place_in_site(tables, site, min_depth);
    const std::vector<Id> callers = sites_of_calls(tables, tables.sites[site].called_from);
    if (callers.empty() || (is_users(own) && !is_python_site(tables, callers.front()))) {
        return own;
    }
    // The last caller is outside the library, even if it has no debug info to show it.
    const auto caller = std::find_if(callers.begin(), callers.end() - 1,
                                     [&](Id one) { return is_users(place_in_site(tables, one, 0)); });
    CodePlace place = place_in_site(tables, *caller, 0);
    const Frame innermost = tables.frames[site].empty() ? Frame{} : tables.frames[site].front();
    const bool has_via_line = !is_python_site(tables, *caller);
    place.via_file = has_via_line ? std::string_view(tables.texts[innermost.file]) : "";
    place.via_line = has_via_line ? innermost.line : 0;
    place.via_site = static_cast<Id>(site);
    place.depth = tables.frames[site].size();
    return place;
}

CodePlace own_place_of(const Tables& tables, std::uint64_t site) {
    return place_in_site(tables, site, 0);
}

std::string via_function_of(const Tables& tables, const CodePlace& place) {
    // The outermost frame is the function that was called.
    const std::size_t outermost = std::max<std::size_t>(tables.frames[place.via_site].size(), 1) - 1;
    return place.via_site != 0 ? place_in_site(tables, place.via_site, outermost).label() : "";
}

CodePlace caller_of(const Tables& tables, std::uint64_t site, std::uint64_t call) {
    const CodePlace charged = place_of(tables, site);
    if (charged.via_site == 0) {
        return charged.depth + 1 < tables.frames[site].size() ? place_in_site(tables, site, charged.depth + 1)
                                                              : place_of(tables, tables.calls[call].site);
    }
    // The charged line is one of the calls.
    const std::vector<Id> callers =
        sites_of_calls(tables, call != 0 ? static_cast<Id>(call) : tables.sites[site].called_from);
    for (auto caller = callers.begin(); caller != callers.end(); ++caller) {
        const CodePlace place = place_in_site(tables, *caller, 0);
        if (place.module == charged.module && place.label() == charged.label() && place.line == charged.line) {
            return place.depth + 1 < tables.frames[*caller].size()
                       ? place_in_site(tables, *caller, place.depth + 1)
                       : place_in_site(tables, caller + 1 != callers.end() ? caller[1] : 0, 0);
        }
    }
    return {};
}

} // namespace memsample
