#include "cli/tracing_options.hpp"

#include "cli/session_options.hpp"
#include "model/heap_records.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

#include <random>

namespace memsample {
namespace {

void set_mode(TracingOptions& tracing, agent::Mode mode) {
    if (tracing.sees_accesses() && (tracing.mode == agent::Mode::bursts) != (mode == agent::Mode::bursts)) {
        throw Error("--reuse and --trace don't go together; a trace has reuse distances too");
    }
    tracing.mode = std::max(tracing.mode, mode);
}

void set_reduction(TracingOptions& tracing, Reduction reduction) {
    if (tracing.reduction != Reduction::none && tracing.reduction != reduction) {
        throw Error("--approximate and --representative don't go together; one keeps all of the run roughly, and the "
                    "other a part of it exactly");
    }
    tracing.reduction = reduction;
}

} // namespace

void add_tracing_options(Options& options, TracingOptions& tracing) {
    const auto add_choice = [&](const char* name, const char* value_name, const char* help, auto add) {
        options.add(0, name, value_name, help, [&tracing, name, add](const std::string& text) {
            set_mode(tracing, agent::Mode::trace);
            add(tracing.choice, text);
            tracing.choice.text +=
                fmt::format("{}--{} {}", tracing.choice.text.empty() ? "" : " ", name, shell_quote(trim(text)));
        });
    };
    options.heading("Exact accesses, from an agent in the program");
    options.add(0, "reuse", "",
                "Also see every access in short bursts, to measure reuse distances, misses and strides.",
                [&](const std::string&) { set_mode(tracing, agent::Mode::bursts); });
    options.add(0, "burst-every", "TIME",
                "As --reuse, with a burst after each TIME of a thread's CPU time, whatever it costs.",
                [&](const std::string& text) {
                    constexpr std::uint64_t shortest = 100 * microsecond;
                    set_mode(tracing, agent::Mode::bursts);
                    tracing.forced_period = parse_duration(text, millisecond);
                    if (tracing.forced_period < shortest || tracing.forced_period > 3600 * second) {
                        throw Error("it must be from 100us to 1h");
                    }
                });
    options.add(0, "trace", "",
                "Store every load and store. The program runs many times slower, and the file can be large.",
                [&](const std::string&) { set_mode(tracing, agent::Mode::trace); });
    add_choice("trace-function", "GLOB",
               "Trace only the code of these functions, inlined or not, but not what they call.",
               [](TraceChoice& choice, const std::string& text) {
                   choice.functions.emplace_back(trim(text));
                   if (choice.functions.back().empty()) {
                       throw Error("name a function");
                   }
               });
    add_choice("trace-lines", "FILE:A-B", "Trace only the code of these lines.",
               [](TraceChoice& choice, const std::string& text) { choice.lines.push_back(parse_line_range(text)); });
    add_choice(
        "trace-object", "NAME[FROM:TO]",
        "Trace only accesses to a global variable, or to a range of an array: up to TO in C and C++, and including it "
        "in Fortran. "
        "Repeats of one of these three options unite, and different ones intersect.",
        [](TraceChoice& choice, const std::string& text) { choice.objects.push_back(parse_object_choice(text)); });
    options.add(0, "trace-in", "FILE", "Look for those names in this child program or plugin too. May be repeated.",
                [&](const std::string& text) { tracing.choice.more_files.emplace_back(text); });
    options.add(0, "trace-discard", "", "Trace, but store no access. It shows what capture alone costs.",
                [&](const std::string&) { set_mode(tracing, agent::Mode::discard); });
    options.heading("Long runs in small files");
    options.add(0, "approximate", "",
                "As --trace, but of irregular accesses keep only their range and reuse distances. Reading the file "
                "makes up addresses that behave alike in a cache.",
                [&](const std::string&) {
                    set_mode(tracing, agent::Mode::trace);
                    set_reduction(tracing, Reduction::approximate);
                });
    options.add(0, "representative", "",
                "Keep a few iterations of each phase in full, and thin out the samples of the rest. With --trace, only "
                "short stretches are traced, and most of the run is native.",
                [&](const std::string&) { set_reduction(tracing, Reduction::representative); });
}

void add_heap_options(Options& options, TracingOptions& tracing, bool& is_asked_for) {
    agent::HeapSettings& heap = tracing.heap;
    heap = {.mode = agent::HeapMode::sampled, .seed = std::random_device()()};
    options.heading("The heap");
    options.add(0, "heap", "MODE",
                "sampled (the default) tracks large blocks and a draw of the small ones; all tracks every block, which "
                "is slow; off tracks none.",
                [&](const std::string& text) {
                    heap.mode = static_cast<agent::HeapMode>(parse_enum<HeapMode>(text));
                    is_asked_for = true;
                });
    options.add(
        0, "heap-error", "PERCENT",
        "Choose the interval so that the live heap is known to within this much, at 95% confidence, whatever it costs.",
        [&](const std::string& text) {
            constexpr double z = 1.96;
            const double error = parse_percent(text);
            if (error < 0.001 || error > 1) {
                throw Error("it must be from 0.1 to 100; --heap all is exact");
            }
            heap.wanted_samples = static_cast<std::uint64_t>(std::ceil(z * z / (error * error)));
            is_asked_for = true;
            heap.interval = 64;
            heap.may_throttle = false;
        });
    options.add(0, "heap-interval", "SIZE", "The mean bytes allocated between two samples (64K), whatever it costs.",
                [&](const std::string& text) {
                    is_asked_for = true;
                    heap = {heap.mode, false, parse_size(text), 0, heap.seed};
                    if (heap.interval < 16 || heap.interval > 1024 * mib) {
                        throw Error("it must be from 16 to 1G");
                    }
                });
    options.add(0, "heap-seed", "N", "Draw the same blocks as in another run with this seed.",
                [&](const std::string& text) { heap.seed = scramble(parse_whole(text, 0, UINT64_MAX)); });
    add_wrapper_option(options, tracing.wrappers);
    options.add(0, "python", "on|off",
                "Charge samples and blocks to Python's lines (on), or leave them to native code.",
                [&](const std::string& text) {
                    if (text != "on" && text != "off") {
                        throw Error("it must be on or off");
                    }
                    tracing.names_python = text == "on";
                });
}

void check_tracing_options(const TracingOptions& tracing) {
    if (tracing.heap.mode != agent::HeapMode::sampled && !tracing.heap.may_throttle) {
        throw UsageError("--heap-error and --heap-interval apply only to --heap sampled");
    }
    if (tracing.mode == agent::Mode::discard && tracing.reduction != Reduction::none) {
        throw UsageError("--trace-discard stores no access, so --{} has nothing to reduce", name_of(tracing.reduction));
    }
    if (!tracing.choice.more_files.empty() && tracing.choice.text.empty()) {
        throw UsageError("--trace-in needs --trace-function, --trace-lines or --trace-object");
    }
}

} // namespace memsample
