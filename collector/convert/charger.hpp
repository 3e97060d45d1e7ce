#pragma once

#include "convert/code_reader.hpp"
#include "convert/python_namer.hpp"

namespace memsample {

/// Finds the line on whose behalf code ran: the Python line, for the interpreter and what it calls, and the user's
/// line, for a function of C++'s or Rust's standard library that was not inlined. The result goes into
/// Site::called_from.
class Charger {
public:
    Charger(SessionWriter& writer, Catalogue& catalogue, CodeReader& code, Surroundings& surroundings)
        : catalogue_(catalogue), code_(code), python_(writer, catalogue, surroundings) {}

    PythonNamer& python_namer() { return python_; }

    struct Moment {
        std::uint32_t tid = 0;
        std::uint64_t time = 0;
        std::uint64_t address = 0;
    };
    struct Charge {
        Id called_from = 0;         ///< 0 if the code stands for itself
        python::Stack python_stack; ///< if it is charged to that
    };
    /// `sample` is null for an access from a burst, and for a sample whose registers are not the program's.
    Charge charge(LiveProcess& process, const Moment& moment, const SampleRecord* sample);

private:
    /// The latest callers of one function in one thread.
    struct RecentCallers {
        Id call = 0;
        std::uint64_t user_address = 0;
        std::uint32_t times_in_a_row = 0;
        std::uint32_t changes = 0;
    };

    std::vector<NativeFrame> frames_of(LiveProcess& process, const SampleRecord* sample,
                                       const std::function<bool(std::uint64_t)>& is_last);
    /// None if the frames don't reach the end of the library's, and 0 if no code of the user's lies there.
    std::optional<Id> chain_to_user(LiveProcess& process, std::span<const NativeFrame> frames);
    Id charge_library(LiveProcess& process, const Moment& moment, const SampleRecord* sample);

    Catalogue& catalogue_;
    CodeReader& code_;
    PythonNamer python_;
    BoundedMap<2, RecentCallers> recent_callers_{20'000}; ///< by thread and function
};

} // namespace memsample
