#pragma once

#include "convert/converter.hpp"
#include "tracing/record_expander.hpp"
#include "tracing/segment_reader.hpp"

#include <stop_token>

namespace memsample {

/// Accesses of one thread, in order.
struct Touches {
    const agent::Owner& owner;
    std::span<const Touch> all;
    std::vector<Operand>& operands;
    std::uint64_t start_time;
    std::uint64_t end_time;
};

/// What becomes of the accesses that agents record. Calls come in time order.
class AccessSink {
public:
    virtual ~AccessSink() = default;

    /// A piece that holds no records.
    virtual void mark(const ReadPiece& /*piece*/) {}
    /// A piece of records, which are by this book's recipes.
    virtual Expansion add(const ReadPiece& piece, RecipeBook& book) = 0;
    /// These addresses may have other regions from now on. A `pid` of 0 stands for all.
    virtual void note_change(std::uint32_t /*pid*/, Extent /*range*/) {}
    /// Any code at these addresses is about to go.
    virtual void leave_code(std::uint32_t /*pid*/, Extent /*range*/) {}
    /// A `tid` of 0 stands for all.
    virtual void end_thread(std::uint32_t tid) = 0;
    /// Hands what it can to the writer.
    virtual void flush() {}
    /// One piece in so many is enough to find the sites' patterns.
    virtual std::int64_t pieces_a_pattern_look() const = 0;
};

/// Hands a piece's accesses to `take`, a few hundred at a time, until that returns false. From `hurry` on, it drops
/// them.
Expansion expand_piece(const ReadPiece& piece, RecipeBook& book, const std::stop_token& hurry,
                       const std::function<bool(const Touches&, std::size_t bytes_done)>& take);

inline Site access_of(const Operand& operand, const Touch& touch) {
    return {.kind = operand.is_store ? AccessKind::store : AccessKind::load,
            .size = static_cast<std::uint16_t>(touch.size),
            .role = operand.role};
}

/// The site of an access. A masked one can be shorter than its operand, and then has a site of its own.
inline Converter::CodeSpot site_of(Converter& converter, const Touches& touches, const Touch& touch) {
    Operand& operand = touches.operands[touch.operand];
    if (operand.site != 0 && operand.size == touch.size) {
        return {operand.site, operand.code_base};
    }
    const Converter::CodeSpot spot =
        converter.site_at(touches.owner.pid, touches.end_time, operand.pc, access_of(operand, touch));
    if (operand.size == touch.size) {
        operand.site = spot.site;
        operand.code_base = spot.base;
    }
    return spot;
}

} // namespace memsample
