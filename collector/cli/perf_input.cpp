#include "cli/perf_input.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace memsample {

ImportOutcome import_from(const std::filesystem::path& path, const std::function<File()>& create_output,
                          const SearchPaths& paths, const Job& job) {
    const std::string name = path == "-" ? "standard input" : path.string();
    File input(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status {};
    if (!input || ::fstat(input.descriptor(), &status) != 0) {
        throw Error("cannot open {}: {}", name, errno_text());
    }
    if (S_ISDIR(status.st_mode) || ::isatty(input.descriptor()) != 0) {
        throw Error("{} is {}", name,
                    S_ISDIR(status.st_mode) ? "a folder; recordings made with --threads or --kcore are not supported"
                                            : "a terminal; pipe `perf record -o -` into it");
    }
    raise_descriptor_limit();
    PerfReader reader(std::move(input), name, job);
    return import_perf_data(reader, create_output(), paths,
                            S_ISREG(status.st_mode) ? to_nanoseconds(status.st_mtim) : UINT64_MAX, job);
}

} // namespace memsample
