#pragma once

#include "convert/converter.hpp"
#include "os/perf_kernel.hpp"
#include "support/architecture.hpp"

namespace memsample {

enum class CallChains : std::uint8_t { none, frame_pointers, dwarf };

/// What the user asked for. Zero and empty mean no wish.
struct SamplingOptions {
    std::optional<Source> source;
    std::uint64_t frequency = 0;
    std::uint64_t period = 0;
    double budget = 0.03;
    CallChains call_graph = CallChains::none;
    std::uint32_t stack_bytes = 16 * kib;
    /// What the timer copies without call chains: enough for an unoptimised function and its caller, and mostly to get
    /// out of a sort. A longer copy makes each sample dearer. High rates and many CPUs get less; see stack_bytes_for.
    std::uint32_t short_stack_bytes = 2 * kib;
    std::uint32_t min_latency = 0;   ///< of the loads to sample, in cycles
    std::vector<std::string> events; ///< precise events, in place of loads and stores
    std::vector<int> cpus;           ///< in order; empty for all
    std::optional<bool> with_kernel; ///< by default, for a machine or a cgroup
};

struct PlannedEvent {
    perf_event_attr attr{};
    std::vector<int> cpus;
    EventRole role;
    Stream stream;               ///< id 0 if its samples are not wanted
    bool joins_previous = false; ///< the event before it leads its group
};

/// The events of one source, ready to open. A hardware source has the timer as its last event.
struct SourcePlan {
    Source source = Source::other;
    std::vector<PlannedEvent> events;
    double samples_per_second = 0; ///< expected on a busy CPU; it sizes the rings
    std::string rate;              ///< in words

    /// The estimated nanoseconds that one sample takes from the program. It is the same for all the events.
    std::uint64_t sample_cost() const { return events.back().stream.sample_cost; }
    /// Whether an event can't follow tasks, and so sees other processes too.
    bool samples_whole_cpus() const;
};

/// A source can't work on this machine, or for this user. The message says why, and what would fix it.
class Unavailable : public Error {
public:
    using Error::Error;
};

/// What all events share: user space only, inherited, on the session's clock, disabled.
perf_event_attr base_attr(std::uint32_t type, std::uint64_t config);
/// The same with the fields of a sample, and of its call chain if that is wanted.
perf_event_attr sampling_attr(std::uint32_t type, std::uint64_t config, const SamplingOptions& options);
/// The event that reports mappings, names, forks and exits.
perf_event_attr tracking_attr();
/// The most bytes that one sample takes in the ring, given a call chain of usual depth.
std::size_t sample_bytes(const perf_event_attr& attr);

/// The online CPUs that the options allow.
std::vector<int> cpus_to_sample(const SamplingOptions& options, const SystemRoot& root);

/// Throws if the kernel would refuse to sample so often.
void check_frequency(std::uint64_t frequency, const SystemRoot& root);
std::uint64_t max_frequency(const SystemRoot& root);

} // namespace memsample
