#include "recorder/output_name.hpp"

#include "os/launcher.hpp"
#include "os/machine.hpp"
#include "store/output_file.hpp"
#include "store/session_writer.hpp"
#include "support/clock_time.hpp"

#include <fmt/chrono.h>

#include <cstdlib>
#include <random>

namespace memsample {
std::string expand_output_name(std::string_view pattern, pid_t pid, const SystemRoot& root) {
    const Launcher launcher = find_launcher();
    std::string name;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        const std::string_view code = pattern.substr(at, 2);
        const std::string value = code == "%p"   ? std::to_string(pid)
                                  : code == "%h" ? host_name(root)
                                  : code == "%r" ? std::to_string(launcher.rank.value_or(0))
                                  : code == "%j" ? (launcher.batch_job.empty() ? "0" : launcher.batch_job)
                                  : code == "%%" ? "%"
                                                 : "";
        name += value.empty() ? code.substr(0, 1) : value;
        at += value.empty() ? 0 : 1;
    }
    return name;
}

std::string literal_output_name(std::string_view path) {
    return join(split(path, '%'), "%%");
}

File create_output(const std::string& pattern, const std::string& program, pid_t pid, const SystemRoot& root,
                   std::filesystem::path& path) {
    constexpr std::size_t longest_stem = 200;
    if (!pattern.empty()) {
        path = expand_output_name(pattern, pid, root);
        if (const File old = File::try_open(path); old && find_launcher().ranks > 1 && is_being_written(old)) {
            throw Error("another rank is writing {}; give each its own file, as with -o run/%r.msample", path.string());
        }
        // Many recorders start at once, and there is no one of them to make the folder first.
        return create_session_file(path, path != pattern);
    }
    return create_unique_session_file(
        fmt::format("{}-{:%Y%m%d-%H%M%S}", base_name(program).substr(0, longest_stem), local_time(std::time(nullptr))),
        path);
}

std::string new_run_id() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
}

} // namespace memsample
