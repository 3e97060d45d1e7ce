#pragma once

#include "locality/burst_counter.hpp"
#include "locality/core_model.hpp"
#include "os/machine.hpp"
#include "tracing/burst_company.hpp"
#include "tracing/burst_weights.hpp"
#include "tracing/excerpt_keeper.hpp"

#include <deque>
#include <random>

namespace memsample {

/// Runs every access of a burst through a distance counter and the model of the machine, and keeps a uniform sample of
/// them.
class BurstSampler final : public AccessSink {
public:
    /// It shortens `channel`'s bursts once they see well past the largest cache.
    BurstSampler(SessionWriter& writer, Converter& converter, Id stream, agent::Channel& channel,
                 const Topology& topology, std::stop_token hurry)
        : writer_(writer), converter_(converter), stream_(stream), channel_(channel), topology_(topology),
          last_cache_(topology.caches.empty() ? Cache{} : topology.caches.back()),
          longest_possible_(channel.longest_burst), hurry_(std::move(hurry)), sites_(converter),
          excerpts_(writer, converter, sites_) {}

    void mark(const ReadPiece& piece) override;
    Expansion add(const ReadPiece& piece, RecipeBook& book) override;
    void end_thread(std::uint32_t tid) override;
    /// Also call it before any operands go, as it finds the sites of all samples so far.
    void flush() override;
    /// Before a process's mappings change there.
    void leave_code(std::uint32_t pid, Extent range) override;
    std::int64_t pieces_a_pattern_look() const override { return 8; }

    std::uint64_t bursts() const { return last_burst_; }
    /// Those whose sites there was no time to find.
    std::uint64_t dropped_samples() const { return dropped_samples_; }
    /// As the agents estimate it.
    std::uint64_t cost() const { return cost_; }
    /// Keeps a tenth as many of each burst's accesses.
    void thin_out() { samples_a_second_ /= 10; }

private:
    struct KeptSample {
        Sample sample;
        std::shared_ptr<const Converter::CodeSpot> code;
        const std::uint32_t* fate = nullptr; ///< until its burst closes
    };

    struct OpenBurst {
        agent::BurstStart start;
        std::uint32_t pid = 0;
        Burst row;
        BurstCounter counter;
        std::optional<CoreModel> model;         ///< none if the sets of the caches are not known
        std::deque<std::uint32_t> fates;        ///< of all that were ever kept, which stay in place for the model
        std::set<std::uint32_t> first_operands; ///< of the first ones that were kept
        std::uint64_t ever_kept = 0;
        std::uint64_t kept_returns = 0;
        std::uint64_t recipes = 0;
        std::uint64_t wanted_samples = 0;
        double chance = 1;            ///< of each access to be kept
        std::uint64_t until_next = 0; ///< accesses to pass over
        std::vector<KeptSample> samples;
        ExcerptKeeper::Draft excerpt;
    };

    /// It waits for its share of the gap after it, which the thread's next burst tells.
    struct ClosedBurst {
        Pace pace;
        double stands_for = 0;      ///< as a number of recipes
        double per_recipe = 1;      ///< accesses
        std::uint64_t gap_time = 0; ///< before it
        std::vector<KeptSample> samples;
    };

    /// So many kept accesses tell how much the code sprawls, however long the burst is.
    static constexpr std::uint64_t kept_for_sprawl = 200;

    /// One string instruction can stand for billions of accesses.
    static bool is_overlong(const OpenBurst& burst) {
        return burst.counter.clock() > 4 * mib + burst.start.planned_bytes;
    }
    void open(const ReadPiece& piece);
    /// A `tid` of 0 stands for all, here and in the next.
    void close_bursts(std::uint32_t tid);
    /// Gives their last bursts their weights.
    void finish_threads(std::uint32_t tid);
    void close(OpenBurst& burst, std::uint32_t tid);
    void weigh(ClosedBurst& burst);
    std::uint64_t allow_samples(std::uint64_t wanted, std::uint64_t time);
    /// False if no more of this piece is wanted.
    bool add_touches(const Touches& touches);
    void keep(OpenBurst& burst, const Touches& touches, const Touch& touch);
    void add_to_company(OpenBurst& burst, std::uint32_t tid);
    void draw_next(OpenBurst& burst);

    SessionWriter& writer_;
    Converter& converter_;
    Id stream_;
    agent::Channel& channel_;
    Topology topology_;
    Cache last_cache_;
    BurstCompany company_{last_cache_.cpus};
    std::uint64_t longest_possible_;
    std::stop_token hurry_;
    SiteBatch sites_;
    ExcerptKeeper excerpts_;
    std::map<std::uint32_t, OpenBurst> open_;     ///< by tid
    std::map<std::uint32_t, ClosedBurst> closed_; ///< likewise
    std::deque<KeptSample> unwritten_;            ///< of closed bursts
    std::uint64_t dropped_samples_ = 0;
    std::mt19937_64 random_{1};
    Id last_burst_ = 0;
    std::uint64_t cost_ = 0;
    double samples_a_second_ = 80'000;
    double sample_credit_ = 0;
    std::uint64_t credited_until_ = 0;
};

} // namespace memsample
