// Signals. Whatever a signal interrupts, in the cache or in a gate, its frame is first made to show the
// program's own state, so handlers and unwinders see what they see alone. Nothing ever returns to the
// interrupted place: the frame's pc is translated anew.
//
// This runs on the handler's stack, which may be small.

#include "runtime/code_cache.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/gates.hpp"
#include "runtime/output.hpp"
#include "runtime/process.hpp"
#include "runtime/signal_actions.hpp"

#include <ucontext.h>

#include <csignal>

namespace memsample::agent {
namespace {

/// What the kernel pushes for a handler.
class SignalFrame {
public:
    SignalFrame(std::uint64_t address, int signal) : address_(address), signal_(signal) {}

    greg_t& slot(int name) const { return std::bit_cast<ucontext_t*>(address_ + 8)->uc_mcontext.gregs[name]; }
    greg_t& general(std::uint8_t number) const {
        static constexpr std::array<std::uint8_t, 8> first_eight{REG_RAX, REG_RCX, REG_RDX, REG_RBX,
                                                                 REG_RSP, REG_RBP, REG_RSI, REG_RDI};
        return slot(number < r8 ? first_eight[number] : REG_R8 + number - r8);
    }
    std::uint64_t pc() const { return slot(REG_RIP); }
    siginfo_t& info() const {
        constexpr std::uint64_t kernel_context_bytes = 304;
        return *std::bit_cast<siginfo_t*>(address_ + 8 + kernel_context_bytes);
    }
    bool is_tick() const { return signal_ == tick_signal && info().si_code == POLL_IN; }

    /// A fault also names the instruction in its siginfo.
    void set_pc(std::uint64_t pc) const {
        if ((signal_ == SIGILL || signal_ == SIGFPE || signal_ == SIGTRAP || signal_ == SIGSYS) &&
            word_of(info().si_addr) == this->pc()) {
            info().si_addr = std::bit_cast<void*>(pc);
        }
        slot(REG_RIP) = static_cast<greg_t>(pc);
    }

    /// Sets the registers that a handler starts with.
    template <class Set> void pass_to_handler(Set set) const {
        set(rsp, address_);
        set(rdi, static_cast<std::uint64_t>(signal_));
        set(rsi, word_of(&info()));
        set(rdx, address_ + 8);
        set(rax, 0);
    }

private:
    std::uint64_t address_;
    int signal_;
};

/// Brings the registers that aren't at home there.
void gather_state(Context& context, const SignalFrame& frame, const Mark& mark) {
    for (std::uint8_t number = 0; number < no_register; ++number) {
        if ((mark.at_home & bit_of(number)) == 0) {
            context.registers[number] = frame.general(number);
        }
    }
    if (!mark.cursor_at_home) {
        context.cursor = frame.general(r11);
    }
}

void gather_from_cache(Context& context, const SignalFrame& frame) {
    const Spot spot = locate_in_cache(frame.pc());
    const Mark& mark = spot.mark;
    gather_state(context, frame, mark);
    if (mark.accesses_done > 0) {
        auto* const record = std::bit_cast<std::uint8_t*>(context.cursor - mark.advanced);
        if (mark.string_pointer != no_register) {
            __builtin_memcpy(record + mark.record_bytes - 8, &context.registers[mark.string_pointer], 8);
        }
        const std::uint32_t tag = tag_mark | (spot.first_recipe + mark.accesses_done - 1);
        __builtin_memcpy(record, &tag, sizeof tag);
        context.cursor = word_of(record + mark.record_bytes);
    }
    context.pc = spot.mark.pc == Mark::Pc::in_rax ? frame.general(rax) : spot.pc;
    context.exit = EXIT_NONE;
}

void gather_from_gate(Context& context, const SignalFrame& frame) {
    const std::uint64_t place = frame.pc();
    if (place < word_of(memsample_enter_gate)) {
        gather_state(context, frame,
                     Mark{.at_home = static_cast<std::uint16_t>(bit_of(r11) | bit_of(rax) | bit_of(rcx))});
        if (place < word_of(memsample_miss_noted)) {
            context.pc = frame.general(rax);
            context.exit = EXIT_NONE;
        }
    } else if (place < word_of(memsample_all_at_home)) {
        gather_state(context, frame, Mark{});
    } else if (place >= word_of(memsample_call_returned) && place < word_of(memsample_call_noted)) {
        context.call_result = frame.general(rax);
        context.exit = EXIT_CALL_DONE;
    }
    settle_exit(context);
}

bool restore_native_state(const SignalFrame& frame);

/// A second signal has come before the first one's frame was dealt with. Makes it look as if the second
/// had come at the first instruction of the first one's handler.
bool restore_outer_frame(const SignalFrame& frame) {
    const std::uint64_t place = frame.pc();
    const bool is_accepted = place >= word_of(memsample_signal_accepted);
    if (!is_accepted && frame.general(rdx) != frame.general(rsp) + 8) {
        return false;
    }
    const SignalFrame outer(frame.general(rsp), static_cast<int>(frame.general(is_accepted ? r9 : rdi)));
    const std::uint64_t slot = place < word_of(memsample_signal_entry)
                                   ? (place - word_of(memsample_thunks)) / HANDLER_THUNK_BYTES
                                   : frame.general(r8);
    outer.pass_to_handler(
        [&](Register number, std::uint64_t value) { frame.general(number) = static_cast<greg_t>(value); });
    frame.set_pc(memsample_handlers[outer.is_tick() ? ignoring_slot : slot]);
    return restore_native_state(outer);
}

/// Returns whether the thread is one that runs in the cache.
bool restore_native_state(const SignalFrame& frame) {
    const std::uint64_t place = frame.pc();
    if (place >= word_of(memsample_thunks) && place < word_of(memsample_gates_end)) {
        return restore_outer_frame(frame);
    }
    const bool in_cache = place - memsample_cache_start < memsample_cache_bytes;
    if (!in_cache && (place < word_of(memsample_miss_gate) || place >= word_of(memsample_thunks))) {
        return false;
    }
    Context& context = current_context();
    in_cache ? gather_from_cache(context, frame) : gather_from_gate(context, frame);
    for (std::uint8_t number = 0; number < no_register; ++number) {
        frame.general(number) = static_cast<greg_t>(context.registers[number]);
    }
    frame.set_pc(context.pc);
    return context.is_inside;
}

} // namespace

unsigned memsample_on_signal(std::uint64_t frame_address, unsigned slot, int signal, std::uint64_t handler_mask) {
    const SignalFrame frame(frame_address, signal);
    const bool is_inside = restore_native_state(frame);
    slot = frame.is_tick() ? ignoring_slot : slot;
    const bool may_enter = frame.is_tick() && (frame.slot(REG_EFL) & trapping_flags) == 0;
    Context* const context = is_inside ? &current_context() : may_enter ? prepare_entry(Entrance::tick) : nullptr;
    if (context == nullptr) {
        return slot;
    }
    for (std::uint8_t number = 0; number < no_register; ++number) {
        context->registers[number] = frame.general(number);
    }
    frame.pass_to_handler([&](Register number, std::uint64_t value) { context->registers[number] = value; });
    context->pc = memsample_handlers[slot];
    context->flags = 0;
    context->signal_mask = handler_mask;
    if (!is_inside) {
        enter(*context, Entrance::tick);
    }
    memsample_run_on_own_stack(resume);
}

} // namespace memsample::agent
