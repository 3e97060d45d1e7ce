#pragma once

// What a session holds beside its samples. docs/file-format.md describes every field.
// Enum values are stored, so they never change. Times are nanoseconds of CLOCK_MONOTONIC.

#include "model/enum_names.hpp"
#include "model/machine_records.hpp"

#include <array>
#include <cstdint>
#include <string>

namespace memsample {

/// Refers to a row of another table. Ids count from 1; 0 means none.
using Id = std::uint32_t;

enum class Source : std::uint8_t { other, timer, faults, pebs, ibs, bursts, trace };
template <> struct EnumNames<Source> {
    static constexpr std::array names{"other", "timer", "faults", "pebs", "ibs", "bursts", "trace"};
};

constexpr bool is_hardware(Source source) {
    return source == Source::pebs || source == Source::ibs;
}
/// Whether it sees every access while it runs, and so their reuse.
constexpr bool is_exact(Source source) {
    return source == Source::bursts || source == Source::trace;
}

/// What a sample's weight counts. Time is in nanoseconds. No stream is stored in cycles: they are what an analysis
/// gets when it weighs accesses by their latency.
enum class Unit : std::uint8_t { events, time, accesses, cycles };
template <> struct EnumNames<Unit> { static constexpr std::array names{"events", "time", "accesses", "cycles"}; };

/// An instruction that reads and writes one place is a store.
enum class AccessKind : std::uint8_t { unknown, load, store };
template <> struct EnumNames<AccessKind> { static constexpr std::array names{"unknown", "load", "store"}; };

enum class RegionKind : std::uint8_t {
    unknown,
    anonymous,
    heap,
    stack,
    file,
    image,
    block,         ///< one block from the allocator
    mapped_block,  ///< one from the program's own mmap
    small_blocks,  ///< all the tracked ones of one call chain; it has no bounds
    neighbourhood, ///< untracked blocks, for a while, among the tracked ones that its Neighbours describe
    named_range,
    thread_locals, ///< one thread's copy of a binary's thread-local variables
};

/// The part that an access plays in the flow of calls. Only a trace tells.
enum class SiteRole : std::uint8_t {
    none,
    call,            ///< stores the return address
    function_return, ///< loads it
    stub_jump,       ///< loads the target of a jump through a fixed place, as a PLT entry does
};

/// What a recording gave up to stay small.
enum class Reduction : std::uint8_t { none, approximate, representative };
template <> struct EnumNames<Reduction> { static constexpr std::array names{"none", "approximate", "representative"}; };

enum class GapKind : std::uint8_t { lost, throttled, paused, cut };
template <> struct EnumNames<GapKind> { static constexpr std::array names{"lost", "throttled", "paused", "cut"}; };

struct Run {
    std::string run_id;
    std::string command; ///< quoted for a shell
    std::string directory;
    std::string host;
    std::string kernel;
    std::string cpu_model;
    std::string writer;
    std::uint64_t start_time = 0;
    std::uint64_t wall_time = 0; ///< CLOCK_REALTIME at start_time; 0 if unknown
    std::uint32_t cpus = 0;
    bool imported = false;
    std::string target;              ///< what was attached to, in words; empty if a command was launched
    std::uint32_t rank_plus_one = 0; ///< in an MPI job; 0 outside one
    std::uint32_t ranks = 0;         ///< of the job; 0 if unknown
    std::string job;                 ///< equal in all the ranks of one launch; may be empty
    std::uint32_t sequence = 0;      ///< among rotated files, from 1; 0 if there is only one

    const std::string& subject() const { return target.empty() ? command : target; }
    /// Whether memsample started the command itself, and on its own, so that it can do so again.
    bool can_run_again() const { return !command.empty() && !imported && target.empty() && ranks <= 1; }
};

/// One of the files that were joined into this session.
struct SessionPart {
    std::string name;
    std::string host;
    std::uint32_t rank_plus_one = 0;
    std::uint32_t sequence = 0;
    std::uint64_t start_time = 0;
    std::uint64_t end_time = 0;
    std::string warning; ///< what is missing from it; empty if it is whole

