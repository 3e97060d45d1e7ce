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
    bool inferred = false;           ///< the address may be of a neighbouring iteration, or rests on a late read
    bool is_thread_relative = false; ///< the address or the anchor counts from the thread pointer
};

/// A load whose address needs memory that the sample lacks.
struct LateQuestion {
    std::function<std::optional<std::uint64_t>(const ReadLate&)> address;
    std::uint64_t loaded = 0; ///< what it found there
    std::uint16_t size = 0;
    bool is_in_reading_loop = false; ///< see AddressRecipe
};

/// At most one of them is not 0.
struct LateAnswer {
    std::uint64_t address = 0;
    std::uint64_t anchor = 0;
};

using AskLate = std::function<LateAnswer(const LateQuestion&)>;

/// All that can be worked out about one interrupted instruction before seeing any registers.
class BlamePlan {
public:
    /// See run_up_to for `find_callee`.
    BlamePlan(const FunctionCode& code, std::uint64_t interrupted, const FindCallee& find_callee = {});

    /// Where it can't tell which instruction ran last, it charges the interrupted one, with no address.
    Blame apply(const Registers& registers, std::uint64_t code_base) const {
        return apply(Snapshot{registers, code_base}, {});
    }
    Blame apply(const Snapshot& snapshot, const AskLate& ask_late) const;

private:
    /// An instruction that may have run last.
    struct Suspect {
        Blame blame;
        AddressRecipe recipe;
        Recipe next_node;                       ///< if it follows links
        std::uint8_t loaded_into = no_register; ///< which holds what a plain load found
        std::uint8_t condition = no_condition;  ///< which the flags meet, if it did
        bool closes_loop = false; ///< its address lies in the data of this loop, however the loop was entered
    };

    /// One side of a repeated string instruction.
    struct StringSide {
        Blame blame;
        Recipe address;
    };

    void add_suspect(const FunctionCode& code, std::size_t index, std::uint8_t condition, bool is_jump,
                     const FindCallee& find_callee);
    static Blame locate(const Suspect& culprit, const Snapshot& snapshot, const AskLate& ask_late);

    std::uint64_t interrupted_;
    std::vector<StringSide> string_sides_; ///< if one is at the interrupt
    std::vector<Suspect> suspects_;
};

} // namespace memsample::x86
