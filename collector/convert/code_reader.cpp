#include "convert/code_reader.hpp"

#include "os/clock.hpp"
#include "support/page_size.hpp"
#include "support/units.hpp"
#include "x86/loop_study.hpp"
#include "x86/loop_usage.hpp"
#include "x86/pointer_trail.hpp"
#include "x86/result_trail.hpp"

#include <cstring>

namespace memsample {
namespace {

/// How far around an instruction is decoded where its function's extent is not known.
constexpr std::size_t window_bytes = 192;

x86::BlamePlan plan_in_window(ByteSpan bytes, std::uint64_t start, std::uint64_t offset, bool is_64_bit) {
    return {x86::FunctionCode::around(bytes, start, offset, is_64_bit), offset};
}

} // namespace

CodeReader::CodeReader(Surroundings& surroundings)
    : surroundings_(surroundings), callees_(surroundings), late_reader_([] { return now(); }) {}

std::optional<std::uint64_t> CodeReader::read_word(std::uint32_t pid, std::uint64_t address, std::uint16_t size) {
    std::uint64_t word = 0;
    const Bytes bytes = surroundings_.read_memory(pid, address, std::min<std::size_t>(size, sizeof word));
    if (bytes.empty() || bytes.size() != size) {
        return std::nullopt;
    }
    std::memcpy(&word, bytes.data(), size);
    return word;
}

Bytes CodeReader::read(CodeFile& code, std::uint64_t offset, std::size_t size) {
    if (code.anonymous_pid() != 0) {
        return surroundings_.read_memory(code.anonymous_pid(), offset, size);
    }
    return code.elf() != nullptr && code.elf()->is_x86() ? code.elf()->file()->read_at(offset, size) : Bytes();
}

const x86::FunctionCode* CodeReader::function_at(CodeFile& code, std::uint64_t offset) {
    constexpr std::size_t max_function_bytes = 256 * kib;
    constexpr std::size_t max_held_instructions = 140'000;
    const auto function = code.layout()->function_at(offset);
    const bool is_64_bit = code.elf()->is_64_bit();
    if (!function || function->size > max_function_bytes) {
        return nullptr;
    }
    const std::pair key(code.files()->module.id, function->address);
    const auto [place, is_new] = function_places_.try_emplace(key);
    if (!is_new) {
        functions_.splice(functions_.begin(), functions_, place->second);
        return &place->second->second;
    }
    for (; held_instructions_ > max_held_instructions; functions_.pop_back()) {
        held_instructions_ -= functions_.back().second.instructions().size() + 1;
        function_places_.erase(functions_.back().first);
    }
    functions_.emplace_front(
        key, x86::FunctionCode(read(code, function->address, function->size), function->address, is_64_bit));
    place->second = functions_.begin();
    held_instructions_ += place->second->second.instructions().size() + 1;
    return &place->second->second;
}

std::shared_ptr<const x86::Recipe> CodeReader::argument_recipe(CodeFile& code, const x86::ArgumentQuery& query,
                                                               const x86::FindCallee& find_callee) {
    const std::uint64_t variant = 2U * query.number + (query.callee_wrote_elsewhere ? 1 : 0);
    return arguments_.get({code.files()->module.id, query.return_offset, query.callee, variant}, [&] {
        const x86::FunctionCode* const caller = function_at(code, query.return_offset);
        return caller != nullptr
                   ? std::make_shared<const x86::Recipe>(x86::recipe_of_argument(*caller, query, find_callee))
                   : nullptr;
    });
}

x86::BlamePlan CodeReader::plan_in_binary(CodeFile& code, std::uint64_t offset, const x86::FindCallee& find_callee) {
    if (const x86::FunctionCode* const function = function_at(code, offset)) {
        return {*function, offset, find_callee};
    }
    const std::uint64_t start = offset - std::min<std::uint64_t>(offset, window_bytes);
    return plan_in_window(read(code, start, 2 * window_bytes), start, offset, code.elf()->is_64_bit());
}

CodeReader::Context CodeReader::context_of(CodeFile& code, std::uint64_t offset, std::uint64_t code_base,
                                           const x86::Registers* registers, bool studies_loop) {
    const x86::FunctionCode* const function =
        code.elf() != nullptr && code.elf()->is_64_bit() ? function_at(code, offset) : nullptr;
    const auto index = function != nullptr ? function->index_at(offset) : std::nullopt;
    if (function == nullptr) {
        return {studies_loop ? usage_in_window(code, offset, registers) : Usage{}};
    }
    if (!index || function->instructions()[*index].access == AccessKind::unknown) {
        return {};
    }
    return {studies_loop ? x86::find_usage(*function, *index, registers) : x86::find_update(*function, *index),
            with_frame_clues(code, x86::trace_pointer(*function, *index, code_base))};
}

std::optional<LoopShape> CodeReader::loop_shape_at(CodeFile& code, std::uint64_t offset, std::uint32_t pid,
                                                   const x86::Registers* registers) {
    constexpr std::size_t most_reads = 128;
    if ((registers != nullptr && !registers->is_64_bit) || (code.elf() != nullptr && !code.elf()->is_64_bit())) {
        return std::nullopt;
    }
    // Every run must see the same memory.
    std::map<std::uint64_t, std::optional<std::uint64_t>> words;
    const x86::ReadWord read_once = [&](std::uint64_t address) {
        const auto [word, is_new] = words.try_emplace(address);
        return is_new && words.size() <= most_reads ? word->second = read_word(pid, address, sizeof address)
                                                    : word->second;
    };
    const x86::PaperStart start{registers, registers != nullptr ? read_once : nullptr};
    if (const x86::FunctionCode* const function = code.elf() != nullptr ? function_at(code, offset) : nullptr) {
        return x86::find_loop_shape(x86::finder_of(*function), offset, start);
    }
    x86::CodeWindow window = window_around(code, offset);
    return x86::find_loop_shape(window.finder(), offset, start);
}

std::vector<TypeClue> CodeReader::result_clues(CodeFile& code, std::uint64_t offset, std::uint64_t code_base) {
    const x86::FunctionCode* const function = code.elf() != nullptr ? function_at(code, offset) : nullptr;
    const auto index = function != nullptr ? function->index_at(offset) : std::nullopt;
    return index ? with_frame_clues(code, x86::trace_result(*function, *index, code_base)) : std::vector<TypeClue>();
}

CallClues CodeReader::call_clues(CodeFile& code, std::uint64_t offset, bool calls_allocator, std::uint64_t code_base) {
    const x86::FunctionCode* const function = code.elf()->is_64_bit() ? function_at(code, offset - 1) : nullptr;
    const auto all = function != nullptr ? function->instructions() : std::span<const x86::Instruction>();
    const auto call = std::ranges::lower_bound(all, offset, {}, &x86::Instruction::end);
    if (call == all.end() || call->end() != offset) {
        return {};
    }
    const Bytes bytes = read(code, all.front().offset, all.back().end() - all.front().offset);
    CallClues clues =
        x86::trace_call(*function, bytes, static_cast<std::size_t>(call - all.begin()), calls_allocator, code_base);
    for (const CallClues::Result& result : std::exchange(clues.results, {})) {
        for (TypeClue& clue : with_frame_clues(code, {result.clue})) {
            clues.results.push_back({std::move(clue), result.header});
        }
    }
    clues.first_argument = with_frame_clues(code, clues.first_argument);
    clues.next_receiver = with_frame_clues(code, clues.next_receiver);
    return clues;
}

std::optional<std::vector<std::uint64_t>> CodeReader::tail_calls(CodeFile& code, std::uint64_t entry,
                                                                 std::uint64_t target) {
    const x86::FunctionCode* const function = function_at(code, entry);
    return function != nullptr ? x86::tail_calls(*function, entry, target) : std::nullopt;
}

/// GCC places locals by the frame's address, and not by a register.
std::vector<TypeClue> CodeReader::with_frame_clues(CodeFile& code, const std::vector<TypeClue>& clues) {
    std::vector<TypeClue> all;
    for (const TypeClue& clue : clues) {
        all.push_back(clue);
        if (clue.root != x86::rsp && clue.root != x86::rbp) {
            continue;
        }
        if (const std::optional<UnwindRule>& rule = unwind_rule_at(code, clue.last);
            rule && rule->frame.kind == UnwindRule::Place::Kind::value && rule->frame.base == clue.root) {
            all.push_back(clue);
            all.back().root = TypeClue::frame_address;
            all.back().offsets.front() -= rule->frame.offset;
        }
    }
    return all;
}

x86::Blame CodeReader::blame(CodeFile& code, std::uint64_t offset, const x86::Registers& registers,
                             std::uint64_t code_base, const SampleRecord& record, std::uint64_t time) {
    const Id module = code.files()->module.id;
    x86::Snapshot snapshot{registers, code_base, record.stack};
    if (code.elf() != nullptr) {
        const x86::FindCallee find_callee = callees_.in(code, record.pid, code_base);
        snapshot.find_argument = [&](const x86::ArgumentQuery& query) {
            return argument_recipe(code, query, find_callee);
        };
        const auto ask_late = [&](const x86::LateQuestion& question) {
            return late_reader_.answer(
                question, record.tid, code_base + offset, time,
                [&](std::uint64_t address, std::uint16_t size) { return read_word(record.pid, address, size); });
        };
        return plans_.get({module, offset}, [&] { return plan_in_binary(code, offset, find_callee); })
            .apply(snapshot, ask_late);
    }
    // Generated code can be rewritten, so its plan goes by its bytes. The page before it may be unmapped.
    std::uint64_t start = offset - std::min<std::uint64_t>(offset, window_bytes);
    Bytes bytes = read(code, start, 2 * window_bytes);
    if (bytes.empty()) {
        start = std::max(start, page_start(offset));
        bytes = read(code, start, 2 * window_bytes);
    }
    const std::uint64_t version = std::hash<std::string_view>()(as_text(bytes)) << 32;
    x86::Blame blame =
        plans_
            .get({version | module, offset}, [&] { return plan_in_window(bytes, start, offset, registers.is_64_bit); })
            .apply(snapshot, {});
    // Jumps from outside the window are not seen.
    blame.inferred = blame.address != 0;
    return blame;
}

CodeReader::Access CodeReader::access_at(CodeFile& code, std::uint64_t offset) {
    constexpr std::size_t longest_instruction = 15;
    return accesses_.get({code.files()->module.id, offset}, [&] {
        const bool is_64_bit = code.elf() == nullptr || code.elf()->is_64_bit();
        const auto instruction = x86::decode(read(code, offset, longest_instruction), offset, is_64_bit);
        return instruction ? Access{instruction->access, instruction->access_size, instruction->copies_string}
                           : Access{};
    });
}

const std::optional<UnwindRule>& CodeReader::unwind_rule_at(CodeFile& code, std::uint64_t offset) {
    return unwind_rules_.get({code.files()->module.id, offset}, [&] {
        return code.layout() != nullptr ? code.layout()->unwind_rule_at(offset) : std::nullopt;
    });
}

} // namespace memsample
