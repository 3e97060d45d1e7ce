// The converter's call chains, of samples and of allocations.

#include "convert/converter.hpp"
#include "convert/own_memory.hpp"
#include "convert/sketched_chain.hpp"
#include "convert/unwind.hpp"
#include "profile/code_map.hpp"

namespace memsample {

Id Converter::allocation_chain(LiveProcess& process, std::span<const std::uint64_t> return_addresses) {
    Id call = 0;
    std::tuple<CodePoint, Id, std::uint64_t> innermost;
    const auto finished = finish_sketched_chain(return_addresses, process.space, catalogue_, code_);
    for (auto address = finished.rbegin(); address != finished.rend(); ++address) {
        const CodePoint point = locate_code(process, *address - 1);
        const bool with_lines = !point.code || !is_runtime_library(point.code->files()->module.path);
        const Id site = catalogue_.site_id(point.code.get(), {.offset = *address - 1 - point.base}, with_lines);
        call = catalogue_.call_id(call, site);
        innermost = with_lines && point.code ? std::tuple(point, site, *address - point.base) : innermost;
    }
    if (const auto& [point, site, offset] = innermost; site != 0 && typed_allocators_.insert(site).second) {
        names_.add(NameWorker::TypeRequest{point.code->files(), site, offset - 1,
                                           code_.result_clues(*point.code, offset, point.base)});
    }
    return call;
}

Id Converter::python_allocation_chain(LiveProcess& process, std::span<const std::uint64_t> return_addresses,
                                      const python::Stack& stack) {
    const std::span<const python::Place> frames(stack);
    for (const std::uint64_t address : return_addresses) {
        const CodePoint point = locate_code(process, address - 1);
        if (point.code && !is_runtime_library(point.code->files()->module.path)) {
            const Site site{.offset = address - 1 - point.base,
                            .called_from = python_namer().chain_of(frames.first(1))};
            const Id callers = python_namer().chain_of(frames.subspan(1));
            return catalogue_.call_id(callers, catalogue_.site_id(point.code.get(), site, false));
        }
    }
    return python_namer().chain_of(frames);
}

Id Converter::called_from(std::uint32_t pid, const Charger::Moment& moment) {
    return charger_.charge(processes_.process(pid, moment.time), moment, nullptr).called_from;
}

Id Converter::call_chain(LiveProcess& process, const SampleRecord& record, const EventRole& role,
                         const x86::Registers& registers, const python::Stack& python_stack) {
    std::optional<UnwindRule> read_rule;
    const auto find_rule = [&](std::uint64_t address) -> const UnwindRule* {
        const CodePoint point = locate_code(process, address);
        if (!point.code) {
            return nullptr;
        }
        const std::optional<UnwindRule>& rule = code_.unwind_rule_at(*point.code, address - point.base);
        if (!rule && address == registers.ip) {
            read_rule = code_.unwind_rule_from_code(*point.code, address - point.base);
            return read_rule ? &*read_rule : nullptr;
        }
        return rule ? &*rule : nullptr;
    };
    std::vector<std::uint64_t> callers = role.has_short_stack ? unwind_by_frame_pointers(record, registers, find_rule)
                                                              : unwind(record, registers, find_rule);
    // From the first address that isn't code, the chain is whatever lay on the stack.
    callers.erase(
        std::ranges::find_if(callers, [&](std::uint64_t address) { return !locate_code(process, address).code; }),
        callers.end());
    std::erase_if(callers, [&](std::uint64_t address) { return is_own_address(process, address); });
    if (!python_stack.empty()) {
        // Python's frames take the place of the interpreter's.
        const auto is_in_loop = [&](std::uint64_t address) { return PythonNamer::is_in_loop(process, address); };
        callers.erase(is_in_loop(record.ip) ? callers.begin() : std::ranges::find_if(callers, is_in_loop),
                      callers.end());
    }
    Id call = python_namer().chain_of(python_stack);
    for (auto address = callers.rbegin(); address != callers.rend(); ++address) {
        const CodePoint point = locate_code(process, *address);
        call = catalogue_.call_id(call, catalogue_.site_id(point.code.get(), {.offset = *address - point.base}));
    }
    return call;
}

} // namespace memsample
