#include "models/column_words.hpp"

#include "models/qt_text.hpp"

#include <map>

namespace memsample {
namespace {

struct KnownHeading {
    const char* title;
    const char* tip;
    bool is_name = false;
};

/// By the heading that a terminal gets.
const std::map<std::string_view, KnownHeading> known_headings{
    {"function",
     {"Function", "The function that the samples are charged to. Library code counts for the line that uses it.",
      true}},
    {"source", {"Source line", "The file and the line.", true}},
    {"object", {"Object", "A variable, a heap block, a stack or a mapping.", true}},
    {"allocation",
     {"Allocated by", "The line that asked for the memory, with the caller that tells it from others.", true}},
    {"field", {"Field", "A member of the struct.", true}},
    {"type", {"Type", "The struct or class.", true}},
    {"name", {"Name", "What the row is about.", true}},
    {"phase", {"Phase", "A stretch of like behaviour, by its number.", true}},
    {"level", {"Level", "Where the hardware found the data.", true}},
    {"mapping", {"Mapping", "A large stretch of mapped memory.", true}},
    {"command", {"Command", "The program.", true}},
    {"call", {"MPI call", "The MPI function.", true}},
    {"change", {"Change", "What was changed, or by how much the cost changed."}},
    {"mode", {"Mode", "How the program was recorded."}},
    {"cache line", {"Cache line", "The address of the 64 bytes that threads contend for."}},
    {"rank", {"Rank", "The MPI rank.", true}},
    {"cluster", {"Cluster", "Ranks that behave alike have the same number."}},
    {"module", {"Binary", "The program or library.", true}},
    {"thread", {"Thread", "The thread's name.", true}},
    {"caller", {"Caller", "The function that made the call.", true}},
    {"user", {"User", "Who ran it."}},
    {"cgroup", {"Cgroup", "The control group that it ran in."}},
    {"session", {"Session", "The file, or a folder of them.", true}},
    {"share", {"Share", "The row's part of all the selected samples, by their weight."}},
    {"own share", {"Own share", "The part that is in the function itself, without what it calls."}},
    {"of wait", {"Share of wait", "The row's part of the time that sampled loads waited."}},
    {"of time", {"Share of time", "The row's part of the CPU time, from the timer."}},
    {"of loads", {"Share of loads", "The row's part of the sampled loads."}},
    {"of stores", {"Share of stores", "The row's part of the sampled stores."}},
    {"95% range", {"95% range", "The figure to its left is uncertain. The truth lies in this range, 95 times in 100."}},
    {"95% from", {"95% low", "The lower end of the 95% range."}},
    {"time", {"Time", "The time that the row stands for."}},
    {"samples", {"Samples", "How many samples the row has. Few mean a wide range."}},
    {"loads", {"Loads", "Samples of reads."}},
    {"stores", {"Stores", "Samples of writes."}},
    {"accesses", {"Accesses", "Loads and stores."}},
    {"events", {"Events", "What the samples stand for."}},
    {"cycles (est.)", {"Cycles waited (estimate)", "Each sample's latency times its period."}},
    {"in all (est.)", {"Accesses (estimate)", "What the samples stand for."}},
    {"own", {"Own accesses", "Those of the function itself, without what it calls."}},
    {"calls", {"Calls", "How often it was called."}},
    {"via", {"Through", "The library code that ran on this line's behalf."}},
    {"called at", {"Called at", "The line that made the call."}},
    {"top object", {"Main object", "The data that most of the row's samples touched."}},
    {"top access", {"Main line", "The code that touched it most."}},
    {"top function", {"Main function", "The function with most of the row's samples."}},
    {"pattern", {"Pattern", "How the address moves from one access to the next. A stride is in bytes."}},
    {"L1 miss", {"Misses L1", "The predicted part of the row's accesses that miss the first cache."}},
    {"L2 miss", {"Misses L2", "The predicted part of the row's accesses that miss the second cache."}},
    {"L3 miss", {"Misses L3", "The predicted part of the row's accesses that miss the third cache."}},
    {"misses", {"Misses", "Predicted misses in this cache."}},
    {"miss ratio", {"Miss ratio", "The predicted part of the row's accesses that miss the chosen cache."}},
    {"missed L1", {"Missed L1", "The part of the stores that the hardware saw miss the first cache."}},
    {"conflict", {"Conflict misses", "The part of the accesses that miss only because their lines want the same set."}},
    {"TLB miss", {"TLB misses", "The part of the accesses whose page had to be looked up in the page tables."}},
    {"split", {"Split accesses", "The part of the accesses that lie across two cache lines."}},
    {"line use", {"Line use", "How much of each fetched cache line is used before it is evicted."}},
    {"fetches", {"Fetched", "The bytes a second that come into the first cache."}},
    {"first touch",
     {"First touch",
      "Misses of lines that were never used before. Only a full trace tells them from the next column."}},
    {"capacity", {"Too large", "Misses of lines that the cache had no room to keep."}},
    {"in conflict", {"Conflict", "Misses that a cache without sets would not have."}},
    {"invalidated", {"Shared", "Misses of lines that another thread wrote to."}},
    {"unhidden", {"Not prefetched", "The misses that no prefetcher hides."}},
    {"page walks", {"TLB misses", "Accesses whose page had to be looked up in the page tables."}},
    {"latency", {"Latency", "The mean cycles that a sampled load took."}},
    {"levels", {"Served by", "The levels that most of the row's loads came from."}},
    {"wait by level", {"Wait by level", "The levels that most of the wait was for."}},
    {"HITM", {"From another core", "Loads that found the line modified in another core's cache."}},
    {"locked", {"Locked", "Atomic accesses."}},
    {"id", {"Id", "The object's number in this session."}},
    {"kind", {"Kind", "What sort of thing the row is."}},
    {"size", {"Size", "How large it is."}},
    {"bytes", {"Bytes", "How much was moved."}},
    {"allocated by", {"Allocated by", "The line that asked for the memory."}},
    {"named", {"Named", "Small blocks are named by an estimate, from the tracked blocks around them."}},
    {"born", {"Allocated at", "When it was allocated."}},
    {"freed", {"Freed at", "When it was freed."}},
    {"in use (est.)", {"In use (estimate)", "The bytes that are really touched, from how often samples repeat."}},
    {"at least", {"At least", "The lower end of the 95% range."}},
    {"at most", {"At most", "The upper end of the 95% range."}},
    {"fits in", {"Fits in", "The smallest cache that holds the bytes in use."}},
    {"huge pages", {"In huge pages", "The part of its resident memory that is in huge pages."}},
    {"resident", {"Resident", "The bytes that are in RAM."}},
    {"hot (est.)", {"Hot (estimate)", "The bytes that the samples suggest are in use."}},
    {"in steps of", {"Resolution", "The estimate is made of blocks of this size."}},
    {"touched", {"Touched", "The bytes that the page tables show as used."}},
    {"cold", {"Cold", "The bytes that were not used."}},
    {"hot", {"Hot", "The bytes that were used."}},
    {"touched since", {"Touched since", "The start of the time for which touches were measured."}},
    {"accessed by", {"Accessed by", "The functions with most of the samples there."}},
    {"padding", {"Padding", "The bytes that belong to no member."}},
    {"offset", {"Offset", "Bytes from the start."}},
    {"of", {"Of", "The size of the whole struct."}},
    {"fields", {"Fields", "The members that lie in the line."}},
    {"state", {"State", "Whether the member is used."}},
    {"threads", {"Threads", "How many threads have samples here."}},
    {"writers", {"Writers", "How many of the threads write."}},
    {"access", {"Access", "Whether it reads or writes."}},
    {"pid", {"Process id", "The process's number."}},
    {"tid", {"Thread id", "The thread's number."}},
    {"processes", {"Processes", "How many processes have samples here."}},
    {"host", {"Host", "The machine."}},
    {"from", {"From", "Where it starts or comes from."}},
    {"to", {"To", "Where it ends."}},
    {"elapsed", {"Elapsed", "Its length by the clock."}},
    {"faults", {"Page faults", "Those of the whole program in this time."}},
    {"IPC", {"Instructions a cycle", "Those of the whole program in this time."}},
    {"ranks", {"Ranks", "The MPI ranks."}},
    {"kept by", {"Kept by", "The rank that kept the agreed window."}},
    {"for ranks", {"For ranks", "The ranks that this rank's window stands for."}},
    {"window", {"Window", "The number of the window that the ranks agreed on."}},
    {"from iteration", {"From iteration", "The first iteration in it, as the calls of MPI count them."}},
    {"counted by", {"Counted by", "Whether the job's collectives mark its iterations, or each rank's repeated calls."}},
    {"typical rank", {"Typical rank", "The one that is most like the others of its cluster."}},
    {"is", {"Is", "Whether it is typical or stands out."}},
    {"in MPI", {"In MPI", "The part of its time that is spent in MPI calls."}},
    {"distance", {"Distance", "How unlike the typical rank it is, from 0 to 1."}},
    {"difference", {"Difference", "What sets it apart most."}},
    {"peer", {"Peer", "The rank at the other end."}},
    {"before", {"Baseline", "The cost in the earlier runs."}},
    {"after", {"This run", "The cost in the later runs."}},
    {"verdict", {"Verdict", "What the figures come to."}},
    {"result", {"Result", "Whether the change made a difference beyond noise."}},
    {"speed-up", {"Speed-up", "Measured, of the whole run. 2 is twice as fast."}},
    {"pairs", {"Pairs of runs", "Each pair has one run with the change and one without."}},
    {"peak memory", {"Peak memory", "Resident, in the largest process."}},
    {"by", {"Grew by", "The change of the peak memory."}},
    {"same output", {"Same output", "Whether the program printed the same with the change."}},
    {"address", {"Address", "Where it lies in memory."}},
    {"instruction", {"Instruction", "In Intel's syntax."}},
    {"line", {"Line", "The line's number."}},
    {"text", {"Text", "The source as it is now."}},
    {"event", {"Event", "What the kernel was asked to sample."}},
    {"with address", {"With an address", "The samples whose data address is known."}},
    {"inferred", {"Inferred", "The samples whose address was deduced, and not observed."}},
    {"object only", {"Object only", "The samples that name an object, but no address in it."}},
    {"lost", {"Lost", "Records that the kernel dropped."}},
    {"in tracer", {"In the tracer", "The samples that were taken during a burst or a trace."}},
    {"not traced", {"Not traced", "What the tracer could not follow."}},
    {"filter", {"Filter", "What the trace was limited to."}},
    {"kept", {"Kept", "What was given up to keep the file small."}},
    {"one sample is", {"One sample is", "What each sample stands for."}},
    {"peak", {"At its peak", "The most bytes that were live at once."}},
    {"at", {"Peak time", "When the peak was."}},
    {"at exit", {"At exit", "The bytes that were never freed."}},
    {"allocated/s", {"Allocated a second", "The bytes asked for in a second, on average."}},
    {"blocks", {"Blocks", "How many were allocated."}},
    {"buffer", {"Buffer", "The data that was sent or received."}},
    {"local", {"Local", "Samples that memory of the thread's own NUMA node served."}},
    {"remote", {"Remote", "Samples that another node served."}},
    {"remote share", {"Remote share", "The part that another node served."}},
    {"behaviour", {"Behaviour", "Windows in which the program did the same have the same number."}},
    {"for", {"Lasting", "Its length by the clock."}},
    {"iterations", {"Iterations", "How many whole ones it holds."}},
    {"period", {"Period", "The time of one iteration."}},
    {"stand for (est.)", {"Stands for (estimate)", "The rows of the whole run that the window counts as."}},
    {"stretches", {"Stretches", "How often the phase comes."}},
    {"date", {"Date", "When the recording started."}},
    {"duration", {"Duration", "How long it lasted."}},
    {"folder", {"Folder", "Where a recent session from elsewhere is."}},
    {"memory", {"Memory", "Resident now."}},
};

} // namespace

ColumnWords words_for(const TableColumn& column) {
    // These share their headings with other kinds of column.
    if (column.key == "source") {
        return {"Source", "What took the samples.", true};
    }
    if (column.key == "footprint_bytes_low") {
        return {"In use, at least", "The lower end of the 95% range of the bytes in use."};
    }
    if (column.key == "speedup_high") {
        return {"95% high", "The upper end of the 95% range."};
    }
    const auto known = known_headings.find(column.heading);
    if (known == known_headings.end()) {
        return {capitalised(shown(column.heading))};
    }
    return {known->second.title, known->second.tip, known->second.is_name || column.key == "change"};
}

std::vector<std::size_t> columns_to_show(const Table& table) {
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
        if (table.shows(column)) {
            columns.push_back(column);
        }
    }
    // In a listing the text is the long part, and the figures stand in its margin.
    const bool is_listing = std::ranges::count(table.columns, ColumnRole::source_text, &TableColumn::role) > 0;
    if (!is_listing) {
        std::stable_partition(columns.begin(), columns.end(),
                              [&](std::size_t index) { return table.columns[index].role != ColumnRole::detail; });
    }
    std::stable_partition(columns.begin(), columns.end(), [&](std::size_t index) {
        const TableColumn& column = table.columns[index];
        return is_listing ? column.role == ColumnRole::line_number : words_for(column).is_name;
    });
    return columns;
}

} // namespace memsample
