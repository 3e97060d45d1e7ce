#include "protocol/inline_calls.hpp"

#include <cstring>

namespace memsample::agent {
namespace {

/// Longer than any instruction, so that the bytes around a find can be read.
constexpr std::size_t margin = 16;

/// The first offset from `from` on that holds `byte` and passes the test; else the code's size.
template <class Test> std::size_t find_byte(Code code, std::size_t from, std::uint8_t byte, Test test) {
    for (std::size_t at = from > margin ? from : margin; at + 4 < code.size(); ++at) {
        const auto* const found = static_cast<const std::uint8_t*>(std::memchr(&code[at], byte, code.size() - 4 - at));
        if (found == nullptr) {
            break;
        }
        if (at = static_cast<std::size_t>(found - code.data()); test(found)) {
            return at;
        }
    }
    return code.size();
}

bool is_sign_byte(std::uint8_t byte) {
    return byte == 0 || byte == 0xff;
}

/// Nearly all chance finds lie within the 32-bit distance of a call, a jump or an operand.
bool is_within_distance(const std::uint8_t* pair) {
    const std::uint8_t before = pair[-1];
    const bool follows_opcode =
        before == 0xe8 || before == 0xe9 || (pair[-2] == 0x0f && before >> 4 == 8) || (before & 0xc7) == 5;
    return pair[2] == 0 || (follows_opcode && is_sign_byte(pair[3]));
}

bool moves_number(Code code, std::uint32_t number) {
    return find_byte(code, 0, static_cast<std::uint8_t>(number), [number](const std::uint8_t* place) {
               const bool to_register =
                   place[-1] >> 3 == 0xb8 >> 3 || (place[-2] == 0xc7 && place[-1] >> 3 == 0xc0 >> 3);
               const bool to_frame =
                   (place[-3] == 0xc7 && place[-2] == 0x45) || (place[-4] == 0xc7 && place[-3] == 0x44);
               return (to_register || to_frame) && std::memcmp(place, &number, sizeof number) == 0;
           }) < code.size();
}

} // namespace

std::size_t find_system_call(Code code, std::size_t from) {
    const std::size_t second = find_byte(code, from + 1, 0x05, [](const std::uint8_t* place) {
        return place[-1] == 0x0f && !is_within_distance(place - 1);
    });
    return second < code.size() ? second - 1 : second;
}

bool names_restricting_call(Code code) {
    return moves_number(code, x86_prctl) || moves_number(code, x86_seccomp);
}

bool arm_code_may_restrict_calls(Code code) {
    constexpr std::uint32_t supervisor_call = 0xd400'0001;
    // A move of a constant, to any register of either width.
    constexpr std::uint32_t move = 0x5280'0000;
    constexpr std::uint32_t all_but_register = 0x7fff'ffe0;
    constexpr std::uint32_t arm_prctl = 167;
    constexpr std::uint32_t arm_seccomp = 277;
    bool has_call = false;
    bool has_number = false;
    for (std::size_t at = 0; at + 4 <= code.size(); at += 4) {
        std::uint32_t instruction = 0;
        std::memcpy(&instruction, &code[at], sizeof instruction);
        has_call = has_call || instruction == supervisor_call;
        instruction &= all_but_register;
        has_number = has_number || instruction == (move | arm_prctl << 5) || instruction == (move | arm_seccomp << 5);
    }
    return has_call && has_number;
}

} // namespace memsample::agent
