#pragma once

#include "perf/records.hpp"

#include <array>

namespace memsample::x86 {

/// General registers, numbered as DWARF numbers them on x86-64.
enum Register : std::uint8_t {
    rax,
    rdx,
    rcx,
    rbx,
    rsi,
    rdi,
    rbp,
    rsp,
    r8,
    r9,
    r10,
    r11,
    r12,
    r13,
    r14,
    r15,
    register_count,
    no_register = 0xff
};

using RegisterSet = std::uint32_t;

constexpr RegisterSet set_of(std::uint8_t number) {
    return number < register_count ? 1U << number : 0;
}

inline constexpr RegisterSet kept_by_calls = set_of(rbx) | set_of(rbp) | set_of(rsp) | 0xf000;

/// A thread's user registers at a sample. They are used, and never stored.
struct Registers {
    std::array<std::uint64_t, register_count> values{};
    std::uint64_t flags = 0;
    std::uint64_t ip = 0;
    RegisterSet known = 0;
    bool is_64_bit = true;
};

// Masks for perf_event_attr::sample_regs_user.
inline constexpr std::uint64_t sampled_general_registers = 0xff'03ff; // and the flags and ip
inline constexpr std::uint64_t sampled_stack_pointer = 1U << 7;
inline constexpr std::uint64_t sampled_string_pointers = 3U << 4;

inline Registers registers_of(const SampleRecord& sample) {
    constexpr std::array first_eight{rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp};
    constexpr std::uint64_t abi_32 = 1;
    Registers registers{.is_64_bit = sample.register_abi != abi_32};
    ByteReader reader(sample.registers);
    for (std::uint64_t mask = sample.register_mask; mask != 0; mask &= mask - 1) {
        const auto index = static_cast<std::size_t>(std::countr_zero(mask));
        const std::uint64_t value = reader.u64("register");
        if (index < 8 || (index >= 16 && index < 24)) {
            const auto number = static_cast<std::uint8_t>(index < 8 ? std::size_t{first_eight.at(index)} : index - 8);
            registers.values.at(number) = value;
            registers.known |= set_of(number);
        } else if (index == 8 || index == 9) {
            (index == 8 ? registers.ip : registers.flags) = value;
        }
    }
    return registers;
}

} // namespace memsample::x86
