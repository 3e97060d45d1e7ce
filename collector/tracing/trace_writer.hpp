#pragma once

#include "tracing/access_sink.hpp"
#include "tracing/chosen_data.hpp"
#include "tracing/chunk_queue.hpp"
#include "tracing/pass_copier.hpp"

#include <stop_token>

namespace memsample {

/// Stores every access, or every one to the chosen data, in chunks of one thread each.
class TraceWriter final : public AccessSink {
public:
    /// From `hurry` on, it drops what is left.
    TraceWriter(TraceOutlet& outlet, Converter& converter, Id stream, const std::optional<RangesByFile>& chosen_data,
                std::stop_token hurry);

    void mark(const ReadPiece& piece) override;
    Expansion add(const ReadPiece& piece, RecipeBook& book) override;
    void note_change(std::uint32_t pid, Extent range) override { placer_.note_change(pid, range); }
    void end_thread(std::uint32_t tid) override;
    void flush() override;
    /// A trace has far more pieces than bursts have, and does little else with each.
    std::int64_t pieces_a_pattern_look() const override { return 64; }

private:
    struct TracedThread {
        std::uint32_t tid = 0;
        Id id = 0;
        std::unique_ptr<OpenChunk> chunk; ///< null between chunks
        std::uint32_t cache = 0;          ///< that the chunk's blocks are from
        RegionPlacer::View view;
        std::size_t bytes_held = 0;
        std::size_t last_bytes = 0; ///< of its last chunk
        Lapse lapse = Lapse::ran;   ///< since its last stored access
    };
    /// How far a piece has got.
    struct Progress {
        const ReadPiece& piece;
        RecipeBook& book;
        TracedThread& thread;
        OpenChunk::NumberOf number_of;
        std::size_t bytes_done = 0;
        std::size_t batch_start = 0;
        /// Where the last batch that had rows ended, if this chunk has had one from the piece.
        std::optional<std::size_t> rows_end;
        Expansion result;
    };

    std::uint32_t number_of(const Progress& progress, std::uint32_t operand, std::uint32_t size);
    void add_all(Progress& progress);
    void add_chosen(Progress& progress);
    /// It uses the run up. False if the rest is to be dropped.
    bool add_run(Progress& progress, TouchRun& run);
    bool make_room(Progress& progress);
    void start_batch(Progress& progress);
    void end_batch(Progress& progress);
    static void mark_end(Progress& progress);
    void write(TracedThread& thread);

    TraceOutlet& outlet_;
    Converter& converter_;
    Id stream_;
    std::optional<ChosenData> chosen_data_;
    std::stop_token hurry_;
    std::map<std::uint32_t, TracedThread> threads_; ///< by tid
    SiteAccesses sites_;
    ChunkQueue queue_{outlet_, sites_};
    RegionPlacer placer_{converter_};
    PassCopier copier_{placer_};
    std::vector<TouchRun> runs_; ///< of one record
    std::size_t bytes_held_ = 0;
};

} // namespace memsample
