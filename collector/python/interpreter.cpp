#include "python/interpreter.hpp"

#include "elf/symbol_search.hpp"
#include "x86/instruction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace memsample::python {
namespace {

std::optional<std::uint64_t> read_word(const ReadMemory& read, std::uint64_t address) {
    const Bytes bytes = read(address, sizeof(std::uint64_t));
    return bytes.size() == sizeof(std::uint64_t) ? std::optional(ByteReader(bytes).u64("word")) : std::nullopt;
}

/// Where the runtime keeps its list of interpreters, and an interpreter its list of threads.
std::pair<std::uint64_t, std::uint64_t> list_fields(unsigned minor, std::uint64_t runtime, const ReadMemory& read) {
    switch (minor) {
    case 10:
        return {32, 8};
    case 11:
        return {40, 16};
    case 12:
        return {40, 72};
    default:
        // From 3.13 on, these move between releases, and the runtime starts with a table of them.
        return {read_word(read, runtime + 40).value_or(0), read_word(read, runtime + 72).value_or(0)};
    }
}

} // namespace

std::optional<Exports> Exports::of(const ElfFile& elf) {
    const auto exported = [&](std::string_view name) { return find_export(elf, name).value_or(Symbol{}); };
    const std::uint64_t code_type = exported("PyCode_Type").address;
    if (code_type == 0 || !elf.is_x86() || !elf.is_64_bit()) {
        return std::nullopt;
    }
    const Symbol loop = exported("_PyEval_EvalFrameDefault");
    return Exports{code_type,
                   exported("_PyRuntime").address,
                   exported("Py_Version").address,
                   exported("PyModule_AddObjectRef").address != 0,
                   {loop.address, loop.size}};
}

FunctionExtent find_cold_part(const ElfFile& elf, CodeLayout& layout, FunctionExtent function) {
    constexpr std::uint64_t most_bytes = 1 << 20;
    const Segment* const segment = elf.code_segment();
    if (segment == nullptr || !elf.file() || function.address - segment->address >= segment->file_size) {
        return {};
    }
    const std::uint64_t shift = segment->address - segment->offset;
    const std::uint64_t start = function.address - shift;
    const Bytes code = elf.file()->read_at(start, std::min(function.size, most_bytes));
    // A conditional branch may also be a tail call, so the place that most of them lead to counts.
    std::map<std::uint64_t, int> branches_into;
    FunctionExtent best;
    for (std::uint64_t offset = start; offset - start < code.size();) {
        const auto instruction = x86::decode(ByteSpan(code).subspan(offset - start), offset, true);
        offset = instruction ? instruction->end() : offset + 1;
        if (!instruction || instruction->flow != x86::Flow::branch || instruction->target - start < function.size) {
            continue;
        }
        const std::optional<FunctionExtent> part = layout.function_at(instruction->target);
        if (part && ++branches_into[part->address + shift] > branches_into[best.address]) {
            best = {part->address + shift, part->size};
        }
    }
    return best;
}

std::optional<Interpreter> Interpreter::find(const Exports& exports, std::uint64_t bias, const ReadMemory& read) {
    if (!exports.is_from_3_10_on || exports.runtime == 0) {
        return Interpreter{.version = "before 3.10"};
    }
    const auto version = exports.version != 0 ? read_word(read, bias + exports.version) : agent::python::version_3_10;
    const auto code_size = read_word(read, bias + exports.code_type + agent::python::instance_size_field);
    if (!version || !code_size) {
        return std::nullopt;
    }
    Interpreter found{agent::python::layout_of(*version, *code_size),
                      fmt::format("{}.{}", *version >> 24 & 0xff, *version >> 16 & 0xff),
                      bias + exports.code_type,
                      {bias + exports.loop.address, exports.loop.size},
                      {bias + exports.cold_loop.address, exports.cold_loop.size}};
    if (found.layout != nullptr) {
        const auto [interpreters, threads] = list_fields(found.layout->minor, bias + exports.runtime, read);
        // The main interpreter follows the head of the list.
        found.main_interpreter = bias + exports.runtime + interpreters + sizeof(std::uint64_t);
        found.threads_field = threads;
    }
    return found;
}

} // namespace memsample::python
