#include "working_set/page_tables.hpp"

#include "os/perf_kernel.hpp"

#include "os/limits.hpp"
#include "support/file.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace memsample {

int mark_untouched(const SystemRoot& root, std::uint32_t pid) {
    const File file(::open(root.path(fmt::format("proc/{}/clear_refs", pid)).c_str(), O_WRONLY | O_CLOEXEC));
    return file && ::write(file.descriptor(), "1", 1) == 1 ? 0 : errno;
}

std::optional<PageSet> read_mapped_in(const SystemRoot& root, std::uint32_t pid, const MappedPages& mapping) {
    // Databases map terabytes of which little exists, and each page takes a word to read.
    constexpr std::uint64_t most_bytes = std::uint64_t{256} << 30;
    constexpr std::uint64_t is_present = std::uint64_t{1} << 63;
    const File map = File::try_open(root.path(fmt::format("proc/{}/pagemap", pid)));
    if (!map || mapping.offset + (mapping.end - mapping.start) > most_bytes) {
        return std::nullopt;
    }
    const std::uint64_t first = mapping.offset / page_size();
    PageSet pages(first + (mapping.end - mapping.start) / page_size());
    std::vector<std::uint64_t> entries(8192);
    for (std::uint64_t page = first; page < pages.size(); page += entries.size()) {
        entries.resize(std::min(entries.size(), pages.size() - page));
        const std::size_t bytes = entries.size() * sizeof(std::uint64_t);
        const std::uint64_t place = (mapping.start / page_size() + page - first) * sizeof(std::uint64_t);
        if (::pread(map.descriptor(), entries.data(), bytes, static_cast<off_t>(place)) !=
            static_cast<ssize_t>(bytes)) {
            return std::nullopt;
        }
        for (std::size_t index = 0; index < entries.size(); ++index) {
            pages[page + index] = (entries[index] & is_present) != 0;
        }
    }
    return pages;
}

std::uint64_t read_shared_memory_bytes(const SystemRoot& root, std::uint32_t pid, const MappedPages& mapping) {
    constexpr std::uint64_t block_bytes = 512;
    const std::filesystem::path path =
        root.path(fmt::format("proc/{}/map_files/{:x}-{:x}", pid, mapping.start, mapping.end));
    struct statfs system {};
    struct stat status {};
    if (::statfs(path.c_str(), &system) != 0 || system.f_type != TMPFS_MAGIC || ::stat(path.c_str(), &status) != 0) {
        return 0;
    }
    // Where only a part is mapped, the pages may lie in the rest.
    const bool is_whole =
        static_cast<std::uint64_t>(status.st_size) <= mapping.end - mapping.start && mapping.offset == 0;
    return is_whole ? static_cast<std::uint64_t>(status.st_blocks) * block_bytes : 0;
}

} // namespace memsample
