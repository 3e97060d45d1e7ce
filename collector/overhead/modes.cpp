#include "overhead/modes.hpp"

#include "analysis/overhead.hpp"
#include "sources/choice.hpp"
#include "tracing/launch.hpp"

namespace memsample {

Mode parse_mode(std::string_view text) {
    using Words = std::vector<std::string>;
    const std::string name = lower_case(trim(text));
    if (name == native_mode) {
        return {name};
    }
    const Words parts = split(name, '@');
    Mode mode{name, Words()};
    if (parts[0] == "call-chains") {
        mode.record_options = Words{"-g"};
    } else if (parts[0] == "reuse" || parts[0] == "trace") {
        mode.record_options = Words{"--" + parts[0]};
    } else if (std::ranges::any_of(recordable_sources(), [&](Source source) { return name_of(source) == parts[0]; })) {
        mode.record_options = Words{"--source", parts[0]};
    } else if (parts[0] != "default" || parts.size() > 2) {
        throw Error("'{}' is not native, default, call-chains, reuse, trace, pebs, ibs, timer or faults, with @HZ "
                    "after it for a rate",
                    text);
    }
    if (parts.size() > 1) {
        mode.record_options->insert(mode.record_options->end(), {"-F", std::to_string(parse_count(parts[1]))});
    }
    return mode;
}

Mode prefix_mode(const std::string& prefix) {
    Mode mode{std::string(trim(prefix)), std::nullopt, split_command(prefix)};
    if (mode.prefix.empty()) {
        throw Error("the prefix is empty");
    }
    return mode;
}

std::vector<Mode> default_modes(const Host& host) {
    const Source best = choose_source(host, {}).plan.source;
    std::vector<Mode> modes{parse_mode("default"), parse_mode("call-chains")};
    if (why_no_agent(host.root, agent::Mode::bursts).empty()) {
        modes.push_back(parse_mode("reuse"));
    }
    for (const Source source : recordable_sources()) {
        try {
            if (source != best) {
                modes.push_back(parse_mode(name_of(plan_source(source, host, {}).source)));
            }
        } catch (const Unavailable&) {
            continue;
        }
    }
    for (const std::uint64_t rate : {250, 1000, 10'000}) {
        if (rate <= max_frequency(host.root)) {
            modes.push_back(parse_mode(fmt::format("{}@{}", name_of(best), rate)));
        }
    }
    return modes;
}

} // namespace memsample
