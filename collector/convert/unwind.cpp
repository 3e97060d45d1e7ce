#include "convert/unwind.hpp"

#include <linux/perf_event.h>

namespace memsample {
namespace {

using Place = UnwindRule::Place;
using FrameValues = std::array<std::optional<std::uint64_t>, UnwindRule::register_count + 1>;

/// The user-space callers in the kernel's chain.
std::vector<std::uint64_t> frame_pointer_callers(const SampleRecord& sample) {
    std::vector<std::uint64_t> callers;
    bool in_user_space = !sample.in_kernel;
    // The first address is the sampled instruction's, unless the sample is in the kernel.
    bool skip = !sample.in_kernel;
    for (ByteReader reader(sample.call_chain); !reader.empty();) {
        const std::uint64_t address = reader.u64("caller");
        if (address >= PERF_CONTEXT_MAX) {
            in_user_space = address == PERF_CONTEXT_USER;
        } else if (in_user_space && !std::exchange(skip, false) && address != 0) {
            callers.push_back(address - 1);
        }
    }
    return callers;
}

UnwindRule frame_pointer_rule() {
    UnwindRule rule{.frame = {Place::Kind::value, UnwindRule::frame_pointer, 16}};
    rule.registers[UnwindRule::frame_pointer] = {Place::Kind::memory, UnwindRule::frame_address, -16};
    rule.registers[UnwindRule::return_address] = {Place::Kind::memory, UnwindRule::frame_address, -8};
    return rule;
}

class StackCopy {
public:
    StackCopy(ByteSpan bytes, std::uint64_t start) : bytes_(bytes), start_(start) {}

    std::optional<std::uint64_t> evaluate(const Place& place, const FrameValues& frame) const {
        const std::optional<std::uint64_t>& base = frame.at(place.base);
        if (place.kind == Place::Kind::undefined || !base) {
            return std::nullopt;
        }
        const std::uint64_t value = *base + static_cast<std::uint64_t>(place.offset);
        if (place.kind == Place::Kind::value) {
            return value;
        }
        const std::uint64_t offset = value - start_;
        return offset < bytes_.size() && bytes_.size() - offset >= 8
                   ? std::optional(ByteReader(bytes_.subspan(offset)).u64("stack word"))
                   : std::nullopt;
    }

