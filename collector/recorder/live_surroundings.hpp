#pragma once

#include "convert/code_file.hpp"
#include "os/system_root.hpp"

#include <unistd.h>

#include <mutex>
#include <set>

namespace memsample {

/// The running machine. It opens each binary as soon as it is mapped and keeps it open, so that its
/// names survive its deletion, a rebuild, or the end of its mount namespace.
class LiveSurroundings final : public Surroundings {
public:
    /// Opens the binary now, for a code_file call that comes once the record has been sorted.
    void open_early(const MmapRecord& mapping);

    /// Notes whose process it is, in case it ends before its records are converted. Any thread may call this.
    void note_exec(std::uint32_t pid);

    std::shared_ptr<CodeFile> code_file(const MmapRecord& mapping) override;
    std::vector<MmapRecord> current_mappings(std::uint32_t pid) override;
    std::vector<MappedPages> mapped_pages(std::uint32_t pid) override { return read_mapped_pages(SystemRoot(), pid); }
    Bytes read_memory(std::uint32_t pid, std::uint64_t address, std::size_t size) override;
    std::uint64_t robust_list_of(std::uint32_t tid) override;
    PerfMapPlace perf_map_of(std::uint32_t pid) override;
    std::optional<TaskIdentity> identity(std::uint32_t tid) override { return read_identity(SystemRoot(), tid); }
    std::optional<TaskIdentity> identity_at_exec(std::uint32_t pid) override;
    bool is_recorder(std::uint32_t pid) const override { return pid == own_pid_; }
    std::string user_name(std::uint32_t uid) override;
    std::shared_ptr<KernelSymbols> kernel_symbols() override { return kernel_symbols_; }

    /// Closes the binaries and containers that no process uses any more.
    void forget_unused();
    /// Those for which no descriptor was left.
    std::size_t unopened_binaries() const { return unopened_.size(); }

private:
    struct Opened {
        std::array<std::uint64_t, 3> version{}; ///< device, size and time of the file
        std::shared_ptr<CodeFile> code;
    };

    std::shared_ptr<CodeFile> open(const MmapRecord& mapping);
    /// Null if the process has gone.
    std::shared_ptr<const File> root_of(std::uint32_t pid);

    /// A process may be gone before its records are read, and its container still there.
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::weak_ptr<const File>> roots_; ///< by device and inode
    std::uint32_t own_pid_ = static_cast<std::uint32_t>(::getpid());
    std::map<std::uint32_t, std::string> users_;
    std::shared_ptr<KernelSymbols> kernel_symbols_ = std::make_shared<KernelSymbols>("/proc/kallsyms");
    std::map<std::pair<std::string, std::uint64_t>, Opened> opened_; ///< by path and inode
    std::multimap<std::pair<std::uint32_t, std::uint64_t>, std::shared_ptr<CodeFile>> early_;
    std::size_t next_sweep_at_ = 0;
    bool lacks_descriptors_ = false;
    std::set<std::string> unopened_; ///< paths

    std::mutex execs_mutex_;
    std::array<std::map<std::uint32_t, TaskIdentity>, 2> execs_; ///< by pid; the recent ones, and those before
};

} // namespace memsample
