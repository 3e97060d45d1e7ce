// What an MPI launcher or a batch system tells its processes, through their environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace memsample {

struct Launcher {
    std::optional<std::uint32_t> rank;
    std::uint32_t ranks = 0; ///< 0 if unknown
    std::string batch_job;   ///< empty outside one
    std::string launch;      ///< a hash that is equal in all the ranks of a launch; empty if nothing identifies it
};

/// Open MPI's, MPICH's or Slurm's.
Launcher find_launcher();

} // namespace memsample
