#include "calibrate/probes.hpp"
#include "calibrate/saved_calibration.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "os/machine.hpp"
#include "report/writers.hpp"

#include <iostream>

namespace memsample {
namespace {

Report calibration_report(const Calibration& calibration, const std::filesystem::path& path) {
    Report report{.view = "calibration"};
    Table& facts = report.facts;
    const auto put_time = [&facts](const char* key, const char* heading, std::uint64_t picoseconds) {
        facts.put(key, "", Style::number, ratio(picoseconds, 1000));
        facts.put("", heading, Style::text,
                  fmt::format("{:.{}f} ns", ratio(picoseconds, 1000), picoseconds < 10'000 ? 2 : 0));
    };
    const auto put_rate = [&facts](const char* key, const char* heading, std::uint64_t bytes_a_second) {
        facts.put(key, "", Style::number, bytes_a_second);
        facts.put("", heading, Style::text, format_rate(static_cast<double>(bytes_a_second)));
    };
    put_time("cycle_ns", "a cycle", calibration.cycle);
    put_time("l2_latency_ns", "a load from L2", calibration.l2_latency);
    put_time("l3_latency_ns", "a load from L3", calibration.l3_latency);
    put_time("ram_latency_ns", "a load from RAM", calibration.ram_latency);
    put_time("page_walk_ns", "a TLB miss", calibration.page_walk);
    put_time("split_access_ns", "an access across lines", calibration.split_access);
    put_time("page_fault_ns", "a page fault", calibration.page_fault);
    put_rate("l2_bytes_per_s", "reading from L2", calibration.l2_bandwidth);
    put_rate("l3_bytes_per_s", "reading from L3", calibration.l3_bandwidth);
    put_rate("ram_bytes_per_s", "reading from RAM", calibration.ram_bandwidth);
    facts.put("usable_l3_bytes", "usable part of L3", Style::bytes, calibration.usable_l3_bytes);
    facts.put("file", "kept in", Style::text, path.string());
    return report;
}

} // namespace

int calibrate_command(Arguments arguments) {
    Options options("calibrate [OPTION...]",
                    "Measures this machine's latencies and bandwidths, in a few seconds on one core. Later recordings "
                    "store them, which narrows the range of each estimated speed-up. Run it while the machine is idle.",
                    "  memsample calibrate\n");
    Format format = Format::text;
    options.add(0, "format", "FORMAT", "text or json.", [&](const std::string& text) {
        format = parse_enum<Format>(text);
        if (format == Format::csv) {
            throw Error("it must be text or json");
        }
    });
    if (const auto operands = options.parse(arguments); !operands.empty()) {
        throw UsageError("calibrate takes no argument like '{}'", operands.front());
    }
    const SystemRoot root;
    const std::vector<Cache> caches = read_topology(root).caches;
    Progress progress("memsample: measuring");
    const Job job = progress.job();
    const Calibration calibration =
        measure_machine(caches, [&job](double done) { job.step(static_cast<std::uint64_t>(100 * done), 100); });
    progress.clear();
    const std::filesystem::path path = calibration_path(root, caches);
    save_calibration(path, calibration);
    write_report(std::cout, calibration_report(calibration, path), format, stdout_terminal());
    return 0;
}

} // namespace memsample
