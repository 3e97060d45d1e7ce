#include "profile/function_names.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <optional>

namespace memsample {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool has_part(std::string_view text, std::string_view part) {
    return text.find(part) != nowhere;
}

/// The `>` of an arrow closes nothing.
bool closes_angle(std::string_view name, std::size_t at) {
    return name[at] == '>' && (at == 0 || name[at - 1] != '-');
}

/// The length of the operator's symbol at the start of `text`, in which brackets don't nest.
std::size_t operator_length(std::string_view text) {
    if (text.starts_with("()")) {
        return 2;
    }
    return std::min(text.find_first_not_of("<>=-*"), text.size());
}

std::string plain_cpp_name(std::string_view name) {
    constexpr std::string_view anonymous = "(anonymous namespace)::";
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
        } else if (closes_angle(name, at) || rest[0] == ')') {
            depth = std::max(depth - 1, 0);
        } else if (depth == 0 && rest[0] == ' ') {
            if (name[at - (at > 0 ? 1 : 0)] == ')') {
                // Qualifiers and clone marks follow the parameters; a local name may follow those.
                at = std::min(name.find("::", at), name.size()) - 1;
            } else if (!has_part(plain, "operator")) {
                plain.clear();
            } else if (!rest.starts_with(" <")) {
                plain += ' ';
            }
        } else if (depth == 0) {
            plain += rest[0];
        }
    }
    return plain;
}

/// Where `part` first is outside all angle brackets.
std::size_t find_outside_angles(std::string_view text, std::string_view part) {
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool closes = closes_angle(text, at);
        if (depth == 0 && text.substr(at).starts_with(part) && (text[at] != '>' || closes)) {
            return at;
        }
        depth += text[at] == '<' ? 1 : 0;
        depth -= closes && depth > 0 ? 1 : 0;
    }
    return nowhere;
}

std::string without_generics(std::string_view path) {
    std::string plain;
    int depth = 0;
    for (std::size_t at = 0; at < path.size(); ++at) {
        if (path[at] == '<') {
            plain.resize(plain.size() - (depth == 0 && plain.ends_with("::") ? 2 : 0));
            ++depth;
        } else if (depth > 0) {
            depth -= closes_angle(path, at) ? 1 : 0;
        } else {
            plain += path[at];
        }
    }
    return plain;
}

/// A function in one of Rust's `impl` blocks. Its parts have no generic arguments.
struct RustMethod {
    std::string module; ///< of the block, which only the older mangling gives
    std::string type;
    std::string trait; ///< empty for a type's own method
    std::string rest;  ///< from the `::` before the method's name
};

/// Reads `<Type>::f` and `<Type as Trait>::f`, and the older `module::<impl Type>::f` and `<impl Trait for Type>`.
std::optional<RustMethod> as_rust_method(std::string_view name) {
    constexpr std::string_view older_opening = "::<impl ";
    const std::size_t older_at = name.starts_with('<') ? nowhere : find_outside_angles(name, older_opening);
    if (!name.starts_with('<') && older_at == nowhere) {
        return std::nullopt;
    }
    const std::string_view opened = name.substr(older_at != nowhere ? older_at + older_opening.size() : 1);
    const std::size_t close = find_outside_angles(opened, ">");
    if (close == nowhere || !opened.substr(close + 1).starts_with("::")) {
        return std::nullopt;
    }
    const std::string_view inside = opened.substr(0, close);
    const std::string_view word = older_at != nowhere ? " for " : " as ";
    const std::size_t word_at = find_outside_angles(inside, word);
    std::string_view type = inside.substr(0, word_at);
    std::string_view trait = word_at != nowhere ? inside.substr(word_at + word.size()) : "";
    if (older_at != nowhere && word_at != nowhere) {
        std::swap(type, trait);
    }
    // The type may itself lie in a method, as a closure does. Only the innermost part of that path is kept.
    std::string plain_type = without_generics(type);
    plain_type.erase(0, plain_type.starts_with("::") ? 2 : 0);
    return RustMethod{std::string(name.substr(0, older_at != nowhere ? older_at : 0)), std::move(plain_type),
                      without_generics(trait), without_generics(opened.substr(close + 1))};
}

std::string plain_name_of(const RustMethod& method) {
    if (!method.trait.empty()) {
        const std::size_t last_scope = method.trait.rfind("::");
        return fmt::format("<{} as {}>{}", method.type, method.trait.substr(last_scope != nowhere ? last_scope + 2 : 0),
                           method.rest);
    }
    // A type that is no path, such as `[T]` or `*mut T`, needs its brackets.
    const bool is_path = method.type.find_first_of("[(*& ") == nowhere;
    return is_path ? method.type + method.rest : fmt::format("<{}>{}", method.type, method.rest);
}

/// Go writes the arguments of generics in square brackets, and its own tools show them as `[...]`.
std::string plain_go_name(std::string_view name) {
    const std::size_t open = name.find('[');
    const std::size_t close = name.rfind(']');
    if (close == nowhere || close < open) {
        return std::string(name);
    }
    return fmt::format("{}[...]{}", name.substr(0, open), name.substr(close + 1));
}

/// Whether its scopes are joined by dots, as in Go's `main.(*T).f` and Python's `f.<locals>.<lambda>`.
bool has_dotted_scopes(std::string_view name) {
    const std::string_view outer = name.substr(0, name.find_first_of("(<[ "));
    return !has_part(name, "::") && has_part(outer, ".") && !name.starts_with('/') &&
           (outer.size() == name.size() || outer.ends_with('.') || name[outer.size()] == '[');
}

