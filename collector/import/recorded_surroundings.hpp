#pragma once

#include "convert/code_file.hpp"
#include "import/perf_metadata.hpp"

namespace memsample {

/// The binaries of a perf.data, as far as they can be found here and shown to be the ones that ran.
class RecordedSurroundings final : public Surroundings {
public:
    /// `recorded_by` is a time, as CLOCK_REALTIME, by which the recording had ended.
    RecordedSurroundings(const PerfMetadata& metadata, const SearchPaths& paths, std::uint64_t recorded_by)
        : metadata_(metadata), symfs_(paths.symfs), finder_(paths), recorded_by_(recorded_by) {}

    std::shared_ptr<CodeFile> code_file(const MmapRecord& mapping) override;
    PerfMapPlace perf_map_of(std::uint32_t pid) override;

    /// The sampled binaries that were not used, because nothing shows which build ran.
    std::vector<std::string> unverifiable_binaries() const;

private:
    std::shared_ptr<const File> find_without_build_id(const MmapRecord& mapping) const;

    const PerfMetadata& metadata_;
    std::filesystem::path symfs_;
    FileFinder finder_;
    std::uint64_t recorded_by_;
    std::map<std::tuple<std::string, std::string, std::uint64_t>, std::shared_ptr<CodeFile>> files_;
};

} // namespace memsample
