#include "recorder/live_surroundings.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"
#include "support/units.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

namespace memsample {
namespace {

struct FoundFile {
    std::string path;
    struct stat status;
    bool is_under_other_root;
    std::shared_ptr<const File> container; ///< in which it was found after its process had gone
};

template <class Roots>
std::optional<FoundFile> find_in_containers(const Roots& roots, const std::string& path, std::uint64_t inode) {
    for (const auto& [identity, known] : roots) {
        if (const std::shared_ptr<const File> root = known.lock()) {
            FoundFile found{fmt::format("/proc/self/fd/{}{}", root->descriptor(), path), {}, false, root};
            if (::stat(found.path.c_str(), &found.status) == 0 && found.status.st_ino == inode) {
                return found;
            }
        }
    }
    return std::nullopt;
}

std::optional<FoundFile> find_mapped_file(const MmapRecord& mapping, const std::string& path) {
    const std::string in_process = fmt::format("/proc/{}/root{}", mapping.pid, path);
    struct stat status {};
    for (const std::string& candidate :
         {path, in_process,
          fmt::format("/proc/{}/map_files/{:x}-{:x}", mapping.pid, mapping.start, mapping.start + mapping.size),
          fmt::format("/proc/{}/exe", mapping.pid)}) {
        if (::stat(candidate.c_str(), &status) != 0 || status.st_ino != mapping.inode) {
            continue;
        }
        // Inode numbers repeat across file systems, so the process's own view decides.
        struct stat own {};
        if (candidate == path && ::stat(in_process.c_str(), &own) == 0 && own.st_ino == mapping.inode &&
            own.st_dev != status.st_dev) {
            continue;
        }
        return FoundFile{candidate, status, candidate == in_process};
    }
    // Some kernels report the inode of an overlay's lower file, which stat doesn't show.
    struct statfs system {};
    if (mapping.path == path && ::statfs(in_process.c_str(), &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC &&
        ::stat(in_process.c_str(), &status) == 0) {
        return FoundFile{in_process, status, true};
    }
    return std::nullopt;
}

/// Empty, with errno at EMFILE, if it would take one of the last descriptors. Those are for reading /proc.
File open_unless_scarce(const std::string& path) {
    constexpr std::uint64_t spare_descriptors = 1;
    File file = File::try_open(path);
    // The kernel gives out the lowest free number.
    if (file && static_cast<std::uint64_t>(file.descriptor()) + spare_descriptors >= descriptor_limit()) {
        errno = EMFILE;
        return {};
    }
    return file;
}

/// The vDSO is the same in every 64-bit process, so ours will do.
File copy_own_vdso() {
    File copy(::memfd_create("vdso", MFD_CLOEXEC));
    for (const MmapRecord& own : read_mappings(SystemRoot(), static_cast<std::uint32_t>(::getpid()))) {
        if (own.path == "[vdso]") {
            copy.write_at(0, {std::bit_cast<const std::uint8_t*>(own.start), own.size});
        }
    }
    return copy;
}

} // namespace

void LiveSurroundings::open_early(const MmapRecord& mapping) {
    // Some are never asked for, as when their process turns out not to be followed. Any can be opened again later.
    constexpr std::size_t most_waiting = 50'000;
    if (early_.size() >= most_waiting) {
        early_.clear();
    }
    early_.emplace(std::pair(mapping.pid, mapping.start), open(mapping));
}

std::shared_ptr<CodeFile> LiveSurroundings::code_file(const MmapRecord& mapping) {
    auto [early, end] = early_.equal_range({mapping.pid, mapping.start});
    for (; early != end; ++early) {
        if (mapping.path.starts_with(early->second->files()->module.path)) {
            // Its container may have become known since.
            std::shared_ptr<CodeFile> code = early_.extract(early).mapped();
            return code->elf() != nullptr ? code : open(mapping);
        }
    }
    return open(mapping);
}

std::shared_ptr<CodeFile> LiveSurroundings::open(const MmapRecord& mapping) {
    constexpr std::string_view deleted = " (deleted)";
    const std::string path =
        mapping.path.substr(0, mapping.path.size() - (mapping.path.ends_with(deleted) ? deleted.size() : 0));
    const bool is_our_vdso = path == "[vdso]" && mapping.start >> 32 != 0;
    constexpr std::size_t kept_at_least = 256;
    if (opened_.size() >= std::max(next_sweep_at_, kept_at_least) || std::exchange(lacks_descriptors_, false)) {
        forget_unused();
    }
    Opened& opened = opened_[{path, is_our_vdso ? 1 : mapping.inode}];
    auto found = path.starts_with('/') ? find_mapped_file(mapping, path) : std::nullopt;
    if (!found && path.starts_with('/')) {
        found = find_in_containers(roots_, path, mapping.inode);
    }
    if (found) {
        const struct stat& status = found->status;
        const std::array<std::uint64_t, 3> version{status.st_dev, static_cast<std::uint64_t>(status.st_size),
                                                   to_nanoseconds(status.st_mtim)};
        if (opened.code && opened.version == version) {
            return opened.code;
        }
        File binary = open_unless_scarce(found->path);
        if (binary || errno != EMFILE) {
            ModuleFiles files{{.path = path}, std::make_shared<const File>(std::move(binary))};
            files.root = found->is_under_other_root ? root_of(mapping.pid) : found->container;
            opened = {version, std::make_shared<CodeFile>(std::move(files))};
            unopened_.erase(path);
            return opened.code;
        }
        constexpr std::size_t most_counted = 10'000;
        lacks_descriptors_ = true;
        if (unopened_.size() < most_counted) {
            unopened_.insert(path);
        }
        if (opened.code && opened.code->elf() != nullptr) {
            // It is of an earlier version.
            opened = {};
        }
    }
    if (!opened.code) {
        opened.code = std::make_shared<CodeFile>(
            ModuleFiles{{.path = path}, is_our_vdso ? std::make_shared<const File>(copy_own_vdso()) : nullptr});
    }
    return opened.code;
}

void LiveSurroundings::forget_unused() {
    std::erase_if(opened_, [](const auto& entry) { return entry.second.code.use_count() <= 1; });
    std::erase_if(roots_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_at_ = 2 * opened_.size();
}

std::shared_ptr<const File> LiveSurroundings::root_of(std::uint32_t pid) {
    auto root = std::make_shared<const File>(::open(fmt::format("/proc/{}/root", pid).c_str(), O_PATH | O_CLOEXEC));
    struct stat status {};
    if (::fstat(root->descriptor(), &status) != 0) {
        return nullptr;
    }
    if (std::weak_ptr<const File>& known = roots_[{status.st_dev, status.st_ino}]; known.expired()) {
        known = root;
    }
    return root;
}

void LiveSurroundings::note_exec(std::uint32_t pid) {
    constexpr std::size_t most_recent = 2048;
    if (std::optional<TaskIdentity> found = identity(pid)) {
        const std::lock_guard lock(execs_mutex_);
        if (execs_.front().size() == most_recent) {
            execs_.back() = std::exchange(execs_.front(), {});
        }
        execs_.front()[pid] = std::move(*found);
    }
}

std::optional<TaskIdentity> LiveSurroundings::identity_at_exec(std::uint32_t pid) {
    const std::lock_guard lock(execs_mutex_);
    for (const auto& execs : execs_) {
        if (const auto found = execs.find(pid); found != execs.end()) {
            return found->second;
        }
    }
    return std::nullopt;
}

std::string LiveSurroundings::user_name(std::uint32_t uid) {
    const auto [known, is_new] = users_.try_emplace(uid);
    return is_new ? known->second = memsample::user_name(uid) : known->second;
}

std::vector<MmapRecord> LiveSurroundings::current_mappings(std::uint32_t pid) {
    return read_mappings(SystemRoot(), pid);
}

std::uint64_t LiveSurroundings::robust_list_of(std::uint32_t tid) {
    std::uint64_t head = 0;
    std::size_t size = 0;
    return tid != 0 && ::syscall(SYS_get_robust_list, tid, &head, &size) == 0 ? head : 0;
}

Bytes LiveSurroundings::read_memory(std::uint32_t pid, std::uint64_t address, std::size_t size) {
    Bytes bytes(size);
    const iovec local{bytes.data(), size};
    const iovec remote{std::bit_cast<void*>(address), size};
    bytes.resize(static_cast<std::size_t>(
        std::max<ssize_t>(::process_vm_readv(static_cast<pid_t>(pid), &local, 1, &remote, 1, 0), 0)));
    return bytes;
}

PerfMapPlace LiveSurroundings::perf_map_of(std::uint32_t pid) {
    const auto task = identity(pid);
    const auto state = read_state(SystemRoot(), pid);
    auto root = root_of(pid);
    if (!task || !state || !root) {
        return {fmt::format("/tmp/perf-{}.map", pid)};
    }
    const std::uint64_t started = state->start_ticks * (second / static_cast<std::uint64_t>(::sysconf(_SC_CLK_TCK)));
    return {fmt::format("tmp/perf-{}.map", task->inner_pid), task->uid, std::move(root),
            now(CLOCK_REALTIME) - now(CLOCK_BOOTTIME) + started};
}

} // namespace memsample
