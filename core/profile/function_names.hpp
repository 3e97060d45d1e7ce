#pragma once

// Shorter forms of the names of functions, in the syntax of C++, Rust and Go.

#include <string>
#include <string_view>

namespace memsample {

/// After a function's name, this opens that of another which shares its code. A `]` closes it.
inline constexpr std::string_view twin_mark = " [or ";

std::string_view without_twins(std::string_view name);

/// A name without its return type, its parameters, and the arguments of its templates or generics. Rust's
/// `<a::B<C>>::f` becomes `a::B::f`, and `<a::B as c::Trait>::f` becomes `<a::B as Trait>::f`.
std::string plain_name(std::string_view name);

/// The plain name, for a table. A long one loses the scopes after its first, as in `alloc::..::RawVec::grow`.
std::string short_name(std::string_view name);

/// Whether `glob` matches all of `text`, or is the same.
bool glob_matches(const std::string& glob, std::string_view text);

/// Whether `glob` matches the name in full, its plain form, or its plain form less leading scopes. A Rust method also
/// goes by its type or its trait, a Go method by `Type.method`, and shared code by each twin.
bool name_matches(const std::string& glob, std::string_view name);

/// Whether the name shows that the function is in Rust's standard library.
bool is_rust_library_name(std::string_view name);

} // namespace memsample
