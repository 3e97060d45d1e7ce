#pragma once

#include "model/records.hpp"
#include "support/files.hpp"

namespace memsample::test {

/// One rank's file, as its recorder would write it. Its ids differ from rank to rank.
struct RankFile {
    std::uint32_t rank = 0;
    std::uint32_t ranks = 0;
    std::string host = "node";
    std::uint64_t clock = 0; ///< its host's, when the run starts
    std::string job = "job";
    /// Functions, each with its expected samples. They fall at random over the run, a millisecond apart on average.
    std::vector<std::pair<std::string, double>> work;

    static constexpr std::uint64_t wall_time = 1'700'000'000'000'000'000;

    /// Writes RANK.msample, and returns each sample's time into the run and its function.
    std::vector<std::pair<std::uint64_t, std::string>> write(const fs::path& folder) const;
};

} // namespace memsample::test
