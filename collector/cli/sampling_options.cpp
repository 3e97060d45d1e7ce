#include "cli/sampling_options.hpp"

#include "sources/choice.hpp"
#include "support/number_list.hpp"

namespace memsample {
namespace {

/// Nothing for auto.
std::optional<Source> parse_source(const std::string& text) {
    const std::string wanted = lower_case(trim(text));
    std::vector<std::string> names{"auto"};
    for (const Source source : recordable_sources()) {
        if (names.emplace_back(name_of(source)) == wanted) {
            return source;
        }
    }
    if (wanted != "auto") {
        throw Error("'{}' is not one of: {}", text, join(names, ", "));
    }
    return std::nullopt;
}

void parse_call_graph(const std::string& text, SamplingOptions& sampling) {
    constexpr std::uint64_t largest_stack_copy = 60 * kib;
    const std::vector<std::string> parts = split(lower_case(trim(text)), ',');
    if (parts.size() > (parts[0] == "dwarf" ? 2U : 1U) || (parts[0] != "fp" && parts[0] != "dwarf")) {
        throw Error("'{}' is not fp, dwarf or dwarf,SIZE", text);
    }
    sampling.call_graph = parts[0] == "fp" ? CallChains::frame_pointers : CallChains::dwarf;
    const std::uint64_t size = parts.size() > 1 ? positive(parse_size(parts[1])) : sampling.stack_bytes;
    if (size > largest_stack_copy) {
        throw Error("the kernel copies at most {} of stack", format_size(largest_stack_copy));
    }
    sampling.stack_bytes = static_cast<std::uint32_t>((size + 7) / 8 * 8);
}

void append_numbers(std::vector<std::uint32_t>& numbers, const std::string& text) {
    std::ranges::copy(parse_number_list(text), std::back_inserter(numbers));
}

} // namespace

std::uint64_t positive(std::uint64_t value) {
    if (value == 0) {
        throw Error("it must be more than 0");
    }
    return value;
}

void add_sampling_options(Options& options, SamplingOptions& sampling, std::set<std::string>& rates) {
    options.heading("What to sample");
    options.add(0, "source", "SOURCE", "auto (the default: the first that works), pebs, ibs, timer or faults.",
                [&](const std::string& text) { sampling.source = parse_source(text); });
    options.add(0, "budget", "PERCENT",
                "Choose the rate so that sampling slows the program by about this much (default 3; with --reuse 4, for "
                "samples and bursts together; with --trace --representative 6).",
                [&](const std::string& text) {
                    sampling.budget = parse_percent(text);
                    rates.insert("--budget");
                    if (sampling.budget < 1e-5 || sampling.budget > 1) {
                        throw Error("it must be from 0.001 to 100");
                    }
                });
    options.add('F', "freq", "HZ", "Samples a second, in each running thread.", [&](const std::string& text) {
        sampling.frequency = positive(parse_count(text));
        rates.insert("-F");
    });
    options.add('c', "count", "PERIOD", "Events between samples. The timer's are nanoseconds; 2ms works too.",
                [&](const std::string& text) {
                    sampling.period =
                        positive(lower_case(trim(text)).ends_with('s') ? parse_duration(text, 1) : parse_count(text));
                    rates.insert("-c");
                });
    options.add(0, "ldlat", "CYCLES", "With pebs or ibs, sample only loads that take this long (pebs: 30 by default).",
                [&](const std::string& text) {
                    sampling.min_latency = static_cast<std::uint32_t>(parse_whole(text, 3, 65535));
                });
    options.add('e', "event", "EVENT",
                "With pebs, sample this precise event in place of loads and stores: a name that libpfm4 or sysfs "
                "knows, cpu/TERMS/ or rHEX. May be repeated.",
                [&](const std::string& text) { sampling.events.push_back(text); });
    options.add(0, "kernel", "", "Also sample kernel code, as -a, -C and -G do by default.",
                [&](const std::string&) { sampling.with_kernel = true; });
    options.add(0, "all-user", "", "Sample only user code.", [&](const std::string&) { sampling.with_kernel = false; });
    options.add('g', "", "", "Record call chains, as --call-graph dwarf does.", [&](const std::string&) {
        sampling.call_graph = sampling.call_graph == CallChains::none ? CallChains::dwarf : sampling.call_graph;
    });
    options.add(0, "call-graph", "MODE",
                "fp follows frame pointers. dwarf[,SIZE] unwinds SIZE of stack (16K), and needs none.",
                [&](const std::string& text) { parse_call_graph(text, sampling); });
}

void add_target_options(Options& options, RecordOptions& request) {
    options.heading("What is running already");
    options.add('p', "pid", "PID[,PID]", "These processes, with all their threads and descendants.",
                [&](const std::string& text) { append_numbers(request.target.pids, text); });
    options.add(0, "no-descendants", "",
                "With -p, leave out the children that run already. Those that start later are sampled.",
                [&](const std::string&) { request.target.has_descendants = false; });
    options.add('t', "tid", "TID[,TID]", "These threads alone.",
                [&](const std::string& text) { append_numbers(request.target.tids, text); });
    options.add_flag('a', "all-cpus", "The whole machine.", request.target.is_machine);
    options.add('C', "cpu", "CPUS", "Only on these CPUs, such as 0,2-3. Alone, it samples all that runs there.",
                [&](const std::string& text) {
                    const std::vector<std::uint32_t> cpus = parse_number_list(text);
                    request.sampling.cpus.assign(cpus.begin(), cpus.end());
                });
    options.add('G', "cgroup", "CGROUP", "A cgroup and those below it, as /proc/PID/cgroup names it, or by its folder.",
                [&](const std::string& text) {
                    if (!request.target.cgroup.empty() || trim(text).empty()) {
                        throw Error("name one cgroup");
                    }
                    request.target.cgroup = trim(text);
                });
}

void settle_sampling(RecordOptions& request, const std::set<std::string>& rates) {
    if (rates.size() > 1) {
        throw UsageError("{} each set the rate; give only one", join({rates.begin(), rates.end()}, " and "));
    }
    if (!request.sampling.events.empty() && request.sampling.source.value_or(Source::pebs) != Source::pebs) {
        throw UsageError("-e names PEBS events, and can't go with --source {}", name_of(*request.sampling.source));
    }
    Target& target = request.target;
    if ((!target.pids.empty() && !target.tids.empty()) ||
        (target.is_tasks() && (target.is_machine || !target.cgroup.empty()))) {
        throw UsageError("-p, -t, and -a or -G each choose what to sample; give only one");
    }
    if (!target.has_descendants && target.pids.empty()) {
        throw UsageError("--no-descendants needs -p");
    }
    target.is_machine =
        target.cgroup.empty() && (target.is_machine || (!target.is_tasks() && !request.sampling.cpus.empty()));
}

} // namespace memsample
