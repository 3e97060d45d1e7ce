#pragma once

#include "store/output_file.hpp"

namespace memsample {

/// Names and bounds the files of a rotation: STEM.START-000001.msample, with the run's start in UTC.
class FileSeries {
public:
    /// `output` is a folder, or the name that a single file would have. `stem` is for where it gives none.
    FileSeries(const std::filesystem::path& output, const std::string& stem);

    File create_next(std::filesystem::path& path);
    /// Removes the oldest finished files of this stem, from earlier runs too, until so many are left.
    void keep_newest(std::size_t count) const;
    const std::filesystem::path& folder() const { return folder_.path(); }

private:
    OutputFolder folder_;
    std::string stem_;
    std::time_t start_ = std::time(nullptr);
    std::uint32_t created_ = 0;
};

} // namespace memsample
