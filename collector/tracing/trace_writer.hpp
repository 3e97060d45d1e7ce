#pragma once

#include "tracing/access_sink.hpp"
#include "tracing/trace_filter.hpp"

namespace memsample {

/// Stores every access, or every one to the chosen data, in chunks of one thread each.
class TraceWriter final : public AccessSink {
public:
    TraceWriter(SessionWriter& writer, Converter& converter, Id stream, const std::optional<RangesByFile>& chosen_data)
        : writer_(writer), converter_(converter), stream_(stream), chosen_data_(chosen_data) {}

    bool add(const Touches& touches) override;
    void note_mapping() override { ++mappings_; }
    void end_thread(std::uint32_t tid) override;
    void flush() override { end_thread(0); }

private:
    static constexpr std::uint64_t page_bytes = 4 * kib;

    struct OpenChunk {
        AccessChunkBuilder builder;
        std::uint64_t serial; ///< differs between any two chunks
    };
    /// What was last found out about a page, or a part of one.
    struct KnownPage {
        std::uint64_t page = UINT64_MAX;
        std::uint64_t chunk = 0; ///< that has its window
        std::uint64_t mappings = 0;
        std::uint32_t pid = 0;
        Converter::DataSpot spot;
        const std::vector<Extent>* chosen = nullptr;
    };

    OpenChunk& chunk_of(const Touches& touches);
    void write(OpenChunk& chunk);
    KnownPage& page_of(const Touches& touches, std::uint64_t address);
    void look_up(KnownPage& known, const Touches& touches, std::uint64_t address);

    SessionWriter& writer_;
    Converter& converter_;
    Id stream_;
    const std::optional<RangesByFile>& chosen_data_;
    std::map<std::uint32_t, OpenChunk> open_; ///< by tid
    std::uint64_t last_serial_ = 0;
    std::uint64_t mappings_ = 0;
    Converter::DataSpot last_spot_;
    std::pair<std::uint32_t, std::uint64_t> last_spot_key_; ///< its pid, and the count of mappings then
    std::array<KnownPage, 2048> pages_;
    std::array<KnownPage, 4096> fragments_; ///< for pages that blocks divide
};

} // namespace memsample
