#include "join/join.hpp"

#include "join/row_joiner.hpp"
#include "join/table_joiner.hpp"
#include "store/output_file.hpp"
#include "support/number_list.hpp"

#include <unistd.h>

#include <algorithm>

namespace memsample {
namespace {

/// What to add to each file's times. A host's files share its clock exactly; hosts meet through their wall clocks.
std::vector<std::uint64_t> clock_shifts(const std::vector<RunFile>& files) {
    std::map<std::string, std::uint64_t> boot_of_host;
    std::vector<std::uint64_t> boots;
    std::uint64_t earliest = UINT64_MAX;
    for (const RunFile& file : files) {
        const std::uint64_t boot =
            (file.run.wall_time - std::min(file.run.wall_time, file.run.start_time)) / microsecond;
        const std::uint64_t known = boot_of_host.try_emplace(file.run.host, boot).first->second;
        const bool is_same_clock = file.run.run_id == files.front().run.run_id ||
                                   std::max(boot, known) - std::min(boot, known) < 10 * second / microsecond;
        boots.push_back(is_same_clock ? known : boot);
        earliest = file.failure.empty() ? std::min(earliest, boots.back()) : earliest;
    }
    for (std::uint64_t& boot : boots) {
        boot = (boot - std::min(boot, earliest)) * microsecond;
    }
    return boots;
}

/// What a session says of its run as a whole, summed over the files.
class RunTotals {
public:
    void add(const Session& session, const Translation& to);
    void write(SessionWriter& writer);

private:
    void add_ending(const Ending& own, std::uint32_t rank_plus_one);

