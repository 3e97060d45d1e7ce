#pragma once

// A block is a path through the program's instructions with one entry and several exits. It runs past forward
// branches, and follows direct jumps and calls.
//
// Translated code keeps the program's registers, flags and stack as they would be natively, except:
// - r11 is the cursor, where the next record goes. The program's r11 is at home, in the thread's context.
// - For a few instructions, another register may be at home too. Marks say where.

#include "protocol/obstacle.hpp"
#include "translate/step.hpp"

namespace memsample::agent {

/// Each has translations of its own.
enum class Variant : std::uint8_t {
    recording,
    counting, ///< the cursor only counts accesses, at close to native speed
};

enum class ExitKind : std::uint8_t {
    onward, ///< to the block at `pc`, which the exit can be linked to
    limit,  ///< the cursor has reached its limit
    stale,  ///< the program has rewritten the block
    system_call,
    obstacle,
};

/// A way out of the cache. Its stub stores its number and enters the dispatcher.
struct Exit {
    std::uint64_t pc = 0;
    std::uint32_t displacement_at = 0; ///< of the jump to its stub, in the cache
    std::uint32_t block = 0;
    std::uint32_t next_linked = 0; ///< another exit that is linked to the same block
    ExitKind kind = ExitKind::onward;
    Obstacle obstacle = Obstacle::none;
    bool is_linked = false;
};

/// How to get the program's state back, from `offset` in a block's translation up to the next mark.
struct Mark {
    enum class Pc : std::uint8_t { in_block, at_target, in_rax };

    std::int32_t pc_offset = 0;
    std::uint16_t offset = 0;
    std::uint16_t at_home = bit_of(r11);
    std::uint16_t advanced = 0;     ///< how far the cursor is past the start of the record
    std::uint16_t record_bytes = 0; ///< of a record of the accesses that are done
    std::uint8_t accesses_done = 0;
    Pc pc : 2 = Pc::in_block;
    bool cursor_at_home : 1 = false;
    /// In a `rep` string: the register that belongs in the record's last 8 bytes.
    Register string_pointer : 5 = no_register;
};

/// What a block is made from.
struct BlockPlan {
    static constexpr std::size_t max_steps = 40;
    static constexpr std::size_t max_bytes = 240; ///< of one stretch of code
    static constexpr std::size_t max_stretches = 4;
    /// Each branch that a block runs past is a guess, which costs a translation if it is wrong.
    static constexpr unsigned max_branches = 4;

    std::uint64_t pc = 0;
    /// The block may follow jumps and calls to the code here. That can be read, and is forgotten when the code at `pc`
    /// is.
    std::uint64_t followable_start = 0;
    std::uint64_t followable_end = 0;
    std::array<std::uint8_t, max_stretches * max_bytes> bytes;
    std::array<Step, max_steps> steps;
    std::array<bool, max_steps> is_traced;
    std::size_t step_count = 0;
    Obstacle obstacle = Obstacle::none; ///< why there is no step
    bool may_change = false;            ///< so its translation checks its bytes on every entry

    std::uint64_t end() const { return step_count > 0 ? steps[step_count - 1].next_pc() : pc; }
};

/// Decodes the first `size` of the plan's bytes into steps, and copies the code that it follows behind them.
/// `is_obstacle` may veto a step.
void plan_block(BlockPlan& plan, std::size_t size, Obstacle (*is_obstacle)(const Step&));

/// Whether the block replaces the flags before anything can read them.
bool flags_are_dead_at_entry(const BlockPlan& plan);

} // namespace memsample::agent
