#pragma once

// The memory that the recorder shares with every traced process: a Channel, small segments for notes,
// large ones for the tracer, and the chosen code.
//
// An agent claims a free segment, fills in its Owner, and sets its state. It appends to it, and
// publishes by raising `used`. Once it sets `closed` it never touches the segment again. Only the
// recorder frees segments. Nothing here takes a lock, so a process may die at any point, and the
// recorder checks all that it reads.

#include "protocol/change_plan.hpp"
#include "protocol/id_board.hpp"
#include "protocol/note.hpp"
#include "protocol/obstacle.hpp"
#include "protocol/recipe.hpp"
#include "support/page_size.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <string_view>

namespace memsample::agent {

inline constexpr std::string_view file_name = "libmemsample-agent.so";
/// The agent without its tracer, for where only the heap is wanted.
inline constexpr std::string_view heap_file_name = "libmemsample-heap.so";
inline constexpr std::string_view mpi_file_name = "libmemsample-mpi.so";
/// The same, for --agree. That it is loaded tells a rank to take part, even if its recorder has gone by then.
inline constexpr std::string_view agree_file_name = "libmemsample-agree.so";
/// It changes the program, and so goes only into the runs of `memsample try`.
inline constexpr std::string_view try_file_name = "libmemsample-try.so";
/// The kernel adds to the name of a file that has been replaced.
constexpr bool is_agent_file(std::string_view name) {
    return name.starts_with(file_name) || name.starts_with(heap_file_name) || name.starts_with(mpi_file_name) ||
           name.starts_with(agree_file_name);
}
constexpr bool is_channel_file(std::string_view path) {
    return path.starts_with("/memfd:memsample-channel");
}

/// The last entry of a traced program's environment, until its agent removes it. It holds a path to the channel.
inline constexpr std::string_view channel_variable = "MEMSAMPLE_CHANNEL=";
inline constexpr std::string_view preload_variable = "LD_PRELOAD=";

/// Asks a thread to start a burst. glibc keeps this signal for cancelling threads: it lets no program
/// block, catch or wait for it, and its own handler ignores other senders.
inline constexpr int tick_signal = 32;

/// A tick that finds the user's queue of signals full turns into SIGIO, so ticks pause well before that.
constexpr bool is_signal_queue_crowded(std::uint64_t queued, std::uint64_t limit) {
    return limit < 256 || queued > limit / 2;
}

/// Changes with anything in this folder.
inline constexpr std::uint32_t protocol_version = 10;
inline constexpr std::size_t segment_bytes = 256 << 10;
inline constexpr std::size_t segment_count = 4096;
/// Numbered after the large segments.
inline constexpr std::size_t note_segment_bytes = 8 << 10;
inline constexpr std::size_t note_segment_count = 8192;
inline constexpr std::size_t all_segment_count = segment_count + note_segment_count;
inline constexpr std::uint32_t no_segment = UINT32_MAX;
inline constexpr std::size_t cache_code_bytes = 256 << 20;

// Bits of Channel::paused.
inline constexpr std::uint32_t paused_for_now = 1;
inline constexpr std::uint32_t paused_for_good = 2;
inline constexpr std::uint32_t paused_by_program = 4;
inline constexpr std::uint32_t paused_between_probes = 8;

enum class Mode : std::uint8_t { heap_only, bursts, trace, discard };
constexpr bool is_trace(Mode mode) {
    return mode == Mode::trace || mode == Mode::discard;
}

enum class SegmentState : std::uint8_t { free, claimed, pieces, recipes };

struct Owner {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    std::uint32_t cache = 0;        ///< which code cache; each numbers its recipes from 0
    std::uint32_t first_recipe = 0; ///< in a segment of recipes
    std::uint64_t cache_address = 0;
    std::uint64_t claimed_at = 0;
};

struct alignas(64) SegmentHeader {
    Owner owner;
    std::atomic<std::uint32_t> used;
    std::atomic<std::uint32_t> closed;
};

enum class PieceKind : std::uint16_t { records, entered, burst_start, burst_end, note };

/// A stretch of one thread's run, followed by its records and padded to a multiple of 8 bytes.
/// A thread's pieces have rising end times.
struct Piece {
    PieceKind kind = PieceKind::records;
    std::uint16_t follows_wait = 0; ///< for the recorder
    std::uint32_t bytes = 0;
    std::uint64_t start_time = 0;
    std::uint64_t end_time = 0;
    std::uint64_t thread_pointer = 0;
};

/// The body of a burst_start piece.
struct BurstStart {
    std::uint64_t native_time = 0;    ///< the thread's user time since its last burst
    std::uint64_t paced_accesses = 0; ///< so many accesses, counted and not recorded, took `paced_time`
    std::uint64_t paced_time = 0;
    std::uint64_t unrecorded = 0; ///< all that were counted
    std::uint64_t planned_bytes = 0;
    std::uint64_t native_cpu_time = 0; ///< like `native_time`, with that in the kernel
    std::uint64_t native_faults = 0;   ///< page faults in that time
    std::uint64_t paced_faults = 0;    ///< those in `paced_time`
};

/// The body of a burst_end piece.
struct BurstEnd {
    std::uint64_t cost = 0; ///< estimated CPU time added
};

/// Code to trace, by its offsets in a file.
struct ChosenCode {
    std::uint32_t file = 0;
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
};

constexpr std::uint64_t hash_path(std::string_view path) {
    std::uint64_t hash = 0;
    for (const char byte : path) {
        hash = (hash + static_cast<unsigned char>(byte)) * 0x9e3779b97f4a7c15 ^ hash >> 31;
    }
    return hash;
}

/// Written by the recorder before the program starts.
struct Settings {
    std::uint32_t version = protocol_version;
    Mode mode = Mode::bursts;
    bool forces_bursts = false; ///< one at every tick, whatever it costs
    bool is_selective = false;
    bool names_python = false;
    bool agrees = false;             ///< with the other ranks, on what to trace
    bool ticks_outlive_exec = false; ///< as they do before Linux 5.13
    std::uint32_t budget_millionths = 0;
    std::uint32_t backlog_limit = 0;
    std::uint32_t seccomp_filters = 0; ///< that the recorder itself runs under
    std::uint32_t chosen_file_count = 0;
    std::uint32_t chosen_code_count = 0;
    std::uint64_t tick_period = 0;
    std::uint64_t pid_namespace = 0;
    FileIdentity loader; ///< the recorder's own
    HeapSettings heap;
    std::array<char, 1024> agent_path{};
    std::array<char, 1024> companion_path{}; ///< of the MPI hooks or an allocator, to preload too; may be empty
    std::array<char, 64> channel_path{};
};

struct ObstacleLog {
    std::atomic<std::uint64_t> count;
    std::atomic<std::uint64_t> first_time;
    std::array<char, 112> first_name; ///< of the program or the thread
};

enum class ThreadFlag : std::uint8_t {
    is_ready,  ///< from its agent: it has a stack for ticks
    is_ticked, ///< from the recorder: it has ticks, and breakpoints where it could enter a sandbox
};

enum class ProcessFlag : std::uint8_t {
    wants_no_ticks, ///< from its agent
    gets_no_ticks,  ///< the recorder's answer
    is_sandboxed,   ///< from the recorder: the agent must make no system call
};

struct Channel {
    std::array<SegmentHeader, all_segment_count> headers;
    /// A robust mutex, held by the recorder for as long as it listens. Its first word has the holder's id.
    std::array<std::atomic<std::uint32_t>, 16> listener;
    Settings settings;
    std::atomic<std::uint32_t> paused;
    std::atomic<std::uint64_t> resumed_at;
    std::atomic<std::uint64_t> longest_burst; ///< in bytes of records
    std::atomic<std::uint32_t> last_cache;
    std::atomic<std::uint32_t> agents_started;
    std::atomic<std::int64_t> credit; ///< CPU time that all bursts together may still cost
    /// Closed large segments of pieces that are not yet free. A futex.
    std::atomic<std::uint32_t> backlog;
    std::atomic<std::uint32_t> note_backlog;    ///< likewise, of small ones
    std::atomic<std::uint32_t> code_is_patched; ///< a process writes to code through /proc or ptrace
    std::atomic<std::uint32_t> epoch;           ///< rises every 20 ms
    std::atomic<std::uint64_t> lost_notes;
    std::array<ObstacleLog, obstacle_count> obstacles;
    std::array<std::atomic<SegmentState>, all_segment_count> states;
    IdBoard<ThreadFlag> threads;
    IdBoard<ProcessFlag> processes;
    std::array<std::uint64_t, 1024> chosen_files; ///< hashes of their real paths
    ChangePlan change_plan;
    ChangeTally change_tally;
    WorkBoard work;

