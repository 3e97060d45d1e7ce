#include "doctor/doctor.hpp"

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
    std::optional<Verdict> verdict;
};

SourceState examine(Source source, const Host& host, bool with_self_test) {
    try {
        const SourcePlan plan = plan_source(source, host, {});
        const ProbeResult result = probe(host, plan);
        const std::string cost = format_seconds(to_seconds(plan.events.back().stream.sample_cost));
        return {
            source, true,
            fmt::format("{} samples in a trial; about {} a sample, so by default {}", result.samples, cost, plan.rate),
            with_self_test ? std::optional(self_test(source, host)) : std::nullopt};
    } catch (const Unavailable& refusal) {
        return {source, false, refusal.what()};
    }
}

void put_machine(Report& report, const SystemRoot& root) {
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
        std::ranges::all_of(states, [](const SourceState& state) { return !state.verdict || state.verdict->passed; });
    Checkup checkup{{.view = "doctor"}, best != states.end() && passed};
    Report& report = checkup.report;
    put_machine(report, host.root);
    report.facts.put("default_source", "record uses", Style::text,
                     known_if(best != states.end(), best != states.end() ? name_of(best->source) : ""));
    const std::string no_agent = why_no_agent(host.root);
    report.facts.put("has_agent", "", Style::text, no_agent.empty());
    report.facts.put("agent", "--reuse and --trace", Style::text,
                     no_agent.empty() ? "available" : "unavailable: " + no_agent);
    report.facts.put("self_test", "self-test", Style::text,
                     known_if(with_self_test, std::string(checkup.healthy ? "passed" : "failed")));
    report.table = Table::of(states, [](Table& table, const SourceState& state) {
        table.put("source", "source", Style::text, name_of(state.source));
        table.put("works", "", Style::text, state.works);
        table.put("status", "status", Style::text, state.works ? "works" : "unavailable");
        table.put("detail", "detail", Style::text, state.detail);
        table.put("self_test", "self-test", Style::text,
                  known_if(state.verdict.has_value(),
                           std::string(state.verdict && state.verdict->passed ? "passed" : "failed")));
        table.put("evidence", "evidence", Style::text, known(state.verdict.value_or(Verdict{}).evidence));
    });
    return checkup;
}

} // namespace memsample
