#include "recorder/heading.hpp"

#include "calibrate/saved_calibration.hpp"
#include "os/launcher.hpp"
#include "recorder/output_name.hpp"

namespace memsample {
namespace {

std::string job_name(const Launcher& launcher, const RecordOptions& options) {
    if (!launcher.rank) {
        return "";
    }
    // Where nothing identifies a launch, at least different programs are kept apart.
    const bool is_identified = !launcher.launch.empty() || launcher.ranks != 0;
    return is_identified ? launcher.launch : std::string(base_name(options.command.front()));
}

Run describe_run(const RecordingParts& parts) {
    constexpr std::size_t longest_command = 32 * kib;
    std::error_code ignored;
    const Launcher launcher = parts.attachment == nullptr ? find_launcher() : Launcher{};
    return {.run_id = new_run_id(),
            .command =
                shell_command(parts.options.command).substr(0, std::min(longest_command, parts.options.max_size / 8)),
            .directory = std::filesystem::current_path(ignored).string(),
            .host = host_name(parts.host.root),
            .kernel = parts.host.root.kernel_release(),
            .cpu_model = cpu_model(parts.host.root),
            .writer = "memsample " MEMSAMPLE_VERSION,
            .cpus = static_cast<std::uint32_t>(parts.host.root.online_cpus().size()),
            .target = parts.attachment != nullptr ? parts.attachment->description() : "",
            .rank_plus_one = launcher.rank ? *launcher.rank + 1 : 0,
            .ranks = launcher.rank ? launcher.ranks : 0,
            .job = job_name(launcher, parts.options)};
}

} // namespace

Heading announce(const RecordingParts& parts, const std::string& fallback) {
    Heading heading{describe_run(parts), parts.topology.caches, parts.topology.tlbs,
                    load_calibration(calibration_path(parts.host.root, parts.topology.caches))};
    parts.listener.started(parts.choice.explanation + (parts.agent != nullptr ? parts.agent->explanation() : ""));
    if (parts.attachment != nullptr) {
        parts.listener.started(
            fmt::format("sampling {}{}", parts.attachment->description(),
                        parts.child == nullptr && parts.options.duration == never ? "; Ctrl-C ends it" : ""));
    }
    if (!fallback.empty()) {
        // Sampling the heap is only a default, and its loss is no cause for alarm.
        const bool was_asked_for = parts.options.tracing.sees_accesses() || parts.options.tracing.follows_mpi ||
                                   parts.options.tracing.heap.mode == agent::HeapMode::all;
        if (was_asked_for) {
            parts.listener.warned(fallback);
        } else {
            parts.listener.started(fallback);
        }
        heading.notes.push_back(as_sentence(fallback));
    }
    if (parts.attachment != nullptr && !parts.attachment->warning().empty()) {
        parts.listener.warned(parts.attachment->warning());
        heading.notes.push_back(as_sentence(parts.attachment->warning()));
    }
    for (const PlannedEvent& event : parts.choice.plan.events) {
        if (event.stream.id != 0) {
            Stream& stream = heading.streams.emplace_back(event.stream);
            stream.reduction = parts.options.tracing.reduction == Reduction::representative ? Reduction::representative
                                                                                            : Reduction::none;
            const bool follows_cpus =
                parts.attachment != nullptr && (!parts.options.target.is_tasks() || parts.events->needs_filter());
            stream.event = follows_cpus && stream.source == Source::timer ? "cpu-clock" : stream.event;
        }
    }
    return heading;
}

} // namespace memsample
