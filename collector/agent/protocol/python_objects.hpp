#pragma once

// Reads CPython's frames and code objects. `Memory` has `T read<T>(address)`, which gives 0 where it can't read, so
// every step checks what it got. Nothing here allocates.

#include "protocol/python_layout.hpp"

#include <algorithm>

namespace memsample::agent::python {

/// Elements of 1, 2 or 4 bytes. In a string, each is a code point.
struct Elements {
    std::uint64_t address = 0;
    std::uint32_t bytes = 0;
    std::uint8_t width = 0; ///< 0 if the object is not what it should be
};

inline constexpr std::uint32_t longest_string_bytes = 2048;

template <class Memory> class Objects {
public:
    Objects(Memory& memory, const Layout& layout, std::uint64_t code_type)
        : memory_(memory), layout_(layout), code_type_(code_type) {}

    std::uint64_t innermost_frame(std::uint64_t thread_state) const {
        const std::uint64_t link = word(thread_state + layout_.thread.frame);
        return link != 0 && layout_.thread.frame_in_link != Layout::absent ? word(link + layout_.thread.frame_in_link)
                                                                           : link;
    }

    /// Calls `visit(code, offset)` for each frame that has started to run, innermost first, while that returns true.
    /// False if a frame made no sense.
    template <class Visit> bool walk(std::uint64_t thread_state, Visit visit) const {
        constexpr int most_frames = 512;
        std::uint64_t frame = innermost_frame(thread_state);
        for (int depth = 0; frame != 0 && depth < most_frames; ++depth, frame = word(frame + layout_.frame.caller)) {
            if (owner_of(frame) >= first_owner_without_code) {
                continue;
            }
            const std::uint64_t code = word(frame + layout_.frame.code) & ~reference_tags;
            if (word(code + type_field) != code_type_) {
                return false;
            }
            const Elements instructions = bytecode(code);
            const std::int64_t offset = offset_of(frame, instructions);
            if (offset < -instruction_bytes || offset >= instructions.bytes) {
                return false;
            }
            if (offset >= first_offset_with_line(frame, code) && !visit(code, static_cast<std::uint32_t>(offset))) {
                break;
            }
        }
        return true;
    }

    Elements name(std::uint64_t code) const { return string_at(word(code + layout_.code.name)); }
    Elements file(std::uint64_t code) const { return string_at(word(code + layout_.code.file)); }
    Elements line_table(std::uint64_t code) const { return bytes_at(word(code + layout_.code.line_table)); }
    std::int32_t first_line(std::uint64_t code) const { return number(code + layout_.code.first_line); }
    Elements bytecode(std::uint64_t code) const {
        return layout_.code.bytecode != Layout::absent
                   ? bytes_at(word(code + layout_.code.bytecode))
                   : checked(code + layout_.code.size, word(code + length_field), instruction_bytes, longest_code);
    }

    /// Differs between code objects, also if one takes the place of another that was freed.
    std::uint64_t fingerprint(std::uint64_t code) const {
        // The end of a path tells the most.
        constexpr std::uint64_t tail_bytes = 32;
        std::uint64_t hash = mix(code, static_cast<std::uint64_t>(first_line(code)));
        for (const Elements& part : {name(code), file(code), line_table(code)}) {
            hash = mix(mix(hash, part.address), part.bytes);
            // The last word ends with the part. If that is short, the word starts in the object's header.
            for (std::uint64_t back = 0; back < std::min<std::uint64_t>(part.bytes, tail_bytes); back += 8) {
                hash = mix(hash, word(part.address + part.bytes - back - 8));
            }
        }
        return hash;
    }

    static constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
        hash = (hash ^ value) * 0x9e3779b97f4a7c15;
        return hash ^ hash >> 29;
    }

private:
    static constexpr std::int64_t instruction_bytes = 2;
    static constexpr std::uint64_t longest_code = 16 << 20;
    static constexpr std::uint8_t owned_by_generator = 1;
    static constexpr std::uint8_t first_owner_without_code = 3; ///< the C stack, or the interpreter itself
    static constexpr std::uint64_t reference_tags = 3;          ///< from 3.14 on, in a frame's pointers

    std::uint64_t word(std::uint64_t address) const { return memory_.template read<std::uint64_t>(address); }
    std::int32_t number(std::uint64_t address) const { return memory_.template read<std::int32_t>(address); }

    std::uint8_t owner_of(std::uint64_t frame) const {
        return layout_.frame.owner != Layout::absent ? memory_.template read<std::uint8_t>(frame + layout_.frame.owner)
                                                     : 0;
    }
    std::int64_t offset_of(std::uint64_t frame, const Elements& instructions) const {
        // 3.10 keeps the instruction's index, and later versions its address.
        return layout_.code.bytecode != Layout::absent
                   ? instruction_bytes * number(frame + layout_.frame.instruction)
                   : static_cast<std::int64_t>(word(frame + layout_.frame.instruction) - instructions.address);
    }
    std::int64_t first_offset_with_line(std::uint64_t frame, std::uint64_t code) const {
        return layout_.code.end_of_prologue != Layout::absent && owner_of(frame) != owned_by_generator
                   ? instruction_bytes * std::max(number(code + layout_.code.end_of_prologue), 0)
                   : 0;
    }

    static Elements checked(std::uint64_t address, std::uint64_t count, std::uint8_t width, std::uint64_t most_bytes) {
        return count <= most_bytes / width ? Elements{address, static_cast<std::uint32_t>(count * width), width}
                                           : Elements{};
    }
    Elements bytes_at(std::uint64_t object) const {
        constexpr std::uint64_t data_field = 32;
        return checked(object + data_field, word(object + length_field), 1, longest_code);
    }
    Elements string_at(std::uint64_t object) const {
        constexpr std::uint64_t state_field = 32;
        constexpr std::uint8_t is_compact = 1 << 5;
        constexpr std::uint8_t is_ascii = 1 << 6;
        const auto state = memory_.template read<std::uint8_t>(object + state_field);
        const auto width = static_cast<std::uint8_t>(state >> 2 & 7);
        if ((state & is_compact) == 0 || (width != 1 && width != 2 && width != 4)) {
            return {};
        }
        return checked(object + ((state & is_ascii) != 0 ? layout_.string.ascii_data : layout_.string.other_data),
                       word(object + length_field), width, longest_string_bytes);
    }

    Memory& memory_;
    const Layout& layout_;
    std::uint64_t code_type_;
};

} // namespace memsample::agent::python
