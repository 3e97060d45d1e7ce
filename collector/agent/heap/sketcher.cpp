#include "heap/sketcher.hpp"

#include "base/binary_finder.hpp"
#include "heap/stack_bounds.hpp"
#include "protocol/stack_sketch.hpp"
#include "protocol/system.hpp"
#include "support/page_size.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <bit>

namespace memsample::agent {
namespace {

// These two keep a sketch to about 10 us.
constexpr std::uint64_t most_sketched_bytes = 32 << 10;
constexpr int most_lookups = 512;

/// It would be most of a frame.
constinit thread_local LoadedBinary pointed_binary{};

std::uint64_t word_at(std::uint64_t address) {
    return *std::bit_cast<const std::uint64_t*>(address);
}

/// Frames are aligned to 16 bytes at a call, so a return address is always in an odd slot.
bool may_hold_return_address(std::uint64_t slot) {
    return slot % 2 == 1 && slot != SketchedWord::frame_pointer;
}

/// Unused parts of frames hold what earlier calls left there, which competes for the room in a chain.
class Sketcher {
public:
    Sketcher(std::uint64_t start, std::uint64_t end) : start_(start), end_(end) {}

    bool is_spent() const { return lookups_ >= most_lookups; }

    /// 0 if unwinding can't need the word.
    std::uint64_t sketch(std::uint64_t slot, std::uint64_t value) {
        const bool is_on_stack = value >= start_ && value < end_;
        if (!(is_on_stack ? is_beside_return_address(value) : may_hold_return_address(slot) && is_in_binary(value))) {
            return 0;
        }
        SketchedWord word{};
        word.value = (is_on_stack ? value - start_ : value) % SketchedWord::value_limit;
        word.slot = slot & SketchedWord::frame_pointer;
        word.is_on_stack = is_on_stack ? 1 : 0;
        word.is_sketch = 1;
        return std::bit_cast<std::uint64_t>(word);
    }

private:
    bool is_in_binary(std::uint64_t value) {
        constexpr std::uint64_t lowest_mapping = 64 << 10;
        if (value < lowest_mapping || value >= SketchedWord::value_limit) {
            return false;
        }
        ++lookups_;
        // The dynamic loader leaves the most behind, and its frames are never a site.
        return find_binary(value, pointed_binary) && pointed_binary.start != loader_;
    }

    /// A frame pointer points just below one. A realigned frame also saves a stack pointer, which points just above.
    bool is_beside_return_address(std::uint64_t place) {
        return place % 8 == 0 && ((place + 8 < end_ && is_in_binary(word_at(place + 8))) ||
                                  (place > start_ && is_in_binary(word_at(place - 8))));
    }

    std::uint64_t start_;
    std::uint64_t end_;
    std::uint64_t loader_ = ::getauxval(AT_BASE);
    int lookups_ = 0;
};

} // namespace

std::size_t sketch_stack(std::span<std::uint64_t> room, std::uint64_t stack_pointer, std::uint64_t frame_pointer) {
    // What lies above a coroutine's stack is not the thread's, and may be unmapped at any time.
    const std::uint64_t end_of_page = page_ceiling(stack_pointer);
    const std::uint64_t end = std::min(std::max(top_of_own_stack(), end_of_page), stack_pointer + most_sketched_bytes);
    Sketcher sketcher(stack_pointer, end / 8 * 8);
    std::size_t count = 0;
    const auto add = [&](std::uint64_t word) {
        if (word != 0 && count < room.size()) {
            room[count++] = word;
        }
    };
    add(sketcher.sketch(SketchedWord::frame_pointer, frame_pointer));
    for (std::uint64_t place = stack_pointer; place + 8 <= end && count < room.size() && !sketcher.is_spent();
         place += 8) {
        add(sketcher.sketch((place - stack_pointer) / 8, word_at(place)));
    }
    return count;
}

} // namespace memsample::agent
