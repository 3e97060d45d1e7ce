#include "report/cause_words.hpp"

#include "support/text.hpp"

namespace memsample {
namespace {

/// Like `16,384 bytes (4,096 elements)`.
std::string pitch_text(std::uint64_t bytes, std::uint64_t element_bytes) {
    const bool is_whole = element_bytes > 1 && element_bytes <= 8 && bytes % element_bytes == 0;
    return format_count(bytes) + " bytes" +
           (is_whole ? fmt::format(" ({} elements)", format_count(bytes / element_bytes)) : "");
}

/// Footprints are rough, and the objects view has their bounds.
std::string about(std::uint64_t bytes) {
    constexpr std::uint64_t kept_bits = 2;
    const std::uint64_t step = std::max<std::uint64_t>(std::bit_floor(bytes) >> kept_bits, 1);
    return "about " + format_size((bytes + step / 2) / step * step);
}

/// A visitor of causes.
struct CauseExplainer {
    WordedFinding& words;
    const Tables& tables;

    void operator()(const cause::ColumnWalk& walk) const {
        words.kind = "column-walk";
        if (walk.stride == 0) {
            words.text += " It takes the same element of one row after another, as in a walk down a column, so each "
                          "access needs another line.";
        } else {
            words.text +=
                fmt::format(" It steps {} bytes at a time, as in a walk down a column, and uses {} bytes of each line.",
                            format_count(walk.stride), walk.element_bytes);
        }
        words.remedy =
            walk.needs_tiles
                ? fmt::format("Work in tiles of {0} by {0} elements, since the loop's other data goes along rows.",
                              walk.tile)
                : "Swap the loops so that the inner one runs along memory.";
    }

    void operator()(const cause::Conflict& conflict) const {
        words.kind = "conflict";
        if (conflict.pitch == 0) {
            words.text += fmt::format(
                " It uses {} lines at once that lie at one place within their pages, and a set of L1 holds {}.",
                conflict.lines != 0 ? std::to_string(conflict.lines) : "many", conflict.ways);
            words.remedy = "Start each array or row 64 bytes later within its page than the one before.";
            return;
        }
        words.text += fmt::format(" Its steps of {} bytes all fall in a few sets of L{}, which hold {} lines each.",
                                  format_count(conflict.pitch), conflict.level, conflict.ways);
        words.remedy = fmt::format("Pad this pitch to {}.", pitch_text(conflict.padded_pitch, conflict.element_bytes));
    }

    void operator()(const cause::TlbMisses& misses) const {
        words.kind = "tlb";
        words.text += fmt::format(" It jumps among {} of small pages, and the TLBs cover {}.", about(misses.footprint),
                                  format_size(misses.reach));
        words.remedy = "Use huge pages: align the data to 2 MiB, and call madvise(MADV_HUGEPAGE) before its first use.";
    }

    void operator()(const cause::Bandwidth& stream) const {
        words.kind = "bandwidth";
        words.text += fmt::format(" It streams through {}{}, and does little with each byte.", about(stream.footprint),
                                  stream.bytes_a_second != 0
                                      ? fmt::format(" at an estimated {} a thread", format_rate(stream.bytes_a_second))
                                      : "");
        words.remedy = fmt::format(
            "Move fewer bytes: fuse the passes over this data, or make them all on one block of {} at a time.",
            format_size(stream.block_bytes));
    }

    void operator()(const cause::SplitLines& split) const {
        words.kind = "split-lines";
        words.text += fmt::format(" About {:.0f}% of its accesses of {} bytes lie across two cache lines.",
                                  100 * split.share, split.access_bytes);
        words.remedy = fmt::format("Align the data, and each row or record in it, to {} bytes.",
                                   std::bit_ceil(split.access_bytes));
    }

    void operator()(const cause::SparseUse& use) const {
        const std::string& type = tables.texts[tables.types[use.type].name];
        const std::string members = join(use.members, " and ");
        words.kind = "sparse-lines";
        if (use.is_in_order) {
            words.text +=
                fmt::format(" It steps {} bytes at a time{} and uses only {} of them.", format_count(use.element_bytes),
                            use.type != 0 ? fmt::format(", from one {} to the next,", type) : "", use.used_bytes);
        } else {
            words.text += fmt::format(" It picks {} out of order, and uses only {} of the {} bytes of each.",
                                      use.type != 0 ? fmt::format("one {} after another", type) : "lines",
                                      use.used_bytes, format_count(use.element_bytes));
        }
        words.remedy = fmt::format("Split {} off into an array of {} own, which takes {}.",
                                   members.empty() ? "what it uses" : members, use.members.size() > 1 ? "their" : "its",
                                   about(static_cast<std::uint64_t>(ratio(use.used_bytes, use.element_bytes) *
                                                                    static_cast<double>(use.footprint))));
    }

    void operator()(const cause::PointerChase& chase) const {
        words.kind = "pointer-chase";
        words.text += fmt::format(" It follows links{}, so each miss must end before the next can start.",
                                  chase.footprint != 0 ? " through " + about(chase.footprint) : "");
        words.remedy = "Lay the nodes out in the order of their use, or use an array.";
    }

    void operator()(const cause::Scattered& scattered) const {
        words.kind = scattered.is_just_too_large ? "working-set" : "hot-access";
        words.text += scattered.footprint != 0
                          ? fmt::format(" It picks from {} out of order", about(scattered.footprint))
                          : " It picks its data out of order";
        if (scattered.is_just_too_large) {
            words.text += ", which is just more than L2.";
            words.remedy = fmt::format("Shrink that to {}, with smaller elements or by working in blocks.",
                                       format_size(scattered.block_bytes));
        } else if (scattered.rounds_ahead != 0) {
            words.text += ", and waits for nearly one miss at a time.";
            words.remedy =
                fmt::format("Prefetch the address that it will need {} rounds later.", scattered.rounds_ahead);
        } else {
            words.text += ", with as many misses at once as a core allows.";
            words.remedy = fmt::format("Sort its accesses into groups that each stay within {}.",
                                       format_size(scattered.block_bytes));
        }
    }
};

} // namespace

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

void explain_cause(WordedFinding& words, const Profile& profile, const finding::SlowLoop& loop) {
    std::visit(CauseExplainer{words, profile.tables()}, loop.cause);
}

} // namespace memsample
