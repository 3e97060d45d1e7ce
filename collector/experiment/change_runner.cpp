#include "experiment/change_runner.hpp"

#include "os/clock.hpp"
#include "os/tasks.hpp"
#include "tracing/agent_environment.hpp"

namespace memsample {
namespace {

/// Advice alone proves nothing, since the kernel gives small pages when it has no huge ones.
class HugePageWatch {
public:
    explicit HugePageWatch(std::uint64_t& most_bytes) : most_bytes_(&most_bytes) {}

    void operator()(pid_t program) {
        constexpr std::uint64_t rest_for_work = 4;
        const std::uint64_t start = now();
        if (start < due_) {
            return;
        }
        const SystemRoot root;
        std::uint64_t bytes = read_huge_page_bytes(root, static_cast<std::uint32_t>(program));
        for (const std::uint32_t pid : list_descendants(root, {static_cast<std::uint32_t>(program)})) {
            bytes += read_huge_page_bytes(root, pid);
        }
        *most_bytes_ = std::max(*most_bytes_, bytes);
        due_ = now() + rest_for_work * (now() - start);
    }

private:
    std::uint64_t* most_bytes_;
    std::uint64_t due_ = 0;
};

std::string tunables_with_huge_pages() {
    const char* const own = std::getenv("GLIBC_TUNABLES");
    return fmt::format("GLIBC_TUNABLES={}{}", own != nullptr ? std::string(own) + ":" : "", huge_page_tunable);
}

} // namespace

bool has_more_huge_pages(const WatchedRun& changed, const WatchedRun& alone) {
    // Pages that live only for a moment can escape the watch. But one that is filled spares up to 511 faults.
    constexpr std::uint64_t spared_faults = 256;
    return changed.reach.huge_page_bytes > alone.reach.huge_page_bytes ||
           (changed.reach.machine_gave_huge_pages && changed.run.minor_faults + spared_faults < alone.run.minor_faults);
}

WatchedRun ChangeRunner::run_alone(bool watches_huge_pages) {
    WatchedRun watched;
    RunSetup setup;
    if (watches_huge_pages) {
        setup.watch = HugePageWatch(watched.reach.huge_page_bytes);
    }
    watched.run = timer_.run(command_, setup);
    return watched;
}

WatchedRun ChangeRunner::run_counting(const PreparedChange& change) {
    return run_with_agent(change, Role::counting);
}

WatchedRun ChangeRunner::run_with_agent(const PreparedChange& change, Role role) {
    const bool is_control = role == Role::control;
    const bool is_huge_pages = change.change.kind == ChangeKind::huge_pages;
    SharedChannel channel;
    channel->settings.mode = agent::Mode::heap_only;
    channel->change_plan = change.plan;
    channel->change_plan.is_control = is_control;
    channel->change_plan.keeps_tally = role == Role::counting;
    AgentEnvironment environment(channel, agent::try_file_name, is_control ? "" : change.library);
    if (is_huge_pages && change.plan.is_everywhere && !is_control) {
        environment.replace(tunables_with_huge_pages());
    }

    WatchedRun watched;
    RunSetup setup{.prepare = [&environment] { environment.apply(); }};
    if (is_huge_pages && role == Role::counting) {
        setup.watch = HugePageWatch(watched.reach.huge_page_bytes);
    }
    const std::uint64_t huge_page_faults = read_huge_page_faults(SystemRoot());
    watched.run = timer_.run(command_, setup);
    watched.reach.machine_gave_huge_pages = read_huge_page_faults(SystemRoot()) > huge_page_faults;
    std::ranges::copy(channel->change_tally, watched.reach.tally.begin());
    watched.reach.had_agent = channel->agents_started > 0;
    watched.reach.left_out = channel.untraced();
    return watched;
}

} // namespace memsample
