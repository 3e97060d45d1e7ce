#include "advice/remedies.hpp"

#include "advice/loop_rates.hpp"
#include "advice/member_use.hpp"
#include "support/page_size.hpp"

namespace memsample {
namespace {

/// A miss takes so much longer than a hit that this many of them already make most of the time.
constexpr double some_misses = 0.03;
/// Where L2 has the lines, it takes this many.
constexpr double many_misses = 0.3;

/// Each method tries one remedy on one use. If that applies, it changes the use's traffic, and returns the cause.
class RemedyFinder {
public:
    RemedyFinder(const StudiedLoop& loop, const Profile& profile)
        : loop_(loop), profile_(profile), tables_(profile.tables()), regular_(tables_), usual_{penalties_of(tables_)} {}

    std::vector<Remedy> all() const {
        std::vector<Remedy> remedies;
        for (const auto attempt :
             {&RemedyFinder::pad, &RemedyFinder::swap_or_tile, &RemedyFinder::use_huge_pages, &RemedyFinder::move_less,
              &RemedyFinder::align, &RemedyFinder::split_members, &RemedyFinder::lay_out, &RemedyFinder::prefetch}) {
            Remedy remedy{.changed = ChangedLoop(loop_)};
            for (std::size_t index = 0; index < loop_.uses.size(); ++index) {
                const DataUse& use = loop_.uses[index];
                const std::optional<Cause> cause =
                    use.object != 0 ? (this->*attempt)(use, remedy.changed.traffic[index], remedy.changed)
                                    : std::nullopt;
                if (cause && remedy.use == nullptr) {
                    remedy.cause = *cause;
                    remedy.use = &use;
                }
                if (cause) {
                    remedy.objects.insert(use.objects.begin(), use.objects.end());
                }
            }
            if (remedy.use != nullptr) {
                remedies.push_back(std::move(remedy));
            }
        }
        return remedies;
    }

private:
    std::uint64_t element_bytes(const DataUse& use) const {
        return std::max<std::uint64_t>(use.used_bytes != 0 ? use.used_bytes : tables_.sites[use.site].size, 1);
    }

    /// Such a use needs huge pages, and no other order or layout.
    bool waits_mostly_for_tlb(const DataUse& use) const {
        const AccessTime time = time_of_access(use.traffic, loop_, usual_);
        return !use.has_huge_pages && use.traffic.rates.page_walks >= many_misses && time.tlb > time.near + time.far;
    }

    /// The next pitch of an odd number of lines, whose rows fall in all the sets in turn.
    static std::uint64_t padded(std::uint64_t pitch) { return ((pitch / line_bytes + 1) | 1) * line_bytes; }

    /// Whether a walk's own pitch crowds the sets, so that padding would take away most of its misses in some cache.
    bool has_crowding_pitch(const DataUse& use) const {
        const MissRates& rates = use.traffic.rates;
        if ((use.movement != Movement::column && use.movement != Movement::strided) || use.stride < 2 * line_bytes) {
            return false;
        }
        const MissRates by_pitch = regular_.of_walk(walk_of(use, tables_));
        return std::min(rates.l1_conflicts, by_pitch.l1_conflicts) >= many_misses ||
               std::min(rates.l2_conflicts, by_pitch.l2_conflicts) >= many_misses;
    }

    MissRates rates_if_padded(const DataUse& use) const {
        RegularMisses::Walk walk = walk_of(use, tables_);
        walk.stride = padded(walk.stride);
        return regular_.of_walk(walk);
    }

    /// A loop along a row may get vectors of up to 32 bytes, unless the compiler keeps even its variables in memory.
    FactorRange core_after_swap(const DataUse& use) const {
        constexpr double accesses_if_optimised = 8;
        if (loop_.shape == nullptr || loop_.shape->accesses > accesses_if_optimised * use.traffic.per_round) {
            return {0.8, 1.2};
        }
        return {std::clamp(ratio(element_bytes(use), 32), 0.12, 0.6), 1.4};
    }

