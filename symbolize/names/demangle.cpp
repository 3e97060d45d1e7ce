#include "names/demangle.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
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
        name.resize(at);
    }
    return name;
}

} // namespace memsample