    void add_warning(const std::string& sentence) { warning += (warning.empty() ? "" : " ") + sentence; }
};

struct Ending {
    std::uint64_t time = 0;
    bool has_usage = false;
    std::uint64_t user_time = 0;
    std::uint64_t system_time = 0;
    std::uint64_t watched_time = 0; ///< the program's CPU time while sampling was on
    std::uint64_t recorder_time = 0;
    bool has_status = false;
    std::uint32_t status = 0; ///< as a shell reports it
    std::uint64_t threads = 0;
    std::uint64_t sampling_time = 0; ///< estimated: what taking the samples took from the program
    std::uint64_t burst_time = 0;    ///< estimated: what bursts took from it
    bool was_traced = false;         ///< so its times are the tracer's, at a cost that isn't known
    std::uint64_t peak_bytes = 0;    ///< resident, in its largest process; 0 if unknown
};

struct Note {
    std::string text;
};

struct Stream {
    Id id = 0;
    Source source = Source::other;
    Unit unit = Unit::events;
    std::string event;
    std::uint64_t period = 0;      ///< 0 where the kernel varies it to hold a frequency
    std::uint64_t frequency = 0;   ///< asked for, where period is 0
    std::uint64_t sample_cost = 0; ///< estimated nanoseconds that one sample takes from the program
    std::uint32_t min_latency = 0; ///< loads faster than this many cycles are not sampled
    std::string filter;            ///< the options that limit a trace
    Reduction reduction = Reduction::none;
    bool has_kernel = false;      ///< kernel code is sampled too
    bool counts_cycles = false;   ///< IBS's periods are cycles, as `perf mem` has them, and not operations
    std::uint32_t page_bytes = 0; ///< of the machine whose faults these are; 0 if unknown
};

/// A stretch in which samples are missing.
struct Gap {
    Id stream = 0; ///< 0: all streams
    GapKind kind = GapKind::lost;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t records = 0;
};

/// Running totals for the whole program, in user space. One that wasn't counted stays 0.
struct Counters {
    std::uint64_t time = 0;
    std::uint64_t faults = 0;
    std::uint64_t cycles = 0;
    std::uint64_t instructions = 0;
};

/// A stretch of one thread in which every access was seen. Its samples are drawn evenly from those.
struct Burst {
    Id id = 0;
    Id thread = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t accesses = 0;
    std::uint64_t lines = 0;          ///< the different ones that it touched
    std::uint64_t pace = 0;           ///< the thread's accesses in a millisecond, just before
    std::uint64_t resident_bytes = 0; ///< of its process; 0 if unknown
    std::uint64_t samples = 0;        ///< the accesses that were kept
    /// What its thread and those that ran beside it touch, in percent of its own footprint; 0 if unknown.
    std::uint32_t company = 0;
    std::uint64_t counted_pace = 0; ///< what `pace` was before the cost of counting was taken out; 0 if unknown
};

/// A stretch of one thread that `--representative` kept in full.
struct DetailWindow {
    Id id = 0;
    Id stream = 0;
    Id thread = 0;               ///< 0: all threads
    std::uint32_t behaviour = 0; ///< the recorder's number for what the program was doing, from 1
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t rows = 0;
    std::uint64_t iterations = 0; ///< whole ones in it; 0 if no period was found
    std::uint64_t period = 0;     ///< of one, when not traced; 0 if unknown
    std::uint64_t stands_for = 0; ///< rows of the whole run, its own included; estimated
    std::uint64_t fewest = 0;     ///< with `most`, the range of that estimate
    std::uint64_t most = 0;
    std::uint64_t unlike = 0;     ///< of `stands_for`: where the program did something else, which has no window
    std::uint64_t unseen = 0;     ///< its rows whose line's last use, if any, was not traced
    std::uint64_t seen_lines = 0; ///< the different ones that were traced up to its start
    /// From 1. A behaviour's windows from one probe were chosen to be right together. With 0, each stands alone.
    std::uint32_t probe = 0;
    std::uint32_t rank_plus_one =
        0; ///< only where the ranks agreed on it; `behaviour` is then the number of their choice
    std::uint64_t first_iteration = 0; ///< likewise; from 1

