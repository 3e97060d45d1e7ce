#include "heap/stack_bounds.hpp"

#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "support/architecture.hpp"
#include "support/page_size.hpp"

#include <pthread.h>

namespace memsample::agent {
namespace {

struct Stretch {
    std::uint64_t start;
    std::uint64_t end;
    bool reaches_top;
};

constinit thread_local Stretch readable_stack{};
std::uint64_t top_of_first_stack = 0;

std::uint64_t own_thread_descriptor() {
    // On Arm it lies below the thread pointer, by a distance that only the C library knows.
    return is_x86_64 ? word_of(__builtin_thread_pointer()) : ::pthread_self();
}

/// glibc puts a thread's descriptor at the top of its stack, and keeps the stack's start and size side by side in it.
bool is_on_stack_below(std::uint64_t descriptor, std::uint64_t stack_pointer) {
    constexpr std::size_t searched_words = 240;
    constexpr std::uint64_t most_above = 2 * smallest_page_bytes;
    // The descriptor also has small numbers, such as the thread's id, beside pointers into itself.
    constexpr std::uint64_t lowest_mapping = 64 << 10;
    const auto* const words = std::bit_cast<const std::uint64_t*>(descriptor);
    for (std::size_t index = 0; stack_pointer < descriptor && index < searched_words; ++index) {
        const std::uint64_t start = words[index];
        if (start >= lowest_mapping && start <= stack_pointer &&
            start + words[index + 1] - descriptor - 1 < most_above) {
            return true;
        }
    }
    return false;
}

[[gnu::noinline]] bool reach(std::uint64_t address) {
    constexpr std::uint64_t largest_frame = 64 << 20;
    Stretch& known = readable_stack;
    if (known.reaches_top || address >= known.end + largest_frame || !may_make_system_calls()) {
        return false;
    }
    while (address >= known.end && is_readable(known.end)) {
        known.end += smallest_page_bytes;
    }
    return address < known.end;
}

} // namespace

void set_top_of_first_stack(const void* address) {
    top_of_first_stack = word_of(address);
}

void note_stack_pointer(std::uint64_t stack_pointer) {
    // The kernel maps nothing else so close below the first stack.
    constexpr std::uint64_t least_gap = 128 << 20;
    Stretch& known = readable_stack;
    const std::uint64_t start = page_start(stack_pointer);
    const std::uint64_t descriptor = own_thread_descriptor();
    if (start >= known.start && stack_pointer < known.end) {
        return;
    }
    if (top_of_first_stack - stack_pointer < least_gap) {
        known = {start, top_of_first_stack, true};
    } else if (is_on_stack_below(descriptor, stack_pointer)) {
        known = {start, descriptor, true};
    } else {
        known = {start,
                 start + smallest_page_bytes == known.start && !known.reaches_top ? known.end
                                                                                  : start + smallest_page_bytes,
                 false};
    }
}

std::uint64_t top_of_own_stack() {
    return readable_stack.reaches_top ? readable_stack.end : 0;
}

bool read_stack(std::uint64_t address, std::uint64_t& value) {
    if (address < readable_stack.start || address % 8 != 0 || (address >= readable_stack.end && !reach(address))) {
        return false;
    }
    value = *std::bit_cast<const std::uint64_t*>(address);
    return true;
}

} // namespace memsample::agent
