#include "doctor/doctor.hpp"

#include "doctor/left_out.hpp"
#include "doctor/self_test.hpp"
#include "os/limits.hpp"
#include "os/machine.hpp"
#include "report/common_columns.hpp"
#include "sources/choice.hpp"
#include "sources/probe.hpp"
#include "tracing/launch.hpp"

namespace memsample {
namespace {

struct SourceState {
    Source source = Source::other;
    bool works = false;
    std::string detail;
    std::optional<SelfTest> test;
};

SourceState examine(Source source, const Host& host, bool with_self_test) {
    try {
        const SourcePlan plan = plan_source(source, host, {});
        const ProbeResult result = probe(host, plan);
        const std::string cost = format_seconds(to_seconds(plan.sample_cost()));
        return {
            source, true,
            fmt::format("{} samples in a trial; about {} a sample, so by default {}", result.samples, cost, plan.rate),
            with_self_test ? std::optional(self_test(plan, host)) : std::nullopt};
    } catch (const Unavailable& refusal) {
        return {source, false, refusal.what()};
    }
}

std::string outcome_text(bool passed) {
    return passed ? "passed" : "failed";
}

NamedTable checks_table(const std::vector<SourceState>& states) {
    using SourceCheck = std::pair<Source, SelfCheck>;
    std::vector<SourceCheck> checks;
    for (const SourceState& state : states) {
        const SelfTest test = state.test.value_or(SelfTest{});
        for (const SelfCheck& check : test.checks) {
            checks.emplace_back(state.source, check);
        }
    }
    return {"checks", "", Table::of(checks, [](Table& table, const SourceCheck& entry) {
                table.put("source", "source", Style::text, name_of(entry.first));
                table.put("check", "check", Style::text, entry.second.name);
                table.put("status", "status", Style::text, outcome_text(entry.second.passed));
                table.put("evidence", "evidence", Style::text, entry.second.evidence);
            })};
}

std::vector<CheckupLine> lines_of(const std::vector<SourceState>& states) {
    std::vector<CheckupLine> lines;
    for (const SourceState& state : states) {
        lines.push_back(
            {fmt::format("{:8}", name_of(state.source)), (state.works ? "works: " : "unavailable: ") + state.detail});
        if (!state.test) {
            continue;
        }
        lines.push_back({fmt::format("{:8}", ""), "self-test " + outcome_text(state.test->passed())});
        for (const SelfCheck& check : state.test->checks) {
            lines.push_back(
                {fmt::format("{:10}{:11}{:8}", "", check.name, outcome_text(check.passed)), check.evidence});
        }
    }
    return lines;
}

std::string availability_text(const std::string& obstacle) {
    return obstacle.empty() ? "available" : "unavailable: " + obstacle;
}

void put_left_out(Checkup& checkup, const std::vector<LeftOut>& list) {
    checkup.report.more.push_back({"left_out", "", Table::of(list, [](Table& table, const LeftOut& entry) {
                                       table.put("what", "what", Style::text, entry.what);
                                       table.put("why", "why", Style::text, entry.why);
                                   })});
    for (const LeftOut& entry : list) {
        checkup.lines.push_back({"left out: ", fmt::format("{}; {}", entry.what, entry.why)});
    }
}

void put_machine(Report& report, const SystemRoot& root, const Platform& platform) {
    const Topology topology = read_topology(root);
    std::vector<std::string> nodes;
    for (const MemoryNode& node : topology.nodes) {
        nodes.push_back(fmt::format("{}: {}, {}", node.number, format_size(node.bytes),
                                    node.cpus.empty() ? "no CPUs" : "CPUs " + node.cpus));
    }
    const auto paranoid = root.number("proc/sys/kernel/perf_event_paranoid");
    Table& facts = report.facts;
    facts.put("version", "memsample", Style::text, MEMSAMPLE_VERSION);
    facts.put("cpu", "CPU", Style::text, known(cpu_model(root)));
    facts.put("cpus", "CPUs", Style::number, std::uint64_t{root.online_cpus().size()});
    facts.put("hypervisor", "hypervisor", Style::text, hypervisor_name(root));
    facts.put("kernel", "kernel", Style::text, known(root.kernel_release()));
    facts.put("glibc", "glibc", Style::text, platform.glibc);
    facts.put("page_bytes", "page size", Style::bytes, std::uint64_t{page_size()});
    facts.put("", "caches", Style::text, known(caches_text(topology.caches)));
    facts.put("", "NUMA nodes", Style::text, known(join(nodes, "; ")));
    facts.put("perf_event_paranoid", "", Style::number,
              known_if(paranoid.has_value(), static_cast<double>(paranoid.value_or(0))));
    facts.put("", "perf_event_paranoid", Style::text,
              known_if(paranoid.has_value(), std::to_string(paranoid.value_or(0))));
    facts.put("locked_memory_bytes", "ulimit -l", Style::bytes, locked_memory_limit());
    report.more.push_back(caches_table(topology.caches));
    report.more.push_back({"numa_nodes", "", Table::of(topology.nodes, [](Table& table, const MemoryNode& node) {
                               table.put("node", "node", Style::number, std::uint64_t{node.number});
                               table.put("bytes", "memory", Style::bytes, node.bytes);
                               table.put("cpus", "CPUs", Style::text, node.cpus);
                           })});
}

} // namespace

Checkup check_machine(const Host& host, bool with_self_test) {
    std::vector<SourceState> states;
    const std::vector<Source> sources = recordable_sources();
    states.reserve(sources.size());
    for (const Source source : sources) {
        states.push_back(examine(source, host, with_self_test));
    }
    const auto best = std::ranges::find_if(states, &SourceState::works);
    const bool passed =
        std::ranges::all_of(states, [](const SourceState& state) { return !state.test || state.test->passed(); });
    Checkup checkup{{.view = "doctor"}, best != states.end() && passed};
    Report& report = checkup.report;
    const Platform platform = platform_of(host);
    put_machine(report, host.root, platform);
    report.facts.put("default_source", "record uses", Style::text,
                     known_if(best != states.end(), best != states.end() ? name_of(best->source) : ""));
    const std::string no_heap_agent = why_no_agent(host.root, agent::Mode::heap_only);
    report.facts.put("has_heap_agent", "", Style::text, no_heap_agent.empty());
    report.facts.put("heap_agent", "heap names and --mpi", Style::text, availability_text(no_heap_agent));
    const std::string no_agent = why_no_agent(host.root, agent::Mode::bursts);
    report.facts.put("has_agent", "", Style::text, no_agent.empty());
    report.facts.put("agent", "--reuse and --trace", Style::text, availability_text(no_agent));
    report.facts.put("self_test", "self-test", Style::text, known_if(with_self_test, outcome_text(checkup.healthy)));
    report.table = Table::of(states, [](Table& table, const SourceState& state) {
        table.put("source", "source", Style::text, name_of(state.source));
        table.put("works", "", Style::text, state.works);
        table.put("status", "status", Style::text, state.works ? "works" : "unavailable");
        table.put("detail", "detail", Style::text, state.detail);
        table.put("self_test", "self-test", Style::text,
                  state.test ? Cell(outcome_text(state.test->passed())) : Cell());
        table.put("evidence", "evidence", Style::text, state.test ? Cell(state.test->evidence()) : Cell());
        const std::optional<SamplingCost> cost = state.test ? state.test->cost : std::nullopt;
        table.put("cost", "", Style::share, cost ? Cell(cost->value) : Cell());
        table.put("cost_low", "", Style::share, cost ? Cell(cost->low) : Cell());
        table.put("cost_high", "", Style::share, cost ? Cell(cost->high) : Cell());
    });
    report.more.push_back(checks_table(states));
    checkup.lines = lines_of(states);
    put_left_out(checkup, left_out_on(platform));
    return checkup;
}

} // namespace memsample
