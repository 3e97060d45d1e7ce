#pragma once

// What the agent tells of a program's heap, and what the program tells through memsample.h.

#include "protocol/agreement.hpp"

#include <array>
#include <cstdint>

namespace memsample::agent {

enum class HeapMode : std::uint8_t { off, sampled, all };

/// A block of this size or more is always tracked.
inline constexpr std::uint64_t large_block_bytes = 64 << 10;
inline constexpr std::size_t max_chain_depth = 96;
inline constexpr std::size_t max_name_bytes = 200;

/// While the agent reads the clock, some registers hold this. So a sample in the vDSO tells whose it is.
inline constexpr std::uint64_t own_call_mark = 0x6d65'6d73'616d'706c;

struct HeapSettings {
    HeapMode mode = HeapMode::off;
    bool may_throttle = true;
    std::uint64_t interval = large_block_bytes; ///< the mean bytes between two samples
    /// If not 0, the interval is the estimated live heap over this, but at least `interval`.
    std::uint64_t wanted_samples = 0;
    std::uint64_t seed = 0;
};

enum class NoteKind : std::uint8_t {
    allocated, ///< return addresses follow, innermost first
    mapped,    ///< likewise
    remapped,  ///< likewise; it counts if the thread has just unmapped tracked memory
    freed,
    unmapped,
    named_range, ///< the name follows; with none, the range is forgotten
    phase,       ///< the name follows
    paused,
    resumed,
    message,        ///< an MpiCall follows, which has just ended
    freed_together, ///< all the blocks that start in the range
    frees_unseen,   ///< from now on, any block of the process may be freed with no note
    own_memory,     ///< the range is the agent's
    python_line,    ///< a PythonLine follows, and then the code points of its function's name and of its file's
    agreement,      ///< an AgreementEvent follows
};

/// A chain may end with the keys of Python lines, innermost first. Their two highest bits tell them from return
/// addresses and from a sketch.
constexpr std::uint64_t python_key_of(std::uint64_t hash) {
    return hash >> 2 | std::uint64_t{1} << 62;
}
constexpr bool is_python_key(std::uint64_t word) {
    return word >> 62 == 1;
}
inline constexpr std::size_t max_python_depth = max_chain_depth - 8;

struct PythonLine {
    std::uint64_t key = 0;
    std::uint32_t line = 0;
    std::uint16_t name_bytes = 0;
    std::uint8_t name_width = 0; ///< of a code point
    std::uint8_t file_width = 0;
};

/// What the MPI library hands to `memsample_annotate`, as its start.
struct MpiCall {
    static constexpr int request = 5;
    enum class Kind : std::uint32_t { send, receive, collective, wait };

    std::uint64_t start = 0; ///< 0 if its time counts in another call
    std::uint64_t return_address = 0;
    std::uint64_t buffer = 0;
    std::uint64_t bytes = 0;
    std::uint32_t peer_plus_one = 0;
    Kind kind = Kind::send;
    std::array<char, 32> function{};
    Steps steps; ///< once it has ended; they are counted only under --agree
};

/// The start of a note piece's body.
struct Note {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t interval = 0; ///< of its thread's sampling; 0 if all blocks like it are tracked
    NoteKind kind = NoteKind::allocated;
    std::uint8_t is_certain = 1;        ///< it was tracked by rule, and not by chance
    std::uint8_t may_be_in_mapping = 0; ///< its allocator may have got its memory through the hooks
};

} // namespace memsample::agent
