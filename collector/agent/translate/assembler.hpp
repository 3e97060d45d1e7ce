#pragma once

// The few x86-64 instructions that translated code is stitched with. None of them changes the flags,
// but for compare_with_context.

#include "translate/step.hpp"

#include <algorithm>

namespace memsample::agent {

class Assembler {
public:
    explicit Assembler(std::uint8_t* start) : at_(start) {}

    std::uint8_t* here() const { return at_; }

    template <class... Bytes> void emit(Bytes... bytes) { ((*at_++ = static_cast<std::uint8_t>(bytes)), ...); }
    void copy(const std::uint8_t* bytes, std::size_t size) { at_ = std::copy_n(bytes, size, at_); }
    template <class T> void value(T number) {
        __builtin_memcpy(at_, &number, sizeof number);
        at_ += sizeof number;
    }

    static Place at(Register base, std::int64_t offset = 0) {
        return {.base = base, .displacement = static_cast<std::uint64_t>(offset)};
    }

    void load(Register to, const Place& from) { wide(0x8b, to, from); }
    void store(const Place& to, Register from) { wide(0x89, from, to); }
    void load_address(Register to, const Place& from) { wide(0x8d, to, from); }
    void move(Register to, Register from) {
        emit(0x48 | (from >> 3) << 2 | to >> 3, 0x89, 0xc0 | (from & 7) << 3 | (to & 7));
    }
    void load_constant(Register to, std::uint64_t number) {
        emit(0x48 | to >> 3, 0xb8 | (to & 7));
        value(number);
    }
    void store_constant(const Place& to, std::uint32_t number) {
        emit(0x40 | to.base >> 3, 0xc7);
        operand(0, to);
        value(number);
    }

    void load_from_context(Register to, int offset) { in_context(0x8b, to, offset); }
    void store_in_context(int offset, Register from) { in_context(0x89, from, offset); }
    void compare_with_context(Register left, int offset) { in_context(0x3b, left, offset); }
    void store_constant_in_context(int offset, std::uint32_t number) {
        emit(0x65, 0xc7);
        operand(0, at(no_register, offset));
        value(number);
    }
    void jump_through_context(int offset) {
        emit(0x65, 0xff);
        operand(4, at(no_register, offset));
    }

    /// `bytes` is 16, 32 or 64. Only AVX-512 has the last, or vectors from 16 on. `to` is relative to r11.
    void store_vector(std::int32_t to, std::uint8_t vector, unsigned bytes, bool has_avx512) {
        const unsigned inverted_high = (vector & 8) != 0 ? 0 : 0x80;
        if (has_avx512) {
            emit(0x62, inverted_high | 0x41 | ((vector & 16) != 0 ? 0 : 0x10), 0x7e, bytes / 32 << 5 | 0x08, 0x7f);
        } else {
            emit(0xc4, inverted_high | 0x41, 0x7a | bytes / 32 << 2, 0x7f);
        }
        // AVX-512 would scale a short displacement.
        emit(0x80 | (vector & 7) << 3 | (r11 & 7));
        value(to);
    }
    /// Masks of more than 16 bits need an extension that only instructions with so many lanes imply.
    void store_mask(std::int32_t to, std::uint8_t mask, unsigned lanes) {
        emit(0xc4, 0xc1, lanes > 16 ? 0xf8 : 0x78, 0x91);
        operand(mask, at(r11, to));
    }

    /// These return where the displacement is. It lies within 16 aligned bytes, so that a running thread
    /// fetches all of the old one or all of the new one.
    std::uint8_t* jump(const std::uint8_t* target) {
        align_displacement(1);
        emit(0xe9);
        return displacement_to(target);
    }
    std::uint8_t* branch(std::uint8_t condition, const std::uint8_t* target) {
        align_displacement(2);
        emit(0x0f, 0x80 | condition);
        return displacement_to(target);
    }
    /// Returns where the displacement is, for land_short.
    std::uint8_t* jump_if_rcx_is_zero(const std::uint8_t* target = nullptr) {
        emit(0xe3, target != nullptr ? target - (at_ + 2) : 0);
        return at_ - 1;
    }
    void land_short(std::uint8_t* displacement) const {
        *displacement = static_cast<std::uint8_t>(at_ - displacement - 1);
    }

    /// One store, which other threads may run past at any time.
    static void redirect(std::uint8_t* displacement, const std::uint8_t* target) {
        asm volatile("movl %1, (%0)"
                     :
                     : "r"(displacement), "r"(static_cast<std::int32_t>(target - displacement - 4))
                     : "memory");
    }

private:
    std::uint8_t* displacement_to(const std::uint8_t* target) {
        value(static_cast<std::int32_t>(target - at_ - 4));
        return at_ - 4;
    }

    void align_displacement(unsigned opcode_bytes) {
        const auto offset = (reinterpret_cast<std::uintptr_t>(at_) + opcode_bytes) % 16;
        for (auto padding = offset > 12 ? 16 - offset : 0; padding > 0; --padding) {
            emit(padding > 1 ? 0x66 : 0x90);
        }
    }

    void in_context(std::uint8_t opcode, Register other, int offset) {
        emit(0x65);
        wide(opcode, other, at(no_register, offset));
    }

    void wide(std::uint8_t opcode, Register other, const Place& place) {
        if (place.in_thread_storage) {
            emit(0x64);
        }
        emit(0x48 | (other >> 3) << 2 | (place.index >> 3 & 1) << 1 | (place.base >> 3 & 1), opcode);
        operand(other & 7, place);
    }

    void operand(unsigned other, const Place& place) {
        const auto displacement = static_cast<std::int32_t>(place.displacement);
        const bool has_base = place.base != no_register;
        const bool is_short = has_base && displacement >= INT8_MIN && displacement <= INT8_MAX;
        const unsigned start = (!has_base ? 0 : is_short ? 0x40 : 0x80) | other << 3;
        if (has_base && place.index == no_register && (place.base & 7) != rsp) {
            emit(start | (place.base & 7));
        } else {
            emit(start | rsp, __builtin_ctz(place.scale) << 6 |
                                  (place.index == no_register ? rsp : place.index & 7) << 3 |
                                  (has_base ? place.base & 7 : rbp));
        }
        is_short ? value(static_cast<std::int8_t>(displacement)) : value(displacement);
    }

    std::uint8_t* at_;
};

} // namespace memsample::agent
