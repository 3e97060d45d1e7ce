#include "support/mpi_jobs.hpp"

#include "support/error.hpp"

namespace memsample::test {

MpiKit MpiKit::open_mpi() {
    return {"OpenMpi",
            "mpirun.openmpi",
            {"--allow-run-as-root", "--oversubscribe", "--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1",
             "--mca", "btl", "self,vader", "--mca", "btl_vader_single_copy_mechanism", "none", "--mca",
             "oob_tcp_if_include", "lo"},
            {"mpicc.openmpi"},
            {"mpifort.openmpi"}};
}

MpiKit MpiKit::mpich() {
    const std::string find_library = "-Wl,-rpath," + built("mpich/lib");
    return {"Mpich",
            built("mpich/bin/mpiexec.gforker"),
            {"-env", "UCX_TLS", "self,sm", "-env", "FI_PROVIDER", "shm"},
            {built("mpich/bin/mpicc"), "-cc=cc", find_library},
            {built("mpich/bin/mpifort"), "-fc=gfortran", find_library}};
}

bool MpiKit::is_installed() const {
    return fs::exists(launcher) || (test::is_installed(launcher) && test::is_installed(c_compiler.front()));
}

Words MpiKit::on_ranks(int ranks, const Words& command) const {
    return Words{launcher} + launcher_options + Words{"-n", std::to_string(ranks)} + command;
}

std::string MpiKit::build(const std::string& file, const fs::path& folder, const Words& options) const {
    std::string program = folder / fs::path(file).stem();
    const Words& compiler = file.ends_with(".f90") ? fortran_compiler : c_compiler;
    const Result result =
        run(compiler + Words{"-O2", "-g", "-pthread", source("tests/workloads/mpi/" + file), "-o", program} + options,
            {folder});
    if (result.status != 0) {
        throw Error("cannot build {}: {}", file, result.err);
    }
    return program;
}

} // namespace memsample::test
