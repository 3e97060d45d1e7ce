#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace memsample::agent {

/// Flags on process or thread ids, in shared memory. A flag is read within milliseconds, so an id may displace an
/// older one. All zeros is an empty board.
template <class Flag> class IdBoard {
public:
    void add(std::uint32_t id, Flag flag) {
        std::uint32_t word = words_[id % size];
        while (!words_[id % size].compare_exchange_weak(word, (word % id_limit == id ? word : id) | bit_of(flag))) {
        }
    }
    bool has(std::uint32_t id, Flag flag) const {
        const std::uint32_t word = words_[id % size].load(std::memory_order_relaxed);
        return word % id_limit == id && (word & bit_of(flag)) != 0;
    }
    void remove(std::uint32_t id) {
        if (std::uint32_t word = words_[id % size]; word % id_limit == id) {
            words_[id % size].compare_exchange_strong(word, 0);
        }
    }

private:
    static constexpr std::uint32_t size = 16384;
    /// The kernel's ids have 22 bits.
    static constexpr std::uint32_t id_limit = 1 << 24;

    static std::uint32_t bit_of(Flag flag) { return id_limit << static_cast<unsigned>(flag); }

    std::array<std::atomic<std::uint32_t>, size> words_;
};

} // namespace memsample::agent
