#pragma once

#include "convert/block_describer.hpp"
#include "convert/catalogue.hpp"
#include "convert/charger.hpp"
#include "convert/code_reader.hpp"
#include "convert/gap_tracker.hpp"
#include "convert/heap_tracker.hpp"
#include "convert/loop_watcher.hpp"
#include "convert/original_place.hpp"
#include "convert/process_watcher.hpp"
#include "convert/thread_locals.hpp"

#include <set>

namespace memsample {

/// What the samples of one event mean.
struct EventRole {
    Id stream = 0; ///< 0 for an event that only tracks processes
    Source source = Source::other;
    AccessKind kind = AccessKind::unknown; ///< where the event itself samples only loads, or only stores
    bool only_accesses = false;            ///< drop the operations that touch no memory
    bool only_user_space = false;          ///< drop samples of the kernel, which the event could not exclude
    bool samples_whole_cpu = false;        ///< drop samples of processes that are not being followed
    bool has_x86_registers = false;
    bool has_arm_stack_pointer = false; ///< as its only register
    bool has_short_stack = false;       ///< its copy of the stack is for finding addresses, and not for call chains
    bool is_beside_timer = false;       ///< the timer's samples, and not these, tell how the time was spent
    std::uint32_t min_latency = 0;      ///< if set, drop all but the loads that took so long
    std::uint8_t pass = 0;              ///< over the threads of an attached process, in which the event was opened
};

/// What is known of a sample beside its fields.
struct SampleOrigin {
    std::uint32_t tid = 0;
    bool is_time = false; ///< its weight is CPU time
    bool in_agent = false;
    bool is_traced = false;
    std::uint64_t code = 0;       ///< the same for an instruction in every process
    std::uint64_t data_bytes = 0; ///< of the mapping that it touched; 0 if none
    bool is_beside_timer = false; ///< see EventRole
    bool is_access = false;       ///< its instruction is known to access memory
    std::uint64_t pc = 0;         ///< where it was taken
    std::string_view module;      ///< the path of its code
    bool is_in_window = false;    ///< one that the ranks agreed on
};

/// Where a traced site's instruction lies.
struct SiteCode {
    std::uint64_t code = 0; ///< as in SampleOrigin
    std::uint64_t offset = 0;
};
/// By site id.
using SiteCodes = std::vector<SiteCode>;

/// Turns perf records, in time order, into a session. Live recording and import share it.
class Converter {
public:
    /// See NameWorker for `start_wall_time`.
    Converter(SessionWriter& writer, Surroundings& surroundings, SearchPaths paths, std::uint64_t start_wall_time);

    /// Goes on in a new file where `earlier` stands, which can then only be finished. Not with an agent.
    void succeed(Converter& earlier);

    PythonNamer& python_namer() { return charger_.python_namer(); }

    void add(const PerfRecord& record, const EventRole& role);
    /// See GapTracker::finish and NameWorker::finish.
    void finish(std::uint64_t all_lost, std::uint64_t time, const std::function<bool(double)>& keep_waiting);

    // For accesses that come from the agent, at a time that the records have reached.
    struct CodeSpot {
        Id site = 0;
        std::uint64_t base = 0;
    };
    struct DataSpot {
        Id region = 0;
        std::uint64_t start = 0; ///< the range for which all this holds
        std::uint64_t end = 0;
        const Module* image = nullptr; ///< whose variables may lie there
        std::uint64_t base = 0;
    };
    /// `access` needs its kind and size.
    CodeSpot site_at(std::uint32_t pid, std::uint64_t time, std::uint64_t pc, Site access);
    /// `earliest` is for an access whose time is only estimated, and may have been as early as that.
    DataSpot region_at(std::uint32_t pid, std::uint64_t time, std::uint64_t address,
                       std::uint64_t earliest = UINT64_MAX);
    /// Has the variables that lie in this range named, as if each had been touched.
    void name_variables(std::uint32_t pid, Extent range);
    /// For Site::called_from, of an access in a burst.
    Id called_from(std::uint32_t pid, const Charger::Moment& moment);
    Id thread_at(std::uint32_t pid, std::uint32_t tid, std::uint64_t time);
    void note_thread_pointer(std::uint32_t pid, std::uint32_t tid, std::uint64_t pointer, std::uint64_t time);
    bool is_running(std::uint32_t pid) const { return processes_.is_running(pid); }

    // For the agent's notes, likewise.
    ProcessTable& processes() { return processes_; }
    Catalogue& catalogue() { return catalogue_; }
    HeapTracker& heaps() { return heaps_; }
    BlockDescriber& block_describer() { return block_describer_; }
    ProcessWatcher& watcher() { return watcher_; }
    /// `return_addresses` are innermost first. Frames in runtime libraries get no lines, which are slow to find.
    Id allocation_chain(LiveProcess& process, std::span<const std::uint64_t> return_addresses);
    /// `stack` is not empty. Of the native frames, only the one that called the allocator is kept.
    Id python_allocation_chain(LiveProcess& process, std::span<const std::uint64_t> return_addresses,
                               const python::Stack& stack);
    /// While the program has paused its recording, samples are dropped.
    void set_paused(bool is_paused, std::uint64_t time);
    /// The weight of the timer's samples that were dropped so.
    std::uint64_t paused_time() const { return paused_time_; }

