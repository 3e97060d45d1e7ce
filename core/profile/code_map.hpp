#pragma once

#include "model/tables.hpp"
#include "profile/function_names.hpp"

namespace memsample {

/// The source line that a site is charged to. What is unknown is empty or 0.
struct CodePlace {
    std::string_view function;
    std::string_view file;
    std::uint32_t line = 0;
    std::string_view via_file; ///< the library header whose code ran on that line's behalf
    std::uint32_t via_line = 0;
    std::string_view module;
    std::uint64_t function_offset = 0; ///< tells nameless functions apart
    std::size_t depth = 0;             ///< of the charged frame in the inline chain

    Id via_site = 0; ///< whose code ran, if that is not part of the charged function

    /// The function, or else its module and offset.
    std::string label() const;
    /// The label, with the file's name and the line.
    std::string describe() const;
};

/// Library code is charged to the first frame outside the library, from `min_depth` outwards. Where the site is called
/// from a line, the frames of those calls count as if they had inlined it.
CodePlace place_of(const Tables& tables, std::uint64_t site, std::size_t min_depth = 0);
/// That of the site's own code, whichever line it runs for.
CodePlace own_place_of(const Tables& tables, std::uint64_t site);
/// Who called the function that `site` is charged to: a function that inlined it, or the head of `call`.
CodePlace caller_of(const Tables& tables, std::uint64_t site, std::uint64_t call);

/// The native function that ran on a line's behalf; empty if the line's own code ran.
std::string via_function_of(const Tables& tables, const CodePlace& place);
/// The site, and those through which it is called from the line that is charged.
std::vector<Id> sites_up_to_charge(const Tables& tables, Id site);
/// The sites of a call chain, innermost first.
std::vector<Id> sites_of_calls(const Tables& tables, Id call);

bool is_library_header(std::string_view file);
bool is_system_library(std::string_view path);
/// The compiled part of C++'s, Fortran's or Rust's.
bool is_standard_library(std::string_view path);
/// A language's runtime, or an allocator.
bool is_runtime_library(std::string_view path);

} // namespace memsample
