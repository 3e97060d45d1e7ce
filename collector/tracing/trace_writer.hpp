#pragma once

#include "support/page_size.hpp"
#include "tracing/access_sink.hpp"
#include "tracing/chunk_queue.hpp"
#include "tracing/trace_filter.hpp"

namespace memsample {

/// Stores every access, or every one to the chosen data, in chunks of one thread each.
class TraceWriter final : public AccessSink {
public:
    TraceWriter(TraceOutlet& outlet, Converter& converter, Id stream, const std::optional<RangesByFile>& chosen_data)
        : outlet_(outlet), converter_(converter), stream_(stream), chosen_data_(chosen_data) {}

    void mark(const ReadPiece& piece) override;
    bool add(const Touches& touches) override;
    void end_piece(const agent::Owner& owner, const Expansion& expansion) override;
    void note_mapping() override { ++mappings_; }
    void end_thread(std::uint32_t tid) override;
    void flush() override;

private:
    struct TracedThread {
        std::uint32_t tid = 0;
        Id id = 0;
        std::unique_ptr<TraceEncoder> encoder; ///< null between chunks
        std::uint64_t serial = 0;              ///< differs between any two chunks
        std::size_t bytes_held = 0;
        std::size_t last_rows = 0; ///< of its last chunk
        Lapse lapse = Lapse::ran;  ///< since its last stored access
        bool is_in_piece = false;  ///< so its last mark is only where the piece has got to
    };
    /// What was last found out about a page, or a part of one.
    struct KnownPage {
        std::uint64_t page = UINT64_MAX;
        std::uint64_t chunk = 0; ///< that has its placement
        std::uint64_t mappings = 0;
        std::uint32_t pid = 0;
        Converter::DataSpot spot;
        const std::vector<Extent>* chosen = nullptr;
    };

    /// Lets an operand's next access be added with no search, if it is like the last. It lasts as long as the chunk.
    struct Shortcut {
        std::uint64_t start = 0; ///< with `bytes`, a stretch whose region the chunk has, until the mappings change
        std::uint64_t bytes = 0;
        std::uint32_t number = 0;
        std::uint32_t size = 0; ///< 0 where there is no shortcut
    };

    TracedThread& thread_of(const Touches& touches);
    void drop_stale_shortcuts(const TracedThread& thread, const Touches& touches);
    /// Adds the first touches, as long as they have shortcuts, and returns how many.
    std::size_t add_by_shortcuts(TraceEncoder& encoder, std::span<const Touch> touches);
    void add_by_search(TraceEncoder& encoder, const Touches& touches, const Touch& touch, const KnownPage& known);
    void write(TracedThread& thread);
    KnownPage& page_of(const Touches& touches, std::uint64_t address);
    void look_up(KnownPage& known, const Touches& touches, std::uint64_t address);

    TraceOutlet& outlet_;
    Converter& converter_;
    Id stream_;
    const std::optional<RangesByFile>& chosen_data_;
    std::map<std::uint32_t, TracedThread> threads_; ///< by tid
    SiteAccesses sites_;
    ChunkQueue queue_{outlet_, sites_};
    std::size_t bytes_held_ = 0;
    std::uint64_t last_serial_ = 0;
    std::uint64_t mappings_ = 0;
    std::uint64_t piece_start_ = UINT64_MAX; ///< of the piece that is being added
    Converter::DataSpot last_spot_;
    std::pair<std::uint32_t, std::uint64_t> last_spot_key_; ///< its pid, and the count of mappings then
    std::pair<std::uint64_t, std::uint32_t> shortcuts_key_; ///< the chunk and the code cache that they are for
    std::uint64_t shortcuts_mappings_ = 0;
    std::vector<Shortcut> shortcuts_;     ///< by operand
    std::vector<std::uint32_t> numbered_; ///< the operands that have shortcuts
    std::vector<std::uint32_t> placed_;   ///< and those whose shortcuts have stretches
    /// Whole pages whose region the chunk has, and whose variables are named.
    std::array<std::uint64_t, 512> ready_pages_{};
    std::array<KnownPage, 2048> pages_;
    std::array<KnownPage, 4096> fragments_; ///< for pages that blocks divide
};

} // namespace memsample