    /// How many of the run's rows it counts as. It never counts as fewer than it has.
    std::uint64_t estimated_rows() const { return stands_for > rows ? stands_for : rows; }
    /// What each of its rows weighs.
    double weight() const { return rows > 0 ? static_cast<double>(estimated_rows()) / static_cast<double>(rows) : 1; }
};

/// One rank's part in a window that the ranks agreed on.
struct AgreedWindow {
    std::uint32_t choice = 0; ///< from 1, and the same in all ranks
    std::uint32_t rank = 0;
    std::uint32_t leader = 0; ///< the rank that kept the window for this one; itself, if it did
    std::uint32_t cluster_size = 0;
    bool is_outlier = false;
    bool counts_repeats = false; ///< its iterations are the rank's own count, and not that of the job's collectives
    std::uint64_t first_iteration = 0;
    std::uint64_t iterations = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
};

/// How one site's address moved from each of its accesses to the next. A later row replaces an earlier one.
struct Pattern {
    Id id = 0; ///< the site's
    std::uint64_t steps = 0;
    std::uint64_t matches = 0; ///< the steps that were `stride`
    std::int64_t stride = 0;
};

/// Something that bursts or a trace could not follow.
struct Untraced {
    std::string reason;
    std::uint64_t count = 0;
    std::uint64_t first_time = 0;
    std::string first_name; ///< of the program or the thread
};

/// The program's own name for what it does from `time` on. An empty one ends the last.
struct PhaseMark {
    std::uint64_t time = 0;
    std::string name;
};

/// One run of an overhead comparison.
struct Trial {
    std::string mode;
    std::uint32_t round = 0;
    std::uint64_t time = 0;
    std::uint32_t status = 0;
    std::uint64_t peak_rss = 0;
    std::uint64_t file_size = 0;
    Source source = Source::other; ///< other, unless memsample recorded it
    std::uint64_t rate = 0;        ///< samples a second of CPU time
};

/// One address space: an exec starts a new Process with the same pid.
struct Process {
    Id id = 0;
    std::uint32_t pid = 0;
    Id parent = 0;
    std::uint64_t start_time = 0;
    std::string command;
    std::string user; ///< a name, or else a number; empty if unknown
    std::string cgroup;
    std::uint32_t rank_plus_one = 0;
    std::string host; ///< only where several were joined
};

struct Thread {
    Id id = 0;
    Id process = 0;
    std::uint32_t tid = 0;
    std::string name;
};

/// A binary, or one process's anonymous code.
struct Module {
    Id id = 0;
    std::string path;
    std::string build_id;        ///< hexadecimal; may be empty
    std::uint64_t file_size = 0; ///< with file_time, identifies a binary that has no build id
    std::uint64_t file_time = 0;
    bool was_read = false;       ///< the binary was at hand, so code_shift is known
    std::int64_t code_shift = 0; ///< its code's link-time address minus its file offset
    std::string runtime;         ///< that generates anonymous code, if it is a known one
    bool is_python = false;      ///< it is a file of source, whose sites are lines
};

/// That of the samples in the agent and the recorder.
inline constexpr std::string_view own_code_module = "[memsample]";
inline constexpr std::string_view anonymous_code_module = "[anonymous code]";

/// A stretch of one address space that samples touched.
struct Region {
    Id id = 0;
    Id process = 0;
    RegionKind kind = RegionKind::unknown;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string name;
    std::uint32_t tid = 0;    ///< a stack's owner, if known
    Id module = 0;            ///< whose variables may lie here
    std::uint64_t base = 0;   ///< what the module's Variable offsets count from
    Id call = 0;              ///< that allocated it
    std::uint64_t birth = 0;  ///< of a block, in microseconds
    std::uint64_t death = 0;  ///< likewise; 0 while it lives
    std::uint64_t offset = 0; ///< of `start`, in its file or shared memory

    /// Small blocks that are counted together have no start or end of their own.
    bool has_bounds() const { return kind != RegionKind::small_blocks && kind != RegionKind::neighbourhood; }
};

/// An instruction, and the way in which it touched memory.
struct Site {
    Id id = 0;
    Id module = 0;
    std::uint64_t offset = 0;        ///< in the module's file; the address itself in anonymous code
    std::uint64_t into_function = 0; ///< 1 + the distance from its function's start; 0 if unknown
    AccessKind kind = AccessKind::unknown;
    std::uint16_t size = 0;
    bool inferred = false;  ///< its samples' addresses were deduced, not observed
    bool in_tracer = false; ///< its samples were taken in the tracer's copy of this code
    SiteRole role = SiteRole::none;
    Id called_from = 0; ///< the calls that led here from the line that is charged; 0 if its own code tells that
};

/// A node of the tree of call chains.
struct Call {
    Id id = 0;
    Id caller = 0;
    Id site = 0;
};

struct Text {
    Id id = 0;
    std::string text;
};

/// One step of a site's inline chain. Depth 0 is the innermost, and starts the chain anew.
struct Frame {
    Id site = 0;
    std::uint32_t depth = 0;
    Id function = 0;
    Id file = 0;
    std::uint32_t line = 0;
};

/// A thread-local variable has no address in its binary. Its offset is this, plus its place in the binary's
/// thread-local data.
inline constexpr std::int64_t thread_local_origin = std::int64_t{1} << 48;

struct Variable {
    Id module = 0;
    std::int64_t offset = 0;
    std::uint64_t size = 0;
    Id name = 0;
    Id file = 0;
    std::uint32_t line = 0;
    Id type = 0;      ///< its own, or that of its elements
    Id type_name = 0; ///< likewise, as the source spells it; a scalar has one too
    std::uint64_t element_bytes = 0;
};

} // namespace memsample
