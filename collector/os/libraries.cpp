#include "os/libraries.hpp"

#include "os/child.hpp"
#include "support/text.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <set>

namespace memsample {
namespace {

/// Those that the loader searches, with LD_LIBRARY_PATH, and those into which people install.
std::vector<std::filesystem::path> library_folders() {
    void* const program = ::dlopen(nullptr, RTLD_LAZY);
    Dl_serinfo size{};
    ::dlinfo(program, RTLD_DI_SERINFOSIZE, &size);
    std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
    ::dlinfo(program, RTLD_DI_SERINFO, room.data());
    std::vector<std::filesystem::path> folders;
    for (const Dl_serpath& entry : std::span(&room.front().dls_serpath[0], size.dls_cnt)) {
        folders.emplace_back(entry.dls_name);
    }
    folders.insert(folders.end(), {"/usr/local/lib", "/usr/local/lib64"});
    return folders;
}

} // namespace

std::string own_loader_path() {
    Dl_info loader{};
    ::dladdr(std::bit_cast<void*>(::getauxval(AT_BASE)), &loader);
    return loader.dli_fname != nullptr ? loader.dli_fname : "";
}

std::vector<std::filesystem::path> libraries_of(const std::filesystem::path& program) {
    const File listing(::memfd_create("libraries", MFD_CLOEXEC));
    Child loader({own_loader_path(), "--list", std::filesystem::absolute(program).string()}, [&] {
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

std::filesystem::path find_library(const std::string& name) {
    namespace fs = std::filesystem;
    std::error_code error;
    if (fs::is_regular_file(name, error)) {
        return fs::absolute(name).lexically_normal();
    }
    // Only a package for developers has the name without a version. Debian's usual tcmalloc is the minimal one.
    const std::array starts{name + ".", name + ".so.", "lib" + name + ".so", "lib" + name + "_minimal.so"};
    for (const fs::path& folder : name.find('/') == std::string::npos ? library_folders() : std::vector<fs::path>()) {
        if (fs::is_regular_file(folder / name, error)) {
            return fs::absolute(folder / name);
        }
        std::set<fs::path> found;
        for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
            const std::string file = entry->path().filename();
            if (file.find(".so") != std::string::npos &&
                std::ranges::any_of(starts, [&file](const std::string& start) { return file.starts_with(start); })) {
                found.insert(entry->path());
            }
        }
        if (!found.empty()) {
            return fs::absolute(*found.begin());
        }
    }
    return {};
}

} // namespace memsample