    static constexpr std::size_t most_chosen_code = 1 << 20;

    static constexpr bool holds_notes(std::size_t segment) { return segment >= segment_count; }
    static constexpr std::size_t bytes_of(std::size_t segment) {
        return holds_notes(segment) ? note_segment_bytes : segment_bytes;
    }
    /// The small segments lie first, so that a process without a tracer maps only those.
    static constexpr std::size_t bytes_before(std::size_t segment) {
        const std::size_t notes = (sizeof(Channel) / largest_page_bytes + 1) * largest_page_bytes;
        return holds_notes(segment) ? notes + (segment - segment_count) * note_segment_bytes
                                    : notes + note_segment_count * note_segment_bytes + segment * segment_bytes;
    }
    static constexpr std::size_t bytes_before_chosen_code() { return bytes_before(0) + segment_count * segment_bytes; }
    static constexpr std::size_t mapped_bytes() {
        return bytes_before_chosen_code() + most_chosen_code * sizeof(ChosenCode);
    }

    std::uint8_t* segment(std::size_t index) { return reinterpret_cast<std::uint8_t*>(this) + bytes_before(index); }
    /// In order of file and offset, and apart.
    ChosenCode* chosen_code() {
        return reinterpret_cast<ChosenCode*>(reinterpret_cast<std::uint8_t*>(this) + bytes_before_chosen_code());
    }
};

} // namespace memsample::agent
