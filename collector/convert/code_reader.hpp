#pragma once

#include "convert/bounded_map.hpp"
#include "convert/callee_finder.hpp"
#include "convert/code_file.hpp"
#include "convert/late_reader.hpp"
#include "model/type_records.hpp"
#include "names/type_clue.hpp"
#include "x86/blame.hpp"
#include "x86/code_paths.hpp"

#include <list>

namespace memsample {

/// Answers questions about the machine code at a sample, and remembers the work. The CodeFile
/// must already have its module id.
class CodeReader {
public:
    explicit CodeReader(Surroundings& surroundings);

    /// For a timer sample that was interrupted at `offset`.
    x86::Blame blame(CodeFile& code, std::uint64_t offset, const x86::Registers& registers, std::uint64_t code_base,
                     const SampleRecord& record, std::uint64_t time);

    struct Access {
        AccessKind kind = AccessKind::unknown;
        std::uint16_t size = 0;
        bool copies_string = false;
    };
    /// How the instruction at `offset` touches memory.
    Access access_at(CodeFile& code, std::uint64_t offset);

    struct Context {
        Usage usage;
        std::vector<TypeClue> clues;
    };
    /// What the code around an access in a binary shows of it. See x86::find_usage for `registers`.
    Context context_of(CodeFile& code, std::uint64_t offset, std::uint64_t code_base, const x86::Registers* registers,
                       bool studies_loop = true);

    /// See x86::find_loop_shape. The bounds and pointers that the loop loads are read from the process.
    std::optional<LoopShape> loop_shape_at(CodeFile& code, std::uint64_t offset, std::uint32_t pid,
                                           const x86::Registers* registers);
    /// To the type of what a call returns to `offset`.
    std::vector<TypeClue> result_clues(CodeFile& code, std::uint64_t offset, std::uint64_t code_base);

    /// For the call that returns to `offset`; see x86::trace_call.
    CallClues call_clues(CodeFile& code, std::uint64_t offset, bool calls_allocator, std::uint64_t code_base);
    /// See x86::tail_calls.
    std::optional<std::vector<std::uint64_t>> tail_calls(CodeFile& code, std::uint64_t entry, std::uint64_t target);

    /// The result lasts until the next call.
    const std::optional<UnwindRule>& unwind_rule_at(CodeFile& code, std::uint64_t offset);
    /// For an interrupted instruction that has no such rule.
    std::optional<UnwindRule> unwind_rule_from_code(CodeFile& code, std::uint64_t offset);

private:
    /// These two are for code whose function is not known.
    x86::CodeWindow window_around(CodeFile& code, std::uint64_t offset);
    Usage usage_in_window(CodeFile& code, std::uint64_t offset, const x86::Registers* registers);
    /// Null if its bounds are not known, or it is huge. The result lasts until the next call.
    const x86::FunctionCode* function_at(CodeFile& code, std::uint64_t offset);
    std::vector<TypeClue> with_frame_clues(CodeFile& code, const std::vector<TypeClue>& clues);
    x86::BlamePlan plan_in_binary(CodeFile& code, std::uint64_t offset, const x86::FindCallee& find_callee);
    std::shared_ptr<const x86::Recipe> argument_recipe(CodeFile& code, const x86::ArgumentQuery& query,
                                                       const x86::FindCallee& find_callee);
    std::optional<std::uint64_t> read_word(std::uint32_t pid, std::uint64_t address, std::uint16_t size);
    Bytes read(CodeFile& code, std::uint64_t offset, std::size_t size);

    Surroundings& surroundings_;
    BoundedMap<2, x86::BlamePlan> plans_{40'000};
    CalleeFinder callees_;
    BoundedMap<4, std::shared_ptr<const x86::Recipe>> arguments_{4000};
    LateReader late_reader_;
    BoundedMap<2, Access> accesses_{100'000};
    BoundedMap<2, std::optional<UnwindRule>> unwind_rules_{30'000};
    BoundedMap<2, std::optional<UnwindRule>> rules_from_code_{10'000};
    using FunctionKey = std::pair<Id, std::uint64_t>;
    std::list<std::pair<FunctionKey, x86::FunctionCode>> functions_; ///< the most recently used first
    std::map<FunctionKey, decltype(functions_)::iterator> function_places_;
    std::size_t held_instructions_ = 0;
};

} // namespace memsample
