#include "convert/jit_code.hpp"

#include "os/clock.hpp"
#include "profile/jit_runtimes.hpp"

namespace memsample {

void note_jit_support(CodeFile& anonymous_code, const CodeFile& mapped, const MmapRecord& mapping,
                      Surroundings& surroundings) {
    const ModuleFiles& files = *mapped.files();
    if (const std::string_view runtime = jit_runtime_in(files.module.path); !runtime.empty()) {
        anonymous_code.files()->module.runtime = runtime;
    }
    const auto named_pid = pid_of_jit_dump(mapping.path);
    if (!named_pid || !files.binary) {
        return;
    }
    // A forked child keeps its parent's mapping, but what it compiles is not in that file.
    const auto identity = surroundings.identity(mapping.pid);
    const PerfMapPlace place = surroundings.perf_map_of(mapping.pid);
    if ((!identity || identity->inner_pid == *named_pid) && place.trusts(*files.binary)) {
        anonymous_code.jit_dump = std::make_shared<JitDump>(files.binary, place.shares_clock);
    }
}

std::uint64_t JitVersions::version_at(const CodeFile& code, std::uint64_t address, std::uint64_t time) {
    constexpr std::size_t compared_bytes = 256;
    if (!code.jit_dump) {
        return 0;
    }
    // Samples come in batches, and one look serves all those that were taken before it.
    const Id module = code.files()->module.id;
    if (std::uint64_t& refreshed = refreshed_.get({module}, [] { return std::uint64_t{0}; }); time >= refreshed) {
        refreshed = now();
        code.jit_dump->refresh();
    }
    Look& look = looks_.get({module, address}, [] { return Look{}; });
    if (time >= look.last_time) {
        const Bytes bytes = surroundings_.read_memory(code.anonymous_pid(), address, compared_bytes);
        const std::uint64_t hash = std::hash<std::string_view>()(as_text(bytes));
        const std::uint64_t present = now();
        if (!bytes.empty() && hash != look.hash) {
            look = {.hash = hash, .first_time = present, .changes = look.changes + 1};
        }
        look.last_time = present;
    }
    // A site is named by the time of its first sample. One from before the bytes were seen may be of earlier code, and
    // so must not name the later samples.
    const std::uint64_t is_sure = time >= look.first_time ? 1 : 0;
    return WordsHash()(std::array{code.jit_dump->serial_at(address, time), look.hash, look.changes, is_sure});
}

JitSighting JitVersions::sight(const CodeFile& code, std::uint64_t address, std::uint64_t time) {
    constexpr std::size_t kept_bytes = 16;
    return {address, time,
            code.jit_dump ? surroundings_.read_memory(code.anonymous_pid(), address, kept_bytes) : Bytes()};
}

} // namespace memsample
