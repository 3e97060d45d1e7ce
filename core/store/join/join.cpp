#include "store/join/join.hpp"

#include "store/join/run_totals.hpp"
#include "store/join/table_joiner.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

#include <sys/resource.h>
#include <unistd.h>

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

/// A file that stays open can still be read after --keep has removed it. Several runs may be open at once, as in a
/// comparison, so each takes only a part of the descriptors.
std::size_t files_to_keep_open() {
    constexpr rlim_t left_for_others = 32;
    constexpr rlim_t most = 256;
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    return std::min((limit.rlim_cur - std::min(limit.rlim_cur, left_for_others)) / 8, most);
}

/// One file as a session of its own, or why it is none.
struct OpenedPart {
    std::unique_ptr<Session> session;
    File file;
    std::string failure;
};

OpenedPart open_part(const RunFile& run_file, const Job& job) {
    if (!run_file.failure.empty()) {
        return {.failure = run_file.failure};
    }
    // --keep may have removed it since it was listed.
    File file = File::try_open(run_file.path);
    File second_handle(file ? ::dup(file.descriptor()) : -1);
    if (!second_handle) {
        return {.failure = errno_text()};
    }
    auto session = std::make_unique<Session>(std::move(second_handle), run_file.path, job);
    session->check_chunks(job);
    return {std::move(session), std::move(file)};
}

bool spans_hosts(const std::vector<RunFile>& files) {
    return std::ranges::any_of(
        files, [&](const RunFile& file) { return file.failure.empty() && file.run.host != files.front().run.host; });
}

/// Takes a run's files in their order.
class RunJoiner {
public:
    explicit RunJoiner(const std::vector<RunFile>& files)
        : shifts_(clock_shifts(files)), tables_(joined_, spans_hosts(files)) {}

    void add(const RunFile& run_file, OpenedPart& opened) {
        SessionPart part{run_file.path, run_file.run.host, run_file.run.rank_plus_one, run_file.run.sequence};
        if (opened.session) {
            add_contents(run_file, opened, part);
        } else {
            part.add_warning(fmt::format("It was left out: {}.", opened.failure));
        }
        const bool follows_a_gap = !parts_.empty() && parts_.back().rank_plus_one == part.rank_plus_one &&
                                   part.sequence > parts_.back().sequence + 1;
        if (follows_a_gap) {
            part.add_warning(
                fmt::format("Files before it are missing: {}.", part.sequence - parts_.back().sequence - 1));
        }
        parts_.push_back(std::move(part));
    }

    std::unique_ptr<Session> finish() {
        for (SessionPart& part : parts_) {
            joined_.add(std::move(part));
        }
        totals_.put_in(joined_);
        return std::make_unique<Session>(joined_.finish(), std::move(files_));
    }

private:
    void add_contents(const RunFile& run_file, OpenedPart& opened, SessionPart& part) {
        const Session& session = *opened.session;
        JoinedFile file{.path = std::filesystem::absolute(run_file.path),
                        .file = files_.size() < most_open_ ? std::move(opened.file) : File(),
                        .size = session.file_bytes(),
                        .part = parts_.size(),
                        .recorder = recorders_.try_emplace(run_file.run.run_id, recorders_.size()).first->second,
                        .to = tables_.add(session.tables(), shifts_[parts_.size()])};
        for (const ChunkEntry& chunk : session.file().chunks()) {
            if (is_read_on_demand(chunk.kind) && !session.is_damaged({chunk})) {
                file.chunks.push_back(chunk);
            }
        }
        totals_.add(session, file.to);
        part.start_time = session.start_time() + file.to.shift;
        part.end_time = session.end_time() + file.to.shift;
        part.warning = join(session.warnings(), " ");
        files_.push_back(std::move(file));
    }

    std::vector<std::uint64_t> shifts_;
    std::size_t most_open_ = files_to_keep_open();
    TableBuilder joined_;
    TableJoiner tables_;
    RunTotals totals_;
    std::vector<SessionPart> parts_;
    std::vector<JoinedFile> files_;
    std::map<std::string, std::uint32_t> recorders_; ///< by run id
};

} // namespace

std::unique_ptr<Session> open_run(const std::vector<RunFile>& files, const Job& job, const PartVisitor& visit) {
    if (files.size() == 1) {
        return std::make_unique<Session>(File::open(files.front().path), files.front().path, job);
    }
    RunJoiner joiner(files);
    // Each file on its way holds two descriptors.
    std::vector<OpenedPart> slots(std::clamp<std::size_t>(files_to_keep_open() / 2, 1, 2 * usable_cores()));
    const auto load = [&](std::size_t index) { slots[index % slots.size()] = open_part(files[index], job.quiet()); };
    const auto merge = [&](std::size_t index) {
        job.step(index, files.size());
        OpenedPart opened = std::exchange(slots[index % slots.size()], {});
        joiner.add(files[index], opened);
        if (visit && opened.session) {
            visit(files[index], *opened.session);
        }
    };
    run_pipeline(files.size(), slots.size(), {{Stage::Pace::parallel, load}, {Stage::Pace::in_order, merge}});
    return joiner.finish();
}

} // namespace memsample
