#include "names/demangle.hpp"

#include "support/text.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <memory>

namespace memsample {
namespace {

constexpr std::string_view fortran_module_mark = "_MOD_";

std::string_view without_copy_suffix(std::string_view symbol) {
    for (const std::string_view suffix : {".constprop.", ".isra.", ".part.", ".cold", ".lto_priv.", ".llvm."}) {
        symbol = symbol.substr(0, symbol.find(suffix, 1));
    }
    // GCC numbers a function's static variables: `table.0`.
    const std::size_t dot = symbol.find('.');
    const bool numbered = dot != std::string_view::npos && dot > 0 &&
                          symbol.find_first_not_of("0123456789", dot + 1) == std::string_view::npos;
    return numbered ? symbol.substr(0, dot) : symbol;
}

/// Rust spells punctuation as `$LT$` or `$u7b$`, and `::` within a part as `..`.
std::string without_rust_escapes(std::string_view name) {
    static const std::map<std::string_view, char> named{{"LT", '<'}, {"GT", '>'}, {"LP", '('}, {"RP", ')'},
                                                        {"C", ','},  {"RF", '&'}, {"BP", '*'}, {"SP", '@'}};
    std::string plain;
    while (!name.empty()) {
        const std::size_t close = name[0] == '$' ? name.find('$', 1) : std::string_view::npos;
        const std::string_view code = close != std::string_view::npos ? name.substr(1, close - 1) : "";
        const std::uint64_t number = code.starts_with('u') ? to_number(code.substr(1), 16).value_or(0) : 0;
        if (named.contains(code) || (number > 0 && number < 0x80)) {
            plain += number > 0 ? static_cast<char>(number) : named.at(code);
            name.remove_prefix(close + 1);
        } else {
            const bool is_padding = name.starts_with("_$") && (plain.empty() || plain.ends_with(':'));
            plain += name.starts_with("..") ? "::" : name.substr(0, is_padding ? 0 : 1);
            name.remove_prefix(name.starts_with("..") ? 2 : 1);
        }
    }
    return plain;
}

} // namespace

bool is_mangled(std::string_view symbol) {
    return symbol.starts_with("_Z") ||
           (symbol.starts_with("__") && symbol.find(fortran_module_mark, 2) != std::string_view::npos);
}

std::string demangle(std::string_view symbol) {
    std::string name(without_copy_suffix(symbol));
    if (!is_mangled(name)) {
        return name;
    }
    if (!name.starts_with("_Z")) {
        return name.replace(name.find(fortran_module_mark, 2), fortran_module_mark.size(), "::").substr(2);
    }
    const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                           std::free);
    name = text ? text.get() : name;
    constexpr std::size_t rust_hash_length = 19; // "::h" and 16 digits
    if (const std::size_t at = name.rfind("::h");
        at != std::string::npos && name.size() - at == rust_hash_length &&
        name.find_first_not_of("0123456789abcdef", at + 3) == std::string::npos) {
        return without_rust_escapes(name.substr(0, at));
    }
    return name;
}

} // namespace memsample
