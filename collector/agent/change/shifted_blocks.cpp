#include "change/shifted_blocks.hpp"

#include "base/hook_table.hpp"

#include <algorithm>

namespace memsample::agent {
namespace {

/// Before the allocator gets the memory back, since another thread may then shift a block to the same address.
char* forget_shifted(void* block) {
    shifted_blocks.take(word_of(block));
    return static_cast<char*>(block) - shift_of(block);
}

/// For a block that has its contents already.
void* keep_shifted(char* whole, std::size_t shift, std::size_t size) {
    void* const block = shift_into(whole, shift);
    return block == whole ? __builtin_memmove(whole, whole + shift, size) : block;
}

} // namespace

constinit BlockSet shifted_blocks;
constinit std::atomic<bool> has_shifted_blocks = false;

std::size_t shift_of(const void* block) {
    return static_cast<const std::size_t*>(block)[-1];
}

void* shift_into(void* whole, std::size_t shift) {
    if (whole == nullptr || !shifted_blocks.add(word_of(whole) + shift, 1)) {
        return whole;
    }
    has_shifted_blocks.store(true, std::memory_order_relaxed);
    void* const block = static_cast<char*>(whole) + shift;
    static_cast<std::size_t*>(block)[-1] = shift;
    return block;
}

void free_shifted(void* block) {
    call_next<void>(Hook::of_free, forget_shifted(block));
}

void* resize_shifted(void* block, std::size_t size) {
    const std::size_t shift = shift_of(block);
    char* const old = forget_shifted(block);
    // A size that would overflow stays too large, so that the allocator refuses it.
    char* const whole = call_next<char*>(Hook::of_realloc, old, std::min(size, SIZE_MAX - shift) + shift);
    if (whole == nullptr) {
        shifted_blocks.add(word_of(block), 1);
        return nullptr;
    }
    return keep_shifted(whole, shift, size);
}

} // namespace memsample::agent
