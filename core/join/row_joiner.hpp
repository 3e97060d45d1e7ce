#pragma once

#include "join/translation.hpp"
#include "store/session.hpp"
#include "store/session_writer.hpp"

#include <filesystem>

namespace memsample {

/// Writes the samples, traces, heap events and messages of several files as one session's. It holds one file open at
/// a time, and a bounded number of rows.
class RowJoiner {
public:
    explicit RowJoiner(SessionWriter& writer) : writer_(writer) {}

    /// Copies the rows that need order only within their threads. Damage shows in the session's warnings.
    void add(const std::filesystem::path& path, const Session& session, Translation translation, const Job& job);

    /// Writes the other samples of all files in time order. Returns how many of each file's could not be read.
    std::vector<std::uint64_t> merge_samples(const Job& job);

private:
    struct Input {
        std::filesystem::path path;
        Translation to;
    };
    struct Waiting {
        std::size_t input;
        ChunkEntry chunk;
        std::uint64_t first_time; ///< on the session's clock
        std::uint64_t last_time;
    };

    static std::uint64_t window_end(std::span<const Waiting> waiting, std::uint64_t begin);
    void write_in_time_order(const std::vector<Sample>& rows);

    SessionWriter& writer_;
    std::vector<Input> inputs_;
    std::vector<Waiting> waiting_;
};

} // namespace memsample
