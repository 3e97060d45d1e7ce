#include "names/demangle.hpp"

#include "names/rust_demangle.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace memsample {
namespace {

constexpr std::string_view fortran_module_mark = "_MOD_";

/// Rust's older mangling writes `a::cold` as `a..cold`, and Go has names like `main.coldStart` and `main.part`.
std::size_t find_copy_suffix(std::string_view symbol, std::string_view suffix) {
    const bool needs_number = suffix != ".cold" && suffix != ".localalias";
    for (std::size_t at = symbol.find(suffix, 1); at != std::string_view::npos; at = symbol.find(suffix, at + 1)) {
        const std::string_view rest = symbol.substr(at + suffix.size());
        if (symbol[at - 1] != '.' && (rest.starts_with('.') || (rest.empty() && !needs_number))) {
            return at;
        }
    }
    return std::string_view::npos;
}

} // namespace

std::string_view without_copy_suffix(std::string_view symbol) {
    for (const std::string_view suffix :
         {".constprop", ".isra", ".part", ".cold", ".lto_priv", ".llvm", ".localalias"}) {
        symbol = symbol.substr(0, find_copy_suffix(symbol, suffix));
    }
    // GCC numbers a function's static variables: `table.0`.
    const std::size_t dot = symbol.find('.');
    const bool numbered = dot != std::string_view::npos && dot > 0 &&
                          symbol.find_first_not_of("0123456789", dot + 1) == std::string_view::npos;
    return numbered ? symbol.substr(0, dot) : symbol;
}

bool is_fortran_module_symbol(std::string_view symbol) {
    return symbol.starts_with("__") && symbol.find(fortran_module_mark, 2) != std::string_view::npos;
}

bool is_mangled(std::string_view symbol) {
    return symbol.starts_with("_Z") || is_rust_v0_symbol(symbol) || is_fortran_module_symbol(symbol);
}

std::string demangle(std::string_view symbol) {
    // Rust's older mangling is also valid as C++'s, so it goes first.
    if (auto rust_name = demangle_rust(symbol)) {
        return std::move(*rust_name);
    }
    std::string name(without_copy_suffix(symbol));
    if (is_fortran_module_symbol(name)) {
        return name.replace(name.find(fortran_module_mark, 2), fortran_module_mark.size(), "::").substr(2);
    }
    if (!name.starts_with("_Z")) {
        return name;
    }
    const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                           std::free);
    return text ? text.get() : name;
}

} // namespace memsample
