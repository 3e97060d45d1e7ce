#include "analysis/jit_runtimes.hpp"

#include "analysis/code_map.hpp"
#include "support/text.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace memsample {
namespace {

struct JitRuntime {
    std::string_view key; ///< is stored in sessions
    std::string_view name;
    std::array<const char*, 4> binaries; ///< globs
    std::string_view advice;
};

constexpr std::array jit_runtimes{
    JitRuntime{"jvm",
               "the JVM",
               {"libjvm.so"},
               "Run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or for a JVM that keeps running, "
               "run `jcmd PID Compiler.perfmap` before the recording ends."},
    JitRuntime{"v8",
               "V8",
               {"node", "nodejs", "libnode.so*", "libv8.so*"},
               "Run node with --perf-prof for functions and lines. That file is whole only once node exits, so for one "
               "that keeps running, add --perf-basic-prof."},
    JitRuntime{"dotnet", ".NET", {"libcoreclr.so"}, "Set DOTNET_PerfMapEnabled=1 in the program's environment."},
    JitRuntime{
        "", "a JIT compiler", {}, "Have the runtime write /tmp/perf-PID.map or a jitdump, as it would for perf."},
};

const JitRuntime& jit_runtime_of(std::string_view key) {
    return *std::ranges::find(jit_runtimes.begin(), jit_runtimes.end() - 1, key, &JitRuntime::key);
}

} // namespace

std::string_view jit_runtime_in(std::string_view path) {
    const std::string name(base_name(path));
    const auto matches = [&](const char* glob) { return glob != nullptr && ::fnmatch(glob, name.c_str(), 0) == 0; };
    const auto* const found = std::ranges::find_if(
        jit_runtimes, [&](const JitRuntime& runtime) { return std::ranges::any_of(runtime.binaries, matches); });
    return found != jit_runtimes.end() ? found->key : "";
}

std::string_view jit_naming_advice(std::string_view runtime) {
    return jit_runtime_of(runtime).advice;
}

std::vector<Finding> unnamed_code_findings(const Tables& tables, const CodeMeasure& measure) {
    constexpr double much = 0.1;
    struct GeneratedCode {
        Tally unnamed;
        double named_weight = 0;
    };
    std::map<Id, GeneratedCode> by_module;
    for (const Group& cell : measure.breakdown().cells()) {
        const Id module = tables.sites[cell.site].module;
        if (tables.modules[module].path != anonymous_code_module) {
            continue;
        }
        if (place_of(tables, cell.site).function.empty()) {
            by_module[module].unnamed += cell.tally;
        } else {
            by_module[module].named_weight += cell.tally.weight;
        }
    }
    // A process that has names already has the flag, though a map may lack the code that was dropped before it was
    // written.
    std::map<const JitRuntime*, Tally> by_runtime;
    for (const auto& [module, code] : by_module) {
        if (code.named_weight == 0) {
            by_runtime[&jit_runtime_of(tables.modules[module].runtime)] += code.unnamed;
        }
    }
    std::vector<Finding> findings;
    for (const auto& [runtime, tally] : by_runtime) {
        if (const Share share = measure.share_of(tally); share.low >= much) {
            findings.push_back({"unnamed-code",
                                fmt::format("{} is in code that {} generated, and that has no names.",
                                            measure.share_text(share), runtime->name),
                                std::string(runtime->advice)});
        }
    }
    return findings;
}

} // namespace memsample
