#pragma once

#include "os/machine.hpp"
#include "tracing/access_sink.hpp"
#include "tracing/launch.hpp"
#include "tracing/note_reader.hpp"
#include "tracing/pattern_finder.hpp"

namespace memsample {

class BurstSampler;
class TraceOutlet;

/// Turns what agents publish into a session. It runs in step with the perf records, on their thread, so
/// that each access meets the mappings of its time.
class AccessConverter {
public:
    /// A trace goes to `outlet`. From `hurry` on, what is left is counted and not converted.
    AccessConverter(AgentLaunch& launch, SessionWriter& writer, Converter& converter, Id stream,
                    const Topology& topology, TraceOutlet& outlet, std::stop_token hurry);

    /// Finds what was published up to `horizon`.
    void scan(std::uint64_t horizon);
    /// Converts what came before `time`.
    void advance(std::uint64_t time);
    /// Just before and just after the converter gets a record, once it has advanced to the record's time.
    void before(const PerfRecord& record);
    void after(const PerfRecord& record);
    void flush();
    /// Only the accesses.
    void flush_trace() { sink_->flush(); }
    /// Converts all that is left, and adds what the agents know to the ending.
    void finish(Ending& ending);

    NoteReader& notes() { return notes_; }
    const std::vector<Untraced>& untraced() const { return untraced_; }
    std::uint64_t bursts() const;
    /// An estimate.
    std::uint64_t dropped_accesses() const;

private:
    struct LiveCache {
        RecipeBook book;
        PatternFinder patterns;
        std::uint64_t address = 0;
        std::set<std::uint32_t> pids; ///< a vfork child shares its parent's
    };

    void convert(const ReadPiece& piece);
    void read_note(const ReadPiece& piece);
    void drop(const ReadPiece& piece);
    void end_thread(std::uint32_t tid, std::uint64_t time);
    void leave_cache(std::uint32_t pid);
    std::optional<OriginalPlace> original_place(std::uint32_t pid, std::uint64_t ip) const;
    void back_more_segments();

    AgentLaunch& launch_;
    SessionWriter& writer_;
    Converter& converter_;
    std::stop_token hurry_;
    SegmentReader reader_;
    NoteReader notes_;
    std::unique_ptr<AccessSink> sink_;
    BurstSampler* sampler_ = nullptr;
    std::map<std::uint32_t, LiveCache> caches_;
    std::map<std::uint32_t, std::uint32_t> cache_of_pid_;
    std::vector<std::uint64_t> pattern_steps_; ///< by site
    std::size_t backed_segments_ = 0;
    std::uint64_t unknown_accesses_ = 0;
    std::uint64_t damaged_pieces_ = 0;
    std::uint64_t dropped_bytes_ = 0;
    std::vector<Untraced> untraced_;
};

} // namespace memsample
