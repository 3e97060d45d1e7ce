#pragma once

#include "convert/code_file.hpp"
#include "os/system_root.hpp"

namespace memsample {

/// The running machine. It opens each binary as soon as it is mapped and keeps it open, so that its
/// names survive its deletion, a rebuild, or the end of its mount namespace.
class LiveSurroundings final : public Surroundings {
public:
    /// Opens the binary now, for a code_file call that comes once the record has been sorted.
    void open_early(const MmapRecord& mapping);

    std::shared_ptr<CodeFile> code_file(const MmapRecord& mapping) override;
    std::vector<MmapRecord> current_mappings(std::uint32_t pid) override;
    std::vector<MappedPages> mapped_pages(std::uint32_t pid) override { return read_mapped_pages(SystemRoot(), pid); }
    Bytes read_memory(std::uint32_t pid, std::uint64_t address, std::size_t size) override;
    std::filesystem::path perf_map_path(std::uint32_t pid) override;

private:
    struct Opened {
        std::array<std::uint64_t, 3> version{}; ///< device, size and time of the file
        std::shared_ptr<CodeFile> code;
    };

    std::shared_ptr<CodeFile> open(const MmapRecord& mapping);
    void forget_unused();

    std::map<std::pair<std::string, std::uint64_t>, Opened> opened_; ///< by path and inode
    std::multimap<std::pair<std::uint32_t, std::uint64_t>, std::shared_ptr<CodeFile>> early_;
    std::size_t next_sweep_at_ = 0;
};

} // namespace memsample
