#pragma once

#include "tracing/site_batch.hpp"

namespace memsample {

/// Stores the first accesses of some bursts unbroken, for the close-up. Bursts start at ticks of a timer, so the loops
/// that take the time get the excerpts. Code that has had a few gets ever fewer, which keeps a long run's file small.
class ExcerptKeeper {
public:
    /// The excerpt of an open burst.
    struct Draft {
        struct Access {
            ExcerptRow row;
            std::shared_ptr<const Converter::CodeSpot> code;
        };
        std::optional<bool> is_wanted; ///< Its first access decides.
        std::vector<Access> accesses;
    };

    ExcerptKeeper(SessionWriter& writer, Converter& converter, SiteBatch& sites)
        : writer_(writer), converter_(converter), sites_(sites) {}

    void add(Draft& draft, const Touches& touches);
    void close(Draft draft, Id burst);
    /// Call it when the batch of sites has been resolved.
    void flush();

private:
    bool wants_excerpt_at(std::uint64_t pc, std::uint64_t time);

    SessionWriter& writer_;
    Converter& converter_;
    SiteBatch& sites_;
    std::vector<Draft> closed_;
    std::map<std::uint64_t, std::uint32_t> bursts_by_code_;
    std::uint64_t first_time_ = 0;
    std::uint64_t kept_ = 0;
};

} // namespace memsample
