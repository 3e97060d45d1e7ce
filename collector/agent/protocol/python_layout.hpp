#pragma once

// Where CPython keeps its frames on x86-64, by version. The agent reads them in its own process, and the recorder from
// outside. The offsets follow from each version's headers, and are the same in all of its releases.

#include <array>
#include <cstdint>

namespace memsample::agent::python {

/// In every object.
inline constexpr std::uint64_t type_field = 8;
inline constexpr std::uint64_t length_field = 16;

struct Layout {
    static constexpr std::uint16_t absent = 0xffff;

    struct Thread {
        std::uint16_t pthread;
        std::uint16_t frame;
        std::uint16_t frame_in_link; ///< where `frame` points to a record on the C stack, and that to the frame
    };
    struct Frame {
        std::uint16_t caller;
        std::uint16_t code;
        std::uint16_t instruction;
        std::uint16_t owner;
    };
    struct Code {
        std::uint16_t size;     ///< from 3.11 on, the bytecode follows
        std::uint16_t bytecode; ///< before that, it is an object of its own
        std::uint16_t name;
        std::uint16_t file;
        std::uint16_t line_table;
        std::uint16_t first_line;
        std::uint16_t end_of_prologue;
    };
    struct String {
        std::uint16_t ascii_data;
        std::uint16_t other_data;
    };

    unsigned minor;
    Thread thread;
    Frame frame;
    Code code;
    String string;
};

inline constexpr std::array<Layout, 5> layouts{{
    {10,
     {176, 24, Layout::absent},
     {24, 32, 96, Layout::absent},
     {176, 48, 112, 104, 120, 40, Layout::absent},
     {48, 72}},
    {11, {152, 56, 8}, {48, 32, 56, 69}, {184, Layout::absent, 128, 112, 136, 72, 168}, {48, 72}},
    {12, {136, 56, 0}, {8, 0, 56, 70}, {192, Layout::absent, 128, 112, 136, 68, 176}, {40, 56}},
    {13, {152, 72, Layout::absent}, {8, 0, 56, 70}, {200, Layout::absent, 128, 112, 136, 68, 184}, {40, 56}},
    {14, {152, 72, Layout::absent}, {8, 0, 56, 74}, {208, Layout::absent, 128, 112, 136, 68, 192}, {40, 56}},
}};

/// `Py_Version` came with 3.11. Without it, 3.10 is known by `PyModule_AddObjectRef`, which came with that.
inline constexpr std::uint64_t version_3_10 = 0x030a00f0;

/// In `PyCode_Type`. A free-threaded build, or one that traces references, has something else there.
inline constexpr std::uint64_t instance_size_field = 32;

/// Null for another version, an alpha or a beta, and a build whose code objects have another size.
constexpr const Layout* layout_of(std::uint64_t version, std::uint64_t code_size) {
    constexpr std::uint64_t release_candidate = 0xc;
    for (const Layout& layout : layouts) {
        if (version >> 16 == (0x300 | layout.minor) && (version >> 4 & 0xf) >= release_candidate &&
            code_size == layout.code.size) {
            return &layout;
        }
    }
    return nullptr;
}

} // namespace memsample::agent::python
