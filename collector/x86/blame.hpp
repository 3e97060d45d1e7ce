#pragma once

// A timer interrupt waits for the stalled instruction to retire, and so reports the one after it.
// This works back to the one that stalled, and to the address that it waited for.

#include "x86/address_recipe.hpp"
#include "x86/function_code.hpp"

namespace memsample::x86 {

struct Blame {
    std::uint64_t offset = 0; ///< of the instruction that is charged
    AccessKind kind = AccessKind::unknown;
    std::uint16_t size = 0;
    std::uint64_t address = 0; ///< 0 unless it is sound
    std::uint64_t anchor = 0;
    bool inferred = false;           ///< the address is of a neighbouring iteration, or may be
    bool is_thread_relative = false; ///< the address or the anchor counts from the thread pointer
};

/// All that can be worked out about one interrupted instruction before seeing any registers.
class BlamePlan {
public:
    BlamePlan(const FunctionCode& code, std::uint64_t interrupted);

    /// Where it can't tell which instruction ran last, it charges the interrupted one, with no address.
    Blame apply(const Registers& registers, std::uint64_t code_base) const;

private:
    /// An instruction that may have run last.
    struct Suspect {
        Blame blame;
        AddressRecipe recipe;
        std::uint8_t condition = no_condition; ///< which the flags meet, if it did
        bool closes_loop = false; ///< its address lies in the data of this loop, however the loop was entered
    };

    void add_suspect(const FunctionCode& code, std::size_t index, std::uint8_t condition, bool is_jump);

    std::uint64_t interrupted_;
    std::vector<Suspect> string_sides_; ///< of a repeated string instruction at the interrupt
    std::vector<Suspect> suspects_;
};

} // namespace memsample::x86
