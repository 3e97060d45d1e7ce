#include "report/cause_words.hpp"

#include "support/text.hpp"

namespace memsample {
namespace {

std::string footprint_text(const std::vector<Cache>& caches, std::uint64_t footprint) {
    const auto passed =
        std::find_if(caches.rbegin(), caches.rend(), [&](const Cache& cache) { return cache.size < footprint; });
    const std::string amount = fmt::format(" An estimated {} of it is in use", format_size(footprint));
    return passed == caches.rend()
               ? amount + "."
               : fmt::format("{}, more than {} ({}).", amount,
                             passed == caches.rbegin() ? "the largest cache" : fmt::format("L{}", passed->level),
                             format_size(passed->size));
}

/// A visitor of causes.
struct CauseExplainer {
    WordedFinding& words;
    const Tables& tables;
    const DataObject& object;

    void operator()(const cause::PageFaults& /*faults*/) const {
        words.kind = "hot-access";
        words.text += object.size != 0 ? fmt::format(" Its size is {}.", format_size(object.size)) : "";
        words.remedy = "Reusing memory, or huge pages, spare such faults.";
    }

    void operator()(const cause::ColumnWalk& walk) const {
        words.kind = "column-walk";
        explain_column(words, walk);
    }

    void operator()(const cause::SparseUse& use) const {
        const std::string& type = tables.texts[tables.types[use.type].name];
        words.kind = "sparse-lines";
        words.text +=
            fmt::format(" Its loop steps {} bytes at a time{} and uses only {} of them{}, so most of each line is "
                        "fetched for nothing.",
                        format_count(use.stride), use.type != 0 ? fmt::format(", from one {} to the next,", type) : "",
                        use.used_bytes != 0 ? std::to_string(use.used_bytes) : "a few",
                        use.members.empty() ? "" : ", such as " + join(use.members, " and "));
        words.remedy = use.type != 0
                           ? "Keep the hot members in an array of their own; the fields view shows which they are."
                           : "Keep what the loop uses of each element in an array of its own.";
    }

    void operator()(const cause::JustTooLarge& large) const {
        words.kind = "working-set";
        words.remedy = fmt::format("That is just above L{}: smaller elements, or working in blocks, could make it fit.",
                                   large.cache_level);
        words.remedy += large.follows_links ? fmt::format(" {}", links_remedy) : "";
    }

    void operator()(const cause::Scattered& scattered) const {
        words.kind = "hot-access";
        words.remedy = scattered.follows_links
                           ? links_remedy
                           : "Shrink the data, bring accesses to one place closer in time, or prefetch.";
        if (scattered.huge_page_share) {
            words.remedy += fmt::format(" Huge pages cover {:.0f}% of it; madvise(MADV_HUGEPAGE) may spare TLB misses.",
                                        100 * *scattered.huge_page_share);
        }
    }
};

} // namespace

std::string evidence_text(const Tables& tables, const CacheEvidence& evidence) {
    std::string size = evidence.footprint ? footprint_text(tables.caches, *evidence.footprint) : "";
    const double percent = 100 * evidence.past_l2;
    switch (evidence.basis) {
    case CacheEvidence::Basis::wait:
        return fmt::format("{} {:.0f}% of that wait is for lines from beyond L2.", size, percent);
    case CacheEvidence::Basis::samples:
        return fmt::format("{} {:.0f}% of those samples came from beyond L2.", size, percent);
    case CacheEvidence::Basis::prediction:
        return fmt::format("{} {:.0f}% of those accesses are predicted to miss L2.", size, percent);
    case CacheEvidence::Basis::none:
        break;
    }
    return size;
}

void explain_column(WordedFinding& words, const cause::ColumnWalk& walk) {
    if (walk.crosses_rows) {
        words.text += " Its loop takes the same element of one row after another, as in a walk down a column, so each "
                      "access needs another line.";
        words.remedy = "Let the inner loop run along a row: swap the loops if they nest, or store the data by columns.";
        return;
    }
    words.text +=
        fmt::format(" It steps {} bytes at a time, as in a walk down a column, so each access needs another line.",
                    format_count(walk.stride));
    words.remedy = "Swap the loops so that the inner one runs along memory, or work in tiles.";
}

void explain_wait(WordedFinding& words, const finding::LongestWait& wait) {
    if (wait.is_from_other_cores) {
        words.text += " Most of those lines had just been written by another core.";
        words.remedy =
            "Hand data between threads in larger batches, or less often; the sharing view shows who writes it.";
        return;
    }
    const double percent = 100 * wait.tier_share;
    switch (wait.tier) {
    case Tier::l1:
        words.text += fmt::format(
            " {:.0f}% of that is at hits in L1, so the delay is in the core, and more cache would not help.", percent);
        words.remedy =
            "Look for loads of what was just stored in another size, for atomic operations, and for TLB misses.";
        break;
    case Tier::fill_buffer:
        words.text += fmt::format(" {:.0f}% of that is for lines that were already on their way.", percent);
        words.remedy =
            "The loop outruns the fetching of its lines: move fewer bytes, fuse it with another pass over the "
            "data, or prefetch farther ahead.";
        break;
    case Tier::far:
        words.text += fmt::format(" {:.0f}% of that is for another node's memory or caches, or for a device.", percent);
        words.remedy = "Keep the thread and its data on one node; the sharing view shows which objects are remote.";
        break;
    case Tier::l3:
    case Tier::ram:
    case Tier::missed:
        words.remedy =
            "Move fewer bytes, or reuse them while they are in the cache. The levels view shows where they are "
            "served from.";
        break;
    default:
        words.remedy = "The levels view shows where it is served from.";
    }
}

void explain_cause(WordedFinding& words, const Profile& profile, const finding::FarAccess& access) {
    std::visit(CauseExplainer{words, profile.tables(), profile.objects()[access.object]}, access.cause);
}

} // namespace memsample
