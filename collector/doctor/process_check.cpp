#include "doctor/process_check.hpp"

#include "convert/address_space.hpp"
#include "convert/jit_code.hpp"
#include "os/limits.hpp"
#include "profile/jit_runtimes.hpp"
#include "recorder/live_surroundings.hpp"
#include "sources/choice.hpp"
#include "sources/event_set.hpp"

#include <sys/mman.h>

#include <set>

namespace memsample {
namespace {

struct Check {
    std::string subject;
    bool is_there = false;
    std::string detail;
};

Check check_attaching(const Host& host, std::uint32_t pid, std::optional<Source>& source) {
    try {
        const Attachment attachment(host.root, {.pids = {pid}}, {});
        SourceChoice choice = choose_source(host, {});
        attachment.adapt(choice.plan);
        raise_descriptor_limit();
        const EventSet events(host, choice.plan, attachment);
        source = choice.plan.source;
        return {"attach", true, fmt::format("{}; threads: {}", choice.explanation, attachment.threads().size())};
    } catch (const Unavailable& refusal) {
        return {"attach", false, refusal.what()};
    }
}

Check check_binaries(std::string subject, const std::set<std::string>& lacking, std::string_view lack,
                     std::string present) {
    constexpr std::size_t most_named = 12;
    std::vector<std::string> names(lacking.begin(), lacking.end());
    names.resize(std::min(names.size(), most_named));
    return {
        std::move(subject), lacking.empty(),
        lacking.empty()
            ? std::move(present)
            : fmt::format("{}{} {}", join(names, ", "),
                          lacking.size() > most_named ? fmt::format(" and {} more", lacking.size() - most_named) : "",
                          lack)};
}

Check check_generated_code(const CodeFile& code, std::uint64_t bytes, Surroundings& surroundings) {
    const std::string amount = format_size(bytes) + " of generated code";
    if (code.jit_dump) {
        return {"jit", true, amount + " is named by its jitdump"};
    }
    const PerfMapPlace place = surroundings.perf_map_of(code.anonymous_pid());
    const std::string path = std::filesystem::path("/") / place.path;
    PerfMap map(place);
    map.refresh(true);
    if (!map.empty()) {
        return {"jit", true, fmt::format("{} is named by {}", amount, path)};
    }
    return {"jit", false,
            fmt::format("{} gets no names, as there is no {}. {}", amount, path,
                        jit_naming_advice(code.files()->module.runtime))};
}

void check_code(std::uint32_t pid, const std::vector<MmapRecord>& mappings, std::vector<Check>& checks) {
    LiveSurroundings surroundings;
    FileFinder finder({});
    std::set<std::string> unreadable;
    std::set<std::string> stripped;
    std::set<std::string> without_lines;
    std::uint64_t anonymous_code = 0;
    const std::shared_ptr<CodeFile> generated = CodeFile::anonymous(pid);
    std::stop_source no_downloads;
    no_downloads.request_stop();
    for (const MmapRecord& mapping : mappings) {
        if ((mapping.protection & PROT_EXEC) == 0 || mapping.path.starts_with("[v")) {
            continue;
        }
        const std::shared_ptr<CodeFile> code = is_anonymous(mapping.path) ? nullptr : surroundings.code_file(mapping);
        const std::string name(base_name(mapping.path));
        if (code) {
            note_jit_support(*generated, *code, mapping, surroundings);
        }
        if (pid_of_jit_dump(mapping.path)) {
            continue;
        }
        if (!code || (code->elf() == nullptr && mapping.path.starts_with("/memfd:"))) {
            anonymous_code += mapping.size;
        } else if (code->elf() == nullptr) {
            unreadable.insert(name);
        } else if (code->elf()->debug_info_size() == 0) {
            const auto debug = finder.find_debug_file(*code->files(), code->elf(), no_downloads.get_token());
            if (!debug || debug->debug_info_size() == 0) {
                (debug || code->elf()->section(".symtab") != nullptr ? without_lines : stripped).insert(name);
            }
        }
    }
    without_lines.insert(stripped.begin(), stripped.end());
    checks.push_back(check_binaries(
        "binaries", unreadable, "can't be read, so their samples get neither names nor addresses", "all can be read"));
    checks.push_back(check_binaries(
        "symbols", stripped,
        "are stripped, so only what they export is named; install their debug packages, or set DEBUGINFOD_URLS",
        "all functions and variables have names"));
    checks.push_back(check_binaries("lines", without_lines, "have no debug info, so no lines or fields",
                                    "all binaries have debug info"));
    if (anonymous_code > 0) {
        checks.push_back(check_generated_code(*generated, anonymous_code, surroundings));
    }
}

} // namespace

Checkup check_process(const Host& host, std::uint32_t pid) {
    const std::optional<TaskIdentity> identity = read_identity(host.root, pid);
    if (!identity) {
        throw Error("there is no running process {}", pid);
    }
    std::optional<Source> source;
    std::vector<Check> checks{check_attaching(host, pid, source)};
    const std::vector<MmapRecord> mappings = read_mappings(host.root, pid);
    checks.push_back({"mappings", !mappings.empty(),
                      mappings.empty()
                          ? "they can't be read, so nothing is named; that takes its user, or CAP_SYS_PTRACE"
                          : fmt::format("{} can be read", mappings.size())});
    if (!mappings.empty()) {
        check_code(pid, mappings, checks);
    }
    if (source) {
        checks.push_back({"levels", is_hardware(*source),
                          is_hardware(*source) ? "samples have a memory level and a latency"
                                               : "only PEBS and IBS give levels and latencies"});
    }
    const bool has_kernel = perf_allows(host.root, 1) && !KernelSymbols(host.root.path("proc/kallsyms")).are_hidden();
    checks.push_back(
        {"kernel", has_kernel,
         has_kernel ? "--kernel samples and names kernel code" : "named kernel code takes CAP_PERFMON and CAP_SYSLOG"});
    checks.push_back(
        {"heap", false,
         "only a launched program has the agent, so there are no allocation sites and no measured reuse; the "
         "mappings view breaks its memory down by offset and function"});

    Checkup checkup{{.view = "doctor"}, source.has_value()};
    checkup.report.facts.put("pid", "pid", Style::number, std::uint64_t{identity->pid});
    checkup.report.facts.put("command", "command", Style::text, identity->command);
    checkup.report.facts.put("user", "user", Style::text, user_name(identity->uid));
    checkup.report.facts.put("cgroup", "cgroup", Style::text, known(identity->cgroup));
    checkup.report.table = Table::of(checks, [](Table& table, const Check& check) {
        table.put("check", "check", Style::text, check.subject);
        table.put("status", "status", Style::text, std::string(check.is_there ? "ok" : "missing"));
        table.put("detail", "detail", Style::text, check.detail);
    });
    for (const Check& check : checks) {
        checkup.lines.push_back(
            {fmt::format("{:10}", check.subject), (check.is_there ? "ok: " : "missing: ") + check.detail});
    }
    return checkup;
}

} // namespace memsample