    FrameValues caller_of(FrameValues frame, const UnwindRule& rule) const {
        frame[UnwindRule::frame_address] = evaluate(rule.frame, frame);
        FrameValues caller = frame;
        caller[UnwindRule::stack_pointer] = frame[UnwindRule::frame_address];
        for (std::size_t number = 0; number < rule.registers.size(); ++number) {
            const Place& place = rule.registers.at(number);
            // In an epilogue, rules still point at slots that have been popped into their registers.
            const bool popped =
                place.kind == Place::Kind::memory && place.base == UnwindRule::frame_address &&
                evaluate({Place::Kind::value, place.base, place.offset}, frame).value_or(start_) < start_;
            if (place.kind != Place::Kind::unchanged && !popped) {
                caller.at(number) = evaluate(place, frame);
            }
        }
        return caller;
    }

private:
    ByteSpan bytes_;
    std::uint64_t start_;
};

bool has_stack_copy(const SampleRecord& sample, const x86::Registers& registers) {
    return !sample.stack.empty() && registers.is_64_bit && (registers.known & x86::set_of(x86::rsp)) != 0;
}

} // namespace

std::vector<std::uint64_t> unwind_by_frame_pointers(const SampleRecord& sample, const x86::Registers& registers,
                                                    const FindUnwindRule& find_rule) {
    std::vector<std::uint64_t> callers = frame_pointer_callers(sample);
    const bool can_look = !sample.call_chain.empty() && has_stack_copy(sample, registers);
    if (const UnwindRule* const rule = can_look ? find_rule(registers.ip) : nullptr) {
        FrameValues frame;
        std::ranges::copy(registers.values, frame.begin());
        const FrameValues caller = StackCopy(sample.stack, registers.values[x86::rsp]).caller_of(frame, *rule);
        const auto& caller_stack = caller[UnwindRule::stack_pointer];
        const std::uint64_t return_address = caller[UnwindRule::return_address].value_or(0);
        if (return_address != 0 && caller_stack && *caller_stack <= registers.values[x86::rbp]) {
            callers.insert(callers.begin(), return_address - 1);
        }
    }
    callers.resize(std::min(callers.size(), max_call_depth));
    return callers;
}

std::vector<std::uint64_t> unwind(const SampleRecord& sample, const x86::Registers& registers,
                                  const FindUnwindRule& find_rule) {
    std::vector<std::uint64_t> by_frame_pointer = frame_pointer_callers(sample);
    by_frame_pointer.resize(std::min(by_frame_pointer.size(), max_call_depth));
    if (!has_stack_copy(sample, registers)) {
        return by_frame_pointer;
    }
    static const UnwindRule fallback = frame_pointer_rule();
    const StackCopy stack(sample.stack, registers.values[x86::rsp]);
    FrameValues frame;
    std::ranges::copy(registers.values, frame.begin());
    std::vector<std::uint64_t> callers;
    for (std::uint64_t address = registers.ip; callers.size() < max_call_depth;) {
        const UnwindRule* const found = find_rule(address);
        const UnwindRule& rule = found != nullptr ? *found : fallback;
        if (rule.registers[UnwindRule::return_address].kind == Place::Kind::undefined) {
            return callers;
        }
        const FrameValues caller = stack.caller_of(frame, rule);
        if (caller[UnwindRule::return_address].value_or(0) == 0 ||
            (!rule.is_signal_frame && caller[UnwindRule::stack_pointer] <= frame[UnwindRule::stack_pointer])) {
            break;
        }
        // A return address lies after its call; an interrupted instruction has yet to run.
        address = *caller[UnwindRule::return_address] - (rule.is_signal_frame ? 0 : 1);
        callers.push_back(address);
        frame = caller;
    }
    // Both chains have passed the last caller equally often, if frame pointers are to be trusted this far.
    auto rest = by_frame_pointer.begin();
    for (auto times = callers.empty() ? 0 : std::ranges::count(callers, callers.back());
         times > 0 && rest != by_frame_pointer.end(); --times) {
        rest = std::find(rest, by_frame_pointer.end(), callers.back());
        rest += rest != by_frame_pointer.end() ? 1 : 0;
    }
    if (!callers.empty()) {
        callers.insert(callers.end(), rest, by_frame_pointer.end());
    }
    callers.resize(std::min(callers.size(), max_call_depth));
    return callers;
}

std::vector<NativeFrame> unwind_by_rules(const SampleRecord& sample, const x86::Registers& registers,
                                         const FindUnwindRule& find_rule) {
    constexpr std::array<std::size_t, 6> preserved_registers{UnwindRule::frame_pointer, 3, 12, 13, 14, 15};
    std::vector<NativeFrame> frames;
    if (sample.stack.empty() || !registers.is_64_bit || (registers.known & x86::set_of(x86::rsp)) == 0) {
        return frames;
    }
    const StackCopy stack(sample.stack, registers.values[x86::rsp]);
    FrameValues frame;
    std::ranges::copy(registers.values, frame.begin());
    for (std::uint64_t address = registers.ip; frames.size() < max_call_depth;) {
        NativeFrame& found = frames.emplace_back(NativeFrame{address});
        found.stack_pointer = frame[UnwindRule::stack_pointer].value_or(0);
        found.stack = sample.stack.subspan(
            std::min<std::uint64_t>(found.stack_pointer - registers.values[x86::rsp], sample.stack.size()));
        std::ranges::transform(preserved_registers, found.preserved.begin(),
                               [&](std::size_t number) { return frame.at(number).value_or(0); });
        const UnwindRule* const rule = find_rule(address);
        if (rule == nullptr || rule->is_signal_frame) {
            break;
        }
        const FrameValues caller = stack.caller_of(frame, *rule);
        if (caller[UnwindRule::return_address].value_or(0) == 0 ||
            caller[UnwindRule::stack_pointer] <= frame[UnwindRule::stack_pointer]) {
            break;
        }
        address = *caller[UnwindRule::return_address] - 1;
        frame = caller;
    }
    return frames;
}

} // namespace memsample
