#include "os/libraries.hpp"

#include "os/child.hpp"
#include "support/text.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace memsample {

std::vector<std::filesystem::path> libraries_of(const std::filesystem::path& program) {
    const File listing(::memfd_create("libraries", MFD_CLOEXEC));
    Child loader({"/lib64/ld-linux-x86-64.so.2", "--list", std::filesystem::absolute(program).string()}, [&] {
        ::dup2(listing.descriptor(), STDOUT_FILENO);
        ::dup2(listing.descriptor(), STDERR_FILENO);
    });
    loader.release();
    ::waitpid(loader.pid(), nullptr, 0);
    std::vector<std::filesystem::path> libraries;
    // As in `libc.so.6 => /lib/libc.so.6 (0x7f0000000000)`.
    for (const std::string& line : split(as_text(listing.read_at(0, listing.size())), '\n')) {
        const std::size_t arrow = line.find(" => ");
        const std::size_t start = arrow != std::string::npos ? arrow + 4 : 0;
        libraries.emplace_back(trim(line.substr(start, line.rfind(" (0x") - start)));
    }
    return libraries;
}

} // namespace memsample
