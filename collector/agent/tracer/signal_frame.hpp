#pragma once

#include "protocol/channel.hpp"
#include "protocol/system.hpp"
#include "translate/step.hpp"

#include <ucontext.h>

#include <csignal>

namespace memsample::agent {

/// What the kernel pushes for a handler: its return address, a context, a siginfo, and the vector registers.
class SignalFrame {
public:
    /// Set in the flags of a thread that a breakpoint has stopped, so that it gets past.
    static constexpr greg_t resume_flag = 1 << 16;

    SignalFrame(std::uint64_t address, int signal) : address_(address), signal_(signal) {}

    std::uint64_t address() const { return address_; }
    int signal() const { return signal_; }
    ucontext_t& context() const { return *std::bit_cast<ucontext_t*>(address_ + 8); }
    greg_t& slot(int name) const { return context().uc_mcontext.gregs[name]; }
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

    /// Where the kernel would put it on a stack that is free below `top`.
    std::uint64_t address_below(std::uint64_t top) const {
        return (top - vector_bytes()) / 64 * 64 - (vectors() - address_);
    }
    SignalFrame copy_to(std::uint64_t address) const {
        const SignalFrame copy(address, signal_);
        __builtin_memcpy(std::bit_cast<void*>(address), std::bit_cast<void*>(address_),
                         vectors() + vector_bytes() - address_);
        copy.context().uc_mcontext.fpregs = std::bit_cast<fpregset_t>(address + (vectors() - address_));
        return copy;
    }
    /// This signal, as if it had interrupted what `other` did. It takes over that frame.
    SignalFrame in_place_of(const SignalFrame& other) const {
        *std::bit_cast<std::uint64_t*>(other.address_) = *std::bit_cast<const std::uint64_t*>(address_);
        other.info() = info();
        other.slot(REG_EFL) &= ~resume_flag;
        return {other.address_, signal_};
    }

private:
    std::uint64_t vectors() const { return word_of(context().uc_mcontext.fpregs); }
    std::uint32_t vector_bytes() const {
        constexpr std::uint64_t place_of_extended_size = 468;
        return *std::bit_cast<const std::uint32_t*>(vectors() + place_of_extended_size);
    }

    std::uint64_t address_;
    int signal_;
};

} // namespace memsample::agent
