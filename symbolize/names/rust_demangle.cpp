#include "names/rust_demangle.hpp"

#include "support/units.hpp"

// Otherwise libiberty's header declares basename again, and differently from the C library.
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> // Fedora and RHEL
#endif

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace memsample {
namespace {

constexpr std::size_t longest_rust_name = 16 * kib;

/// Back references let a short symbol stand for gigabytes, and only an exception stops the demangler.
void append_to_name(const char* text, std::size_t size, void* place) {
    std::string& name = *static_cast<std::string*>(place);
    name.append(text, size);
    if (name.size() > longest_rust_name) {
        throw std::length_error("a Rust name is too long");
    }
}

std::optional<std::string> run_rust_demangler(const std::string& symbol) {
    std::string name;
    try {
        if (rust_demangle_callback(symbol.c_str(), 0, append_to_name, &name) == 0) {
            return std::nullopt;
        }
    } catch (const std::length_error&) {
        name.resize(longest_rust_name);
    }
    return name;
}

/// A `G` after an `F` or a `D` can open a count of lifetimes, through which the demangler loops however large it is.
/// It can also be a letter of a name, and then the symbol is still valid with another letter in its place.
bool may_count_for_ever(std::string symbol) {
    constexpr std::size_t many_digits = 3;
    const auto is_digit = [](char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; };
    bool is_in_doubt = false;
    for (std::size_t at = 1; at + many_digits < symbol.size(); ++at) {
        if (symbol[at] == 'G' && (symbol[at - 1] == 'F' || symbol[at - 1] == 'D') &&
            std::ranges::all_of(std::string_view(symbol).substr(at + 1, many_digits), is_digit)) {
            symbol[at] = 'H';
            is_in_doubt = true;
        }
    }
    return is_in_doubt && !run_rust_demangler(symbol);
}

} // namespace

bool is_rust_v0_symbol(std::string_view symbol) {
    constexpr std::string_view first_letters_of_paths = "CMXYNI";
    return symbol.size() > 2 && symbol.starts_with("_R") &&
           first_letters_of_paths.find(symbol[2]) != std::string_view::npos;
}

std::optional<std::string> demangle_rust(std::string_view symbol) {
    // The older mangling ends in a hash of 16 digits.
    const bool may_be_older = symbol.starts_with("_ZN") && symbol.find("17h") != std::string_view::npos;
    if (!may_be_older && (!is_rust_v0_symbol(symbol) || may_count_for_ever(std::string(symbol)))) {
        return std::nullopt;
    }
    return run_rust_demangler(std::string(symbol));
}

} // namespace memsample