    std::optional<Cause> swap_or_tile(const DataUse& use, Traffic& after, ChangedLoop& changed) const {
        const std::uint64_t size = element_bytes(use);
        const auto loses_lines = [size](const MissRates& rates) {
            return rates.l1 >= many_misses + ratio(size, line_bytes);
        };
        // In a transposition, one side is read and the other is written.
        const bool needs_tiles = std::ranges::any_of(loop_.uses, [&](const DataUse& other) {
            return other.movement == Movement::stream && other.traffic.is_written != use.traffic.is_written;
        });
        // Even a good tile spans about as many pages as the first TLB holds, so those misses don't call for tiles
        // again.
        constexpr std::uint64_t longest_tile = 128;
        const bool is_tiled = needs_tiles && use.rounds != 0 && use.rounds <= longest_tile;
        const bool loses_pages = use.traffic.rates.first_tlb >= many_misses && !is_tiled;
        if (use.movement != Movement::column || !(loses_lines(use.traffic.rates) || loses_pages)) {
            return std::nullopt;
        }
        const bool is_crowded = has_crowding_pitch(use);
        // A row times a column gains more from a swap, which also ends the wait for its sum.
        const bool is_product =
            !needs_tiles && std::ranges::count(loop_.uses, Movement::stream, &DataUse::movement) > 0;
        if (is_crowded && !is_product) {
            // Tiles suffer from a crowding pitch too, and so gain little over padding where L2 then holds a column.
            const MissRates if_padded = rates_if_padded(use);
            const MissRates telling = needs_tiles ? MissRates{.l1 = if_padded.l2} : if_padded;
            changed.competes_with_padding = !loses_lines(telling) && if_padded.page_walks < many_misses;
        }
        after.rates = regular_.of_stream(static_cast<double>(size), static_cast<double>(use.footprint));
        // A swap also ends a sum's chain, and the compiler may then use vectors.
        changed.breaks_chain = !needs_tiles;
        changed.core = needs_tiles ? FactorRange{0.8, 3} : core_after_swap(use);
        changed.changed_cost = needs_tiles ? FactorRange{1, 8} : FactorRange{0.7, 1.5};
        const std::uint64_t tile =
            is_crowded ? std::max(line_bytes / size, std::uint64_t{8})
                       : std::bit_floor(static_cast<std::uint64_t>(std::sqrt(ratio(regular_.l1().size, 4 * size))));
        return cause::ColumnWalk{use.stride, size, needs_tiles, tile};
    }

    std::optional<Cause> pad(const DataUse& use, Traffic& after, ChangedLoop& changed) const {
        const MissRates& rates = use.traffic.rates;
        // A padded loop still shares its sets with other data, and with the core's other thread.
        changed.remaining = {0.01, 0.14};
        if (has_crowding_pitch(use)) {
            after.rates = rates_if_padded(use);
            const Cache& cache = rates.l2_conflicts >= many_misses ? regular_.l2() : regular_.l1();
            return cause::Conflict{use.stride,  padded(use.stride), element_bytes(use), walk_of(use, tables_).elements,
                                   cache.level, cache.ways};
        }
        if (rates.l1_conflicts < std::max(many_misses / 3, rates.l1 / 2) || use.movement != Movement::stream) {
            return std::nullopt;
        }
        after.rates.l1 -= std::exchange(after.rates.l1_conflicts, 0);
        after.rates.prefetched = 1;
        const std::uint64_t lines = loop_.lines_at_one_place > regular_.l1().ways ? loop_.lines_at_one_place : 0;
        return cause::Conflict{.lines = lines, .level = 1, .ways = regular_.l1().ways};
    }

    std::optional<Cause> use_huge_pages(const DataUse& use, Traffic& after, ChangedLoop& changed) const {
        // Within a huge page, a crowding pitch reaches even fewer sets. And only anonymous memory is sure to get them.
        const DataObject& object = profile_.objects()[use.object];
        const bool is_file =
            object.kind == ObjectKind::mapping && object.naming == Naming::given && object.name.starts_with('/');
        if (use.has_huge_pages || is_file || use.traffic.rates.page_walks < many_misses / 3 ||
            use.footprint < huge_page_bytes || has_crowding_pitch(use)) {
            return std::nullopt;
        }
        const MissRates with_huge_pages = regular_.of_scatter(static_cast<double>(use.footprint), true);
        after.rates.first_tlb *= with_huge_pages.first_tlb;
        after.rates.page_walks *= with_huge_pages.page_walks;
        changed.remaining = {0.01, 0.4};
        return cause::TlbMisses{use.footprint, static_cast<std::uint64_t>(regular_.tlb_reach(false))};
    }

    /// In bytes a nanosecond; 0 if it is not known.
    double far_rate() const {
        double lines = 0;
        for (const DataUse& use : loop_.uses) {
            lines += use.is_modelled ? use.traffic.per_round * use.traffic.rates.l2 : 0;
        }
        return loop_.stream_rate != 0 || !loop_.round_time ? loop_.stream_rate
                                                           : ratio(lines * line_bytes, *loop_.round_time);
    }

    std::optional<Cause> move_less(const DataUse& use, Traffic& after, ChangedLoop& changed) const {
        // A loop that moves far less than the memory can is held up by something else. Its threads share the memory.
        const double rate = far_rate();
        const bool is_far_from_the_limit =
            rate != 0 && rate * loop_.threads < line_bytes / usual_.penalties.ram_line / 5;
        if (use.movement != Movement::stream || use.traffic.rates.l2 < use.traffic.rates.l1 / 2 ||
            use.traffic.rates.l2 == 0 || (is_far_from_the_limit && !use.waits_for_sure)) {
            return std::nullopt;
        }
        after.rates.l1 = after.rates.l2 = after.rates.first_tlb = after.rates.page_walks = 0;
        // Blocks may spare nearly all the traffic, and fusing two passes a third.
        changed.remaining = {0.05, 0.6};
        changed.least_gain = 0.2;
        return cause::Bandwidth{rate * second, static_cast<std::uint64_t>(use.traffic.footprint),
                                regular_.l2().size / 4};
    }

