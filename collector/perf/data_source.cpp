#include "perf/data_source.hpp"

#include <linux/perf_event.h>

namespace memsample {
namespace {

/// The old description: a flag for each level.
Level level_from_flags(std::uint64_t flags) {
    constexpr std::array<std::pair<std::uint64_t, Level>, 9> farthest_first{{
        {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, Level::remote_ram},
        {PERF_MEM_LVL_LOC_RAM, Level::local_ram},
        {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, Level::remote_cache},
        {PERF_MEM_LVL_IO, Level::io},
        {PERF_MEM_LVL_UNC, Level::uncached},
        {PERF_MEM_LVL_L3, Level::l3},
        {PERF_MEM_LVL_L2, Level::l2},
        {PERF_MEM_LVL_LFB, Level::fill_buffer},
        {PERF_MEM_LVL_L1, Level::l1},
    }};
    for (const auto& [mask, level] : farthest_first) {
        if ((flags & mask) != 0) {
            return level;
        }
    }
    return Level::unknown;
}

/// The newer description: a number, and whether it is on another node.
Level level_from_number(std::uint64_t number, bool remote) {
    using enum Level;
    // 5 is the L2's miss buffer, 6 a memory-side cache, and 11 "any cache".
    constexpr std::array<Level, 16> by_number{unknown,  l1,  l2, l3,          l4,          fill_buffer, l4,   unknown,
                                              uncached, cxl, io, other_cache, fill_buffer, local_ram,   pmem, unknown};
    const Level level = by_number.at(number);
    if (remote && level == local_ram) {
        return remote_ram;
    }
    return remote && level >= l1 && level <= other_cache ? remote_cache : level;
}

TlbResult tlb_result(std::uint64_t flags) {
    const bool first = (flags & PERF_MEM_TLB_L1) != 0;
    const bool second = (flags & PERF_MEM_TLB_L2) != 0;
    if ((flags & PERF_MEM_TLB_MISS) != 0) {
        return TlbResult::miss;
    }
    if ((flags & PERF_MEM_TLB_HIT) == 0) {
        return TlbResult::unknown;
    }
    // Intel sets both, and means only that the second level did not miss.
    return first == second ? TlbResult::hit : first ? TlbResult::l1_hit : TlbResult::l2_hit;
}

} // namespace

Outcome outcome_of(std::uint64_t data_source) {
    const auto field = [&](unsigned shift, unsigned width) { return data_source >> shift & ((1U << width) - 1); };
    const std::uint64_t flags = field(PERF_MEM_LVL_SHIFT, 14);
    const Level flagged = level_from_flags(flags);
    const Level numbered = level_from_number(field(PERF_MEM_LVLNUM_SHIFT, 4), field(PERF_MEM_REMOTE_SHIFT, 1) != 0);
    // Before Skylake, one entry says remote RAM in its flags and L3 in its number.
    const bool flags_win = numbered == Level::unknown || flagged == Level::remote_ram || flagged == Level::local_ram;
    const Level level = flags_win ? flagged : numbered;
    return {level, level != Level::unknown && (flags & PERF_MEM_LVL_MISS) != 0,
            tlb_result(field(PERF_MEM_TLB_SHIFT, 7)), (field(PERF_MEM_SNOOP_SHIFT, 5) & PERF_MEM_SNOOP_HITM) != 0,
            (field(PERF_MEM_LOCK_SHIFT, 2) & PERF_MEM_LOCK_LOCKED) != 0};
}

AccessKind access_kind_of(std::uint64_t data_source) {
    if ((data_source & PERF_MEM_OP_STORE) != 0) {
        return AccessKind::store;
    }
    return (data_source & (PERF_MEM_OP_LOAD | PERF_MEM_OP_PFETCH)) != 0 ? AccessKind::load : AccessKind::unknown;
}

} // namespace memsample
