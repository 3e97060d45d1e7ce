#pragma once

// What `memsample try` asks of its agent, and what it hears back.

#include "protocol/file_identity.hpp"

#include <array>
#include <atomic>
#include <cstddef>

namespace memsample::agent {

enum class Change : std::uint8_t { none, huge_pages, align, stagger, pool, allocator };

inline constexpr std::uint64_t largest_pooled_bytes = 4 << 10;
inline constexpr std::uint64_t smallest_staggered_bytes = 4 << 10;

struct BinaryPlace {
    FileIdentity file;
    std::uint64_t address = 0; ///< as it was linked
};

/// One way in which a site asks for memory.
struct CallRule {
    static constexpr std::size_t most_depth = 8;

    std::uint32_t frames_inside =
        0; ///< how many frames of libraries and wrappers may lie between the site and the hook
    std::uint32_t depth = 0;
    std::array<BinaryPlace, most_depth> returns{}; ///< the site's own, and then those of its callers
};

struct VariableRange {
    BinaryPlace start;
    std::uint64_t size = 0;
};

struct ChangePlan {
    static constexpr std::size_t most_rules = 256;
    static constexpr std::size_t most_variables = 64;

    Change change = Change::none;
    bool is_control = false;    ///< The agent finds the same blocks, and leaves them alone.
    bool keeps_tally = false;   ///< That takes time, so such a run is not timed.
    bool is_everywhere = false; ///< The change is for all sites and variables.
    std::uint64_t alignment = 0;
    FileIdentity allocator;
    std::uint32_t rule_count = 0;
    std::uint32_t variable_count = 0;
    std::array<CallRule, most_rules> rules{};
    std::array<VariableRange, most_variables> variables{};
};

/// What a run's agents count.
enum class Tallied : std::uint8_t {
    request,         ///< for a block or a mapping, from the site
    placed_block,    ///< one that the allocator gave, at another address or in other pages
    pooled_block,    ///< one that the agent's pool gave
    advised_mapping, ///< of the program's own, for huge pages
    advised_variable,
    advised_thread_heap,
    process_with_allocator,
    count,
};

using ChangeTally = std::array<std::atomic<std::uint64_t>, static_cast<std::size_t>(Tallied::count)>;

} // namespace memsample::agent
