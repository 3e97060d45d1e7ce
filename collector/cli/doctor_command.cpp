#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "doctor/process_check.hpp"

#include <algorithm>
#include <iostream>

namespace memsample {
namespace {

void write_checkup(const Checkup& checkup, const Terminal& terminal) {
    Report facts = checkup.report;
    facts.table = {};
    write_text(std::cout, facts, terminal);
    for (const CheckupLine& line : checkup.lines) {
        write_paragraph(std::cout, line.label, line.text, terminal);
    }
}

} // namespace

int doctor_command(Arguments arguments) {
    Options options(
        "doctor [OPTION...]",
        "Describes this machine and tries each source. Where one doesn't work, it gives the cause and the least that "
        "fixes it. Exits 1 if no source works or a self-test fails.",
        "  memsample doctor\n  memsample doctor -p 1234\n  memsample doctor --self-test > bug-report.txt\n");
    bool with_self_test = false;
    Format format = Format::text;
    options.add_flag(0, "self-test",
                     "Also record a loop with known answers on each working source. Check its addresses, kinds, "
                     "levels and ranking, and measure what sampling costs.",
                     with_self_test);
    std::optional<std::uint32_t> pid;
    options.add('p', "pid", "PID",
                "Say what a recording of this running process would lack. Exits 1 if none can be made.",
                [&](const std::string& text) { pid = static_cast<std::uint32_t>(parse_whole(text, 1, INT32_MAX)); });
    options.add(0, "format", "FORMAT", "text, json or csv.",
                [&](const std::string& text) { format = parse_enum<Format>(text); });
    if (const auto operands = options.parse(arguments); !operands.empty()) {
        throw UsageError("doctor takes no argument like '{}'", operands.front());
    }
    const Checkup checkup = pid ? check_process(Host{}, *pid) : check_machine(Host{}, with_self_test);
    if (format == Format::text) {
        write_checkup(checkup, stdout_terminal());
    } else {
        write_report(std::cout, checkup.report, format, {});
    }
    return checkup.healthy ? 0 : 1;
}

} // namespace memsample
