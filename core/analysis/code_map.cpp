#include "analysis/code_map.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace memsample {
namespace {

/// The length of the operator's symbol at the start of `text`, in which brackets don't nest.
std::size_t operator_length(std::string_view text) {
    if (text.starts_with("()")) {
        return 2;
    }
    return std::min(text.find_first_not_of("<>=-*"), text.size());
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

bool is_runtime_library(std::string_view path) {
    return std::ranges::any_of(std::array{"libc.so", "ld-linux", "libstdc++", "libc++", "libgcc_s", "libgfortran",
                                          "libgomp", "libomp.", "libjemalloc", "libtcmalloc", "libmimalloc",
                                          "libmemsample-"},
                               [name = base_name(path)](const char* start) { return name.starts_with(start); });
}

CodePlace place_of(const Tables& tables, std::uint64_t site_id, std::size_t min_depth) {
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

CodePlace caller_of(const Tables& tables, std::uint64_t site, std::uint64_t call) {
    const std::size_t outer = place_of(tables, site).depth + 1;
    return outer < tables.frames[site].size() ? place_of(tables, site, outer)
                                              : place_of(tables, tables.calls[call].site);
}

std::string plain_name(std::string_view name) {
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    if (name.find("::") == std::string_view::npos && !name.ends_with(')') && !name.ends_with('>')) {
        return std::string(name);
    }
    std::string plain;
    int depth = 0;
    for (std::size_t at = 0; at < name.size(); ++at) {
        const std::string_view rest = name.substr(at);
        if (rest.starts_with(anonymous)) {
            at += anonymous.size() - 1;
        } else if (rest.starts_with("operator")) {
            const std::size_t length = 8 + operator_length(rest.substr(8));
            plain += depth == 0 ? rest.substr(0, length) : "";
            at += length - 1;
        } else if (rest[0] == '<' || rest[0] == '(') {
            ++depth;
        } else if (rest[0] == '>' || rest[0] == ')') {
            depth = std::max(depth - 1, 0);
        } else if (depth == 0 && rest[0] == ' ') {
            if (name[at - (at > 0 ? 1 : 0)] == ')') {
                // Qualifiers and clone marks follow the parameters; a local name may follow those.
                at = std::min(name.find("::", at), name.size()) - 1;
            } else if (plain.find("operator") == std::string::npos) {
                plain.clear();
            } else if (!rest.starts_with(" <")) {
                plain += ' ';
            }
        } else if (depth == 0) {
            plain += rest[0];
        }
    }
    return plain.empty() ? std::string(name) : plain;
}

bool name_matches(const std::string& glob, std::string_view name) {
    const auto matches = [&](const std::string& text) {
        return text == glob || ::fnmatch(glob.c_str(), text.c_str(), 0) == 0;
    };
    if (name.empty() || matches(std::string(name))) {
        return !name.empty();
    }
    for (std::string plain = plain_name(name);; plain.erase(0, plain.find("::") + 2)) {
        if (matches(plain)) {
            return true;
        }
        if (plain.find("::") == std::string::npos) {
            return false;
        }
    }
}

} // namespace memsample
