#include "support/mpi_jobs.hpp"

#include "support/error.hpp"

namespace memsample::test {

Words open_mpi_on_this_machine() {
    const Words options{"--allow-run-as-root",
                        "--oversubscribe",
                        "--mca",
                        "btl",
                        "self,vader",
                        "--mca",
                        "btl_vader_single_copy_mechanism",
                        "none"};
    // The launcher of some releases of version 5 refuses to start if it is kept to the loopback interface.
    const bool is_version_4 =
        is_installed("mpirun.openmpi") && run({"mpirun.openmpi", "--version"}).out.find(") 4.") != std::string::npos;
    return is_version_4 ? options + Words{"--mca", "oob_tcp_if_include", "lo"} : options;
}

MpiKit MpiKit::open_mpi() {
    return {"OpenMpi",
            "mpirun.openmpi",
            open_mpi_on_this_machine() + Words{"--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1"},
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
