#include "convert/charger.hpp"

#include "profile/code_map.hpp"

namespace memsample {
namespace {

/// The address of the standard library's function that `address` lies in; 0 if it lies in none.
std::uint64_t standard_function_at(LiveProcess& process, std::uint64_t address) {
    const Mapping* const mapping = process.space.find(address);
    if (mapping == nullptr || !mapping->code) {
        return 0;
    }
    const std::optional<std::uint64_t> start = mapping->code->standard_function_at(address - mapping->code_base());
    return start ? mapping->code_base() + *start : 0;
}

} // namespace

std::vector<NativeFrame> Charger::frames_of(LiveProcess& process, const SampleRecord* sample,
                                            const std::function<bool(std::uint64_t)>& is_last) {
    if (sample == nullptr) {
        return {};
    }
    const auto find_rule = [&](std::uint64_t address) -> const UnwindRule* {
        const Mapping* const mapping = process.space.find(address);
        if (mapping == nullptr || !mapping->code || is_last(address)) {
            return nullptr;
        }
        catalogue_.module_id(*mapping->code);
        const std::optional<UnwindRule>& rule = code_.unwind_rule_at(*mapping->code, address - mapping->code_base());
        return rule ? &*rule : nullptr;
    };
    return unwind_by_rules(*sample, x86::registers_of(*sample), find_rule);
}

std::optional<Id> Charger::chain_to_user(LiveProcess& process, std::span<const NativeFrame> frames) {
    if (frames.empty() || standard_function_at(process, frames.back().address) != 0) {
        return std::nullopt;
    }
    // The C library calls a thread's first function, and the comparison of a qsort.
    const Mapping* const outermost = process.space.find(frames.back().address);
    if (outermost == nullptr || !outermost->code || is_runtime_library(outermost->code->files()->module.path)) {
        return 0;
    }
    // Those in between stay, as the user's lambda may be inlined in one. Of a recursion only the innermost call does.
    std::vector<std::uint64_t> callers;
    for (const NativeFrame& frame : frames.subspan(1)) {
        if (std::ranges::find(callers, frame.address) == callers.end()) {
            callers.push_back(frame.address);
        }
    }
    Id call = 0;
    for (auto address = callers.rbegin(); address != callers.rend(); ++address) {
        const Mapping& mapping = *process.space.find(*address);
        call = catalogue_.call_id(call,
                                  catalogue_.site_id(mapping.code.get(), {.offset = *address - mapping.code_base()}));
    }
    return call;
}

Id Charger::charge_library(LiveProcess& process, const Moment& moment, const SampleRecord* sample) {
    const std::uint64_t function = standard_function_at(process, moment.address);
    if (function == 0) {
        return 0;
    }
    const std::vector<NativeFrame> frames =
        frames_of(process, sample, [&](std::uint64_t address) { return standard_function_at(process, address) == 0; });
    RecentCallers& recent = recent_callers_.get({std::uint64_t{process.record.id} << 32 | moment.tid, function},
                                                [] { return RecentCallers(); });
    if (const std::optional<Id> call = chain_to_user(process, frames)) {
        const bool is_same = frames.back().address == recent.user_address;
        recent = {*call, frames.back().address, is_same ? recent.times_in_a_row + 1 : 1,
                  recent.changes + (is_same ? 0 : 1)};
        return *call;
    }
    // Bursts and hardware samples have no stack, so they follow the timer's where those have long had one caller. A
    // function whose caller has often changed must show a longer run.
    constexpr std::uint32_t shortest_run = 4;
    return recent.times_in_a_row >= shortest_run * std::min(recent.changes, 16U) ? recent.call : 0;
}

Charger::Charge Charger::charge(LiveProcess& process, const Moment& moment, const SampleRecord* sample) {
    if (python_.finds_python(process, process.space.find(moment.address))) {
        const std::vector<NativeFrame> frames = frames_of(process, sample, [](std::uint64_t) { return false; });
        python::Stack stack = python_.stack_at(process, moment.tid, moment.time, frames);
        if (!stack.empty()) {
            return {python_.chain_of(std::span(stack).first(1)), std::move(stack)};
        }
    }
    return {charge_library(process, moment, sample)};
}

} // namespace memsample
