#include "profile/jit_runtimes.hpp"

#include "support/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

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

std::string_view jit_runtime_name(std::string_view runtime) {
    return jit_runtime_of(runtime).name;
}

std::string_view jit_naming_advice(std::string_view runtime) {
    return jit_runtime_of(runtime).advice;
}

} // namespace memsample
