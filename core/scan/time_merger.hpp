#pragma once

#include "profile/row_cutter.hpp"
#include "support/range.hpp"

#include <functional>
#include <map>
#include <memory>

namespace memsample {

/// Gives the rows of chunks that overlap in time, by time. It holds only the chunks that it has not finished: about one
/// for each file of samples, or for each thread of a trace.
class TimeMerger {
public:
    /// For a trace, `interval` is between the marks around the rows.
    using Take = std::function<void(const Rows& rows, Range interval)>;

    /// Chunks of samples must also have their times.
    TimeMerger(const Tables& tables, FieldSet fields) : tables_(tables), fields_(fields) {}

    void add(std::shared_ptr<const DecodedChunk> chunk);

    /// Gives what is from before `horizon`, or everything if that is UINT64_MAX. No later chunk may start before it.
    void release(std::uint64_t horizon, const Take& take);

private:
    struct OpenSamples {
        std::shared_ptr<const DecodedChunk> chunk;
        std::uint32_t next_row = 0;
    };

    struct OpenTrace {
        std::shared_ptr<const DecodedChunk> chunk;
        RowCutter cutter;
        Range interval;          ///< of its next rows
        std::size_t end_row = 0; ///< of those
    };

    void queue_next_interval(std::unique_ptr<OpenTrace> trace);
    void release_samples(std::uint64_t horizon, const Take& take);
    void release_traces(std::uint64_t horizon, const Take& take);

    const Tables& tables_;
    FieldSet fields_;
    std::vector<OpenSamples> samples_;
    std::multimap<std::uint64_t, std::unique_ptr<OpenTrace>> traces_; ///< by the ends of their intervals
    SampleColumns merged_;
};

} // namespace memsample