    std::optional<Cause> align(const DataUse& use, Traffic& after, ChangedLoop& /*changed*/) const {
        // Where only some accesses are off, as a stencil's are, no start suits them all.
        const bool is_all_off = 4 * use.motion.misaligned >= 3 * use.motion.samples;
        if (use.traffic.rates.splits < many_misses / 3 || (use.movement == Movement::stream && !is_all_off)) {
            return std::nullopt;
        }
        after.rates.splits = 0;
        const std::uint64_t size = tables_.sites[use.site].size;
        const double by_samples =
            use.movement == Movement::stream ? ratio(size, line_bytes) : ratio(use.motion.split, use.motion.samples);
        return cause::SplitLines{size, use.is_modelled ? ratio(use.misses.splits, use.misses.accesses) : by_samples};
    }

    std::optional<Cause> split_members(const DataUse& use, Traffic& after, ChangedLoop& changed) const {
        const std::optional<cause::SparseUse> sparse = sparse_use_of(profile_, use);
        const MissRates& rates = use.traffic.rates;
        if (!sparse || (rates.l2 < some_misses && rates.l1 < many_misses) || waits_mostly_for_tlb(use) ||
            (has_crowding_pitch(use) && rates_if_padded(use).l1 < many_misses)) {
            return std::nullopt;
        }
        const double kept = ratio(sparse->used_bytes, sparse->element_bytes);
        const double footprint = kept * static_cast<double>(use.footprint);
        after.footprint -= static_cast<double>(use.footprint) - footprint;
        if (sparse->is_in_order) {
            after.rates = regular_.of_stream(kept * static_cast<double>(use.stride), after.footprint);
            changed.core = {0.5, 1.2};
        } else {
            after.rates = regular_.of_scatter(footprint, use.has_huge_pages);
        }
        changed.changed_cost = {0.7, 1.5};
        return *sparse;
    }

    std::optional<Cause> lay_out(const DataUse& use, Traffic& after, ChangedLoop& changed) const {
        const MissRates& rates = use.traffic.rates;
        if (use.movement != Movement::links || (rates.l2 < some_misses && rates.l1 < many_misses) ||
            rates.prefetched > 0.5 || waits_mostly_for_tlb(use)) {
            return std::nullopt;
        }
        constexpr double usual_node_bytes = 24;
        after.rates = regular_.of_stream(usual_node_bytes, static_cast<double>(use.footprint));
        // A list can be put wholly in order. A search through a tree or along chains can't.
        changed.remaining = loop_.is_plain ? FactorRange{0.002, 0.15} : FactorRange{0.01, 0.6};
        // An array also needs none of the code that finds the next node.
        changed.core = {0.1, 1};
        return cause::PointerChase{use.footprint};
    }

    std::optional<Cause> prefetch(const DataUse& use, Traffic& after, ChangedLoop& changed) const {
        const MissRates& rates = use.traffic.rates;
        if (use.movement != Movement::scattered || rates.l2 < some_misses || rates.prefetched > 0.5 ||
            loop_.prefetches || waits_mostly_for_tlb(use) ||
            (use.footprint <= regular_.l2().size && !use.waits_for_sure)) {
            return std::nullopt;
        }
        constexpr double overlaps_already = 6;
        cause::Scattered scattered{.footprint = use.footprint,
                                   .block_bytes = regular_.l2().size / 2,
                                   .is_just_too_large = use.footprint > regular_.l2().size &&
                                                        use.footprint <= regular_.l2().size * 7 / 4};
        if (overlap_of(use.traffic, loop_) >= overlaps_already || scattered.is_just_too_large) {
            // Only another order or less data can help, and putting accesses in order has a cost of its own.
            after.rates.l2 = 0;
            changed.remaining = scattered.is_just_too_large ? FactorRange{0.1, 0.9} : FactorRange{0.05, 1, 6};
            return scattered;
        }
        after.is_fetched_ahead = true;
        // The rest of a long round then hides even the misses that are under way together.
        changed.changed_cost = {0.1, 1.5};
        changed.remaining = {0.02, 0.5};
        scattered.rounds_ahead =
            loop_.shape != nullptr && loop_.shape->instructions < 60 && !loop_.shape->calls ? 16 : 8;
        return scattered;
    }

    const StudiedLoop& loop_;
    const Profile& profile_;
    const Tables& tables_;
    RegularMisses regular_;
    Case usual_;
};

} // namespace

std::vector<Remedy> remedies_for(const StudiedLoop& loop, const Profile& profile) {
    return RemedyFinder(loop, profile).all();
}

} // namespace memsample
