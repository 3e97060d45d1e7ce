#include "os/launcher.hpp"

#include "support/hash.hpp"
#include "support/text.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace memsample {
namespace {

std::string first_set(std::initializer_list<const char*> variables) {
    for (const char* const name : variables) {
        if (const char* const value = std::getenv(name); value != nullptr && *value != '\0') {
            return value;
        }
    }
    return "";
}

std::optional<std::uint32_t> number_in(std::initializer_list<const char*> variables) {
    const auto number = to_number(trim(first_set(variables)));
    return number && *number < INT32_MAX ? std::optional(static_cast<std::uint32_t>(*number)) : std::nullopt;
}

} // namespace

Launcher find_launcher() {
    Launcher launcher{
        number_in({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}),
        number_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"}).value_or(0),
        first_set({"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"})};
    // Under mpirun, Slurm's step is that of a node's daemon, which the first node doesn't have.
    const bool is_srun = first_set({"OMPI_COMM_WORLD_RANK", "PMI_RANK"}).empty();
    const std::string identity = first_set({"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID"}) +
                                 launcher.batch_job + (is_srun ? first_set({"SLURM_STEP_ID"}) : "");
    std::uint64_t hash = 0;
    for (const char letter : identity) {
        hash = scramble(hash + static_cast<unsigned char>(letter));
    }
    launcher.launch = identity.empty() ? "" : fmt::format("{:016x}", hash);
    return launcher;
}

} // namespace memsample
