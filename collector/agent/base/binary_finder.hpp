#pragma once

// Which loaded binary holds an address. It takes no lock and allocates nothing, so any hook or handler can ask.

#include <link.h>

#include <array>
#include <cstdint>
#include <span>

namespace memsample::agent {

/// It has the layout of `dl_find_object`, which glibc's headers have only since 2.35.
struct LoadedBinary {
    std::uint64_t flags = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    const link_map* map = nullptr;
    const std::uint8_t* known_unwind_index = nullptr;
    std::array<std::uint64_t, 7> reserved{};

    /// Its .eh_frame_hdr; null if it has none. Only for a binary that no other thread may be unloading.
    const std::uint8_t* unwind_index() const;
};

/// Once, while the program has only its first libraries.
void start_binary_finder();
/// False if the loader has mapped nothing there. The caller gives the room, which would be most of a frame.
bool find_binary(std::uint64_t address, LoadedBinary& found);

/// Of the binary that is mapped at `start`; empty if they are not in its first page.
std::span<const Elf64_Phdr> program_headers_at(std::uint64_t start);

} // namespace memsample::agent