    std::optional<Run> run_;
    std::vector<Cache> caches_;
    Ending ending_{.has_usage = true};
    HeapSetup heap_;
    std::vector<std::string> notes_;
    std::map<std::string, Untraced> untraced_;
    std::map<std::string, Counters> latest_counters_; ///< by recorder
    std::map<std::uint64_t, Counters> counter_steps_; ///< by time
    std::vector<PhaseMark> marks_;
    std::set<std::uint32_t> ranks_;
    std::set<std::string> hosts_;
};

void RunTotals::add_ending(const Ending& own, std::uint32_t rank_plus_one) {
    ending_.has_usage = ending_.has_usage && own.has_usage;
    ending_.was_traced = ending_.was_traced || own.was_traced;
    ending_.has_status = ending_.has_status || own.has_status;
    ending_.status = rank_plus_one != 0 && ending_.status != 0 ? ending_.status : own.status;
    for (const auto sum : {&Ending::user_time, &Ending::system_time, &Ending::watched_time, &Ending::recorder_time,
                           &Ending::threads, &Ending::sampling_time, &Ending::burst_time}) {
        ending_.*sum += own.*sum;
    }
}

void RunTotals::add(const Session& session, const Translation& to) {
    const Tables& tables = session.tables();
    const std::uint64_t start = session.start_time() + to.shift;
    if (!run_) {
        run_ = tables.run;
        run_->start_time += to.shift;
        caches_ = tables.caches;
    }
    if (start < run_->start_time) {
        run_->wall_time -= std::min(run_->wall_time, run_->start_time - start);
        run_->start_time = start;
    }
    ending_.time = std::max(ending_.time, session.end_time() + to.shift);
    add_ending(tables.ending.value_or(Ending{}), tables.run.rank_plus_one);
    heap_ = {std::max(heap_.mode, tables.heap.mode), heap_.lost_events + tables.heap.lost_events, tables.heap.wrappers,
             heap_.has_unseen_calls || tables.heap.has_unseen_calls};
    hosts_.insert(tables.run.host);
    if (tables.run.rank_plus_one != 0) {
        ranks_.insert(tables.run.rank_plus_one - 1);
    }
    constexpr std::size_t most_notes = 16;
    for (const Note& note : tables.notes) {
        if (notes_.size() <= most_notes && std::ranges::count(notes_, note.text) == 0) {
            notes_.push_back(notes_.size() < most_notes ? note.text : "Single files have further notes.");
        }
    }
    for (const Untraced& own : tables.untraced) {
        untraced_.try_emplace(own.reason, Untraced{own.reason, 0, to.time(own.first_time), own.first_name})
            .first->second.count += own.count;
    }
    for (const Counters& own : tables.counters) {
        // Counters run on through a rotation, whose first files may be gone.
        Counters& last =
            latest_counters_.try_emplace(tables.run.run_id, tables.run.sequence > 1 ? own : Counters{}).first->second;
        Counters& step = counter_steps_[((own.time + to.shift) / millisecond + 1) * millisecond];
        for (const auto count : {&Counters::faults, &Counters::cycles, &Counters::instructions}) {
            step.*count += own.*count - std::min(own.*count, last.*count);
        }
        last = own;
    }
    // Phases have one time axis, so the first rank names them.
    for (const PhaseMark& mark : tables.run.run_id == run_->run_id ? tables.phase_marks : std::vector<PhaseMark>()) {
        marks_.push_back({to.time(mark.time), mark.name});
    }
}

void RunTotals::write(SessionWriter& writer) {
    Run run = run_.value_or(Run{});
    run.rank_plus_one = run.sequence = 0;
    if (hosts_.size() > 1) {
        run.host = fmt::format("{} and {} more", run.host, hosts_.size() - 1);
        notes_.emplace_back("Times on different hosts agree only as well as their wall clocks did.");
    }
    if (!ranks_.empty() && ranks_.size() < run.ranks) {
        notes_.push_back(fmt::format("Of {} ranks, there are files for {}.", run.ranks,
                                     format_number_list({ranks_.begin(), ranks_.end()})));
    }
    writer.add(run);
    writer.add(heap_);
    std::ranges::for_each(caches_, [&](const Cache& cache) { writer.add(cache); });
    std::ranges::for_each(marks_, [&](const PhaseMark& mark) { writer.add(mark); });
    std::ranges::for_each(notes_, [&](const std::string& text) { writer.add(Note{text}); });
    std::ranges::for_each(untraced_, [&](const auto& entry) { writer.add(entry.second); });
    Counters total;
    for (const auto& [time, step] : counter_steps_) {
        total = {time, total.faults + step.faults, total.cycles + step.cycles, total.instructions + step.instructions};
        writer.add(total);
    }
    writer.add(ending_);
}

void add_warning(SessionPart& part, const std::string& warning) {
    part.warning += (part.warning.empty() ? "" : " ") + warning;
}

} // namespace

File join_run(const std::vector<RunFile>& files, const Job& job, const PartVisitor& visit) {
    if (files.size() == 1) {
        return File::open(files.front().path);
    }
    File scratch = create_scratch_file();
    SessionWriter writer(ChunkWriter(File(::dup(scratch.descriptor())), no_size_limit));
    TableJoiner tables(writer, std::ranges::any_of(files, [&](const RunFile& file) {
                           return file.failure.empty() && file.run.host != files.front().run.host;
                       }));
    RowJoiner rows(writer);
    RunTotals totals;
    std::vector<SessionPart> parts;
    std::vector<std::size_t> joined_parts;
    const std::vector<std::uint64_t> shifts = clock_shifts(files);
    for (const RunFile& file : files) {
        job.step(parts.size(), files.size());
        SessionPart part{file.path, file.run.host, file.run.rank_plus_one, file.run.sequence};
        // --keep may have removed it since.
        File input = file.failure.empty() ? File::try_open(file.path) : File();
        if (input) {
            const Session session(std::move(input), file.path, {job.stop});
            const Translation to = tables.add(session.tables(), shifts[parts.size()]);
            totals.add(session, to);
            rows.add(file.path, session, to, {job.stop});
            part.start_time = session.start_time() + to.shift;
            part.end_time = session.end_time() + to.shift;
            part.warning = join(session.warnings(), " ");
            joined_parts.push_back(parts.size());
            if (visit) {
                visit(file, session);
            }
        } else {
            part.warning = fmt::format("It was left out: {}.", file.failure.empty() ? errno_text() : file.failure);
        }
        if (!parts.empty() && parts.back().rank_plus_one == part.rank_plus_one &&
            part.sequence > parts.back().sequence + 1) {
            add_warning(part,
                        fmt::format("Files before it are missing: {}.", part.sequence - parts.back().sequence - 1));
        }
        parts.push_back(std::move(part));
    }
    for (std::size_t index = 0; const std::uint64_t unread : rows.merge_samples(job)) {
        if (SessionPart& part = parts[joined_parts[index++]]; unread > 0) {
            add_warning(part, fmt::format("{} samples are damaged or gone, and were skipped.", format_count(unread)));
        }
    }
    std::ranges::for_each(parts, [&](const SessionPart& part) { writer.add(part); });
    totals.write(writer);
    writer.close();
    if (const int error = writer.totals().write_error; error != 0) {
        throw Error("cannot join the files in {}: {}; set TMPDIR to a folder with room",
                    std::filesystem::temp_directory_path().string(), errno_text(error));
    }
    return scratch;
}

} // namespace memsample