    /// Given an address in the agent's copy of some code, where that code is; none for any other address.
    using PlaceFinder = std::function<std::optional<OriginalPlace>(std::uint32_t pid, std::uint64_t ip)>;
    void set_original_place(PlaceFinder original_place) { original_place_ = std::move(original_place); }

    using SampleTaker = std::function<void(const Sample&, const SampleOrigin&)>;
    /// In place of the writer.
    void divert_samples(SampleTaker taker) { sample_taker_ = std::move(taker); }

    const SiteCodes& traced_codes() const { return traced_codes_; }
    std::uint64_t threads_started() const { return processes_.threads_started(); }
    /// Samples that the program paid for, whether or not they were kept.
    std::uint64_t samples_taken() const { return samples_taken_; }

private:
    struct CodePoint {
        std::shared_ptr<CodeFile> code; ///< null if nothing executable is mapped there
        std::uint64_t base = 0;

        /// See SampleOrigin::code.
        std::uint64_t key_of(std::uint64_t offset) const;
    };

    struct SampledData {
        Id region = 0;
        std::uint64_t mapping_bytes = 0;
    };

    /// Which code a sample is of. Under the tracer, that is not where it was taken.
    struct SampledCode {
        CodePoint point;
        std::uint64_t ip = 0;
        std::optional<OriginalPlace> original; ///< if it was taken in the tracer's copy of the code
        bool in_agent = false;                 ///< It is of work that the agent did for itself.
        bool is_programs = false;              ///< It is not the agent's or the recorder's.
    };

    // These are the steps of add_sample, in their order.
    bool admits(const SampleRecord& record, const EventRole& role);
    void learn_of_thread(LiveProcess& process, const SampleRecord& record, const x86::Registers& registers,
                         std::uint64_t time);
    SampledCode find_code(LiveProcess& process, const SampleRecord& record, const EventRole& role,
                          const x86::Registers& registers, std::uint64_t time);
    x86::Blame find_access(const SampleRecord& record, const EventRole& role, const SampledCode& code,
                           x86::Registers& registers, std::uint64_t time);
    /// It takes from `access` an address that can't be right.
    SampledData locate_data(LiveProcess& process, const SampleRecord& record, std::uint64_t time, x86::Blame& access);
    /// Fills in the sample's site and its call chain.
    void charge_code(Sample& sample, LiveProcess& process, const SampleRecord& record, const EventRole& role,
                     const SampledCode& code, const x86::Blame& access, const x86::Registers& registers);

    void add_sample(const SampleRecord& record, const EventRole& role, std::uint64_t time);
    void end_heap_if_over(const PerfRecord& record, bool is_applied);
    Id data_region(LiveProcess& process, Mapping* mapping, std::uint64_t address, std::uint64_t time, Extent& valid);
    /// These also describe the code around a new site.
    Id sampled_site(const CodePoint& point, const Site& site, const x86::Registers* registers);
    Id traced_site(const CodePoint& point, const Site& site);
    void describe_access(const CodePoint& point, Id id, const Site& site, const x86::Registers* registers,
                         bool studies_loop);
    CodePoint locate_code(LiveProcess& process, std::uint64_t ip);
    x86::Blame blame(const SampleRecord& record, std::uint64_t ip, const EventRole& role, const CodePoint& point,
                     const x86::Registers& registers, std::uint64_t time);
    Id call_chain(LiveProcess& process, const SampleRecord& record, const EventRole& role,
                  const x86::Registers& registers, const python::Stack& python_stack);

    SessionWriter& writer_;
    Surroundings& surroundings_;
    NameWorker names_;
    ProcessTable processes_;
    Catalogue catalogue_;
    CodeReader code_;
    Charger charger_;
    GapTracker gaps_;
    HeapTracker heaps_;
    ProcessWatcher watcher_;
    BlockDescriber block_describer_{names_, catalogue_, code_};
    LoopWatcher loops_{writer_, code_};
    ThreadLocals thread_locals_{surroundings_, catalogue_};
    std::shared_ptr<CodeFile> kernel_code_;
    std::shared_ptr<CodeFile> own_code_;
    PlaceFinder original_place_;
    SampleTaker sample_taker_;
    SiteCodes traced_codes_;
    std::uint64_t samples_taken_ = 0;
    std::optional<std::uint64_t> paused_since_;
    std::uint64_t paused_time_ = 0;
    std::vector<bool> is_only_traced_; ///< by site
    std::size_t traced_sites_ = 0;
    std::set<Id> typed_allocators_; ///< sites
};

} // namespace memsample