std::string plain_single_name(std::string_view name) {
    if (const auto method = as_rust_method(name)) {
        return plain_name_of(*method);
    }
    if (has_dotted_scopes(name)) {
        return plain_go_name(name);
    }
    if (!has_part(name, "::") && !name.ends_with(')') && !name.ends_with('>')) {
        return std::string(name);
    }
    const bool is_rust_function =
        has_part(name, "::<") && name.find('<') == name.find("::<") + 2 && name.find_first_of("( ") > name.find('<');
    const std::string plain = is_rust_function ? without_generics(name) : plain_cpp_name(name);
    return plain.empty() ? std::string(name) : plain;
}

/// Whether `glob` matches `path`, or what follows any one `separator` in it.
bool matches_inner_scopes(const std::string& glob, std::string_view path, std::string_view separator) {
    while (!glob_matches(glob, path)) {
        const std::size_t at = path.find(separator);
        if (at == nowhere) {
            return false;
        }
        path.remove_prefix(at + separator.size());
    }
    return true;
}

bool dotted_name_matches(const std::string& glob, std::string plain) {
    if (matches_inner_scopes(glob, plain, "/") || matches_inner_scopes(glob, plain, ".")) {
        return true;
    }
    for (const std::string_view punctuation : {"[...]", "(*", ")"}) {
        if (const std::size_t at = plain.find(punctuation); at != nowhere) {
            plain.erase(at, punctuation.size());
        }
    }
    return matches_inner_scopes(glob, plain, "/") || matches_inner_scopes(glob, plain, ".");
}

bool single_name_matches(const std::string& glob, std::string_view name) {
    if (glob_matches(glob, name)) {
        return true;
    }
    if (const auto method = as_rust_method(name)) {
        return glob_matches(glob, plain_name_of(*method)) ||
               matches_inner_scopes(glob, method->type + method->rest, "::") ||
               (!method->trait.empty() && matches_inner_scopes(glob, method->trait + method->rest, "::"));
    }
    const std::string plain = plain_single_name(name);
    return has_dotted_scopes(name) ? dotted_name_matches(glob, plain) : matches_inner_scopes(glob, plain, "::");
}

bool is_in_rust_library(std::string_view path) {
    return std::ranges::any_of(std::array{"std::", "core::", "alloc::", "hashbrown::", "__rustc::"},
                               [&](const char* crate) { return path.starts_with(crate); });
}

} // namespace

std::string_view without_twins(std::string_view name) {
    return name.ends_with(']') ? name.substr(0, name.find(twin_mark)) : name;
}

std::string plain_name(std::string_view name) {
    const std::string_view own = without_twins(name);
    return plain_single_name(own).append(name.substr(own.size()));
}

std::string short_name(std::string_view name) {
    constexpr std::size_t readable_width = 60;
    const std::string_view own = without_twins(name);
    const std::string plain = plain_single_name(own);
    const std::string_view separator = has_dotted_scopes(own) ? "/" : "::";
    const std::size_t first_end = plain.find(separator);
    // A type and its method stay, and so does a closure's function.
    const std::size_t inner_end = std::min({plain.find(" as "), plain.find("::{"), plain.size()});
    std::size_t last_cut = plain.rfind(separator, inner_end - 1);
    if (separator == "::" && !has_part(plain, " as ") && last_cut != nowhere && last_cut > 0) {
        last_cut = plain.rfind(separator, last_cut - 1);
    }
    if (plain.size() <= readable_width || last_cut == nowhere || last_cut <= first_end) {
        return plain + std::string(name.substr(own.size()));
    }
    const std::string head = plain.substr(0, first_end + separator.size()) + "..";
    std::size_t cut = plain.find(separator, first_end + 1);
    while (cut < last_cut && head.size() + plain.size() - cut > readable_width) {
        cut = plain.find(separator, cut + 1);
    }
    return head + plain.substr(std::min(cut, last_cut)) + std::string(name.substr(own.size()));
}

bool glob_matches(const std::string& glob, std::string_view text) {
    return text == glob || ::fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
}

bool name_matches(const std::string& glob, std::string_view name) {
    if (name.empty()) {
        return false;
    }
    const std::string_view own = without_twins(name);
    if (single_name_matches(glob, own) || (own != name && (glob == name || glob == plain_name(name)))) {
        return true;
    }
    for (std::string_view twins = name.substr(own.size()); !twins.empty();) {
        const std::string_view twin = twins.substr(0, twins.find(twin_mark, 1)).substr(twin_mark.size());
        if (single_name_matches(glob, twin.substr(0, twin.size() - 1))) {
            return true;
        }
        twins.remove_prefix(twin_mark.size() + twin.size());
    }
    return false;
}

bool is_rust_library_name(std::string_view name) {
    const auto method = as_rust_method(without_twins(name));
    if (!method) {
        return is_in_rust_library(name);
    }
    if (!method->module.empty()) {
        return is_in_rust_library(method->module + "::");
    }
    // A crate can write a method only for a type or a trait of its own.
    const std::string_view type = method->type;
    const std::size_t path_start = type.find_last_of("&[( ", type.find("::")) + 1;
    return (method->trait.empty() || is_in_rust_library(method->trait)) &&
           (!has_part(type, "::") || is_in_rust_library(type.substr(path_start)));
}

} // namespace memsample
