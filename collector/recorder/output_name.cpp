#include "recorder/output_name.hpp"

#include "store/output_file.hpp"
#include "os/machine.hpp"
#include "store/session_writer.hpp"

#include <fmt/chrono.h>

#include <cstdlib>
#include <random>

namespace memsample {
namespace {

std::string first_set(std::initializer_list<const char*> variables) {
    for (const char* const name : variables) {
        if (const char* const value = std::getenv(name); value != nullptr && *value != '\0') {
            return value;
        }
    }
    return "0";
}

} // namespace

std::string expand_output_name(std::string_view pattern, pid_t pid, const SystemRoot& root) {
    std::string name;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        const std::string_view code = pattern.substr(at, 2);
        const std::string value = code == "%p"   ? std::to_string(pid)
                                  : code == "%h" ? host_name(root)
                                  : code == "%r"
                                      ? first_set({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"})
                                  : code == "%j" ? first_set({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"})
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
        return create_session_file(path);
    }
    return create_unique_session_file(fmt::format("{}-{:%Y%m%d-%H%M%S}", base_name(program).substr(0, longest_stem),
                                                  fmt::localtime(std::time(nullptr))),
                                      path);
}

std::string new_run_id() {
    std::random_device random;
    return fmt::format("{:08x}{:08x}", random(), random());
}

} // namespace memsample
