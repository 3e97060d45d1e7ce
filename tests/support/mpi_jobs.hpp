#pragma once

#include "support/files.hpp"
#include "support/subprocess.hpp"

namespace memsample::test {

/// The options with which Open MPI's launcher runs any number of ranks here, over shared memory.
Words open_mpi_on_this_machine();

/// An installed MPI library. Its jobs stay on this machine, and those of Open MPI yield their CPUs while they wait.
struct MpiKit {
    std::string name;
    std::string launcher;
    Words launcher_options;
    Words c_compiler;
    Words fortran_compiler;

    static MpiKit open_mpi();
    /// `./dev test` puts it into the build folder, with mpi4py.
    static MpiKit mpich();

    bool is_installed() const;
    Words on_ranks(int ranks, const Words& command) const;
    /// Builds a file of tests/workloads/mpi in `folder`, and returns the program. Throws if that fails.
    std::string build(const std::string& file, const fs::path& folder, const Words& options = {}) const;
};

} // namespace memsample::test
