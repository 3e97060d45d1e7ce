#include "experiment/change_words.hpp"
#include "os/signal_name.hpp"

#include <csignal>
#include <cstring>

namespace memsample {
namespace {

using agent::Tallied;

/// Like `app.c:12, app.c:13 and 4 more`.
std::string places_text(const std::vector<std::string>& places) {
    constexpr std::size_t most_named = 3;
    if (places.size() > most_named) {
        return fmt::format("{} and {} more", join({places.begin(), places.begin() + most_named}, ", "),
                           places.size() - most_named);
    }
    return places.size() > 1 ? join({places.begin(), places.end() - 1}, ", ") + " and " + places.back()
                             : join(places, "");
}

/// The start of a recipe, up to its verb.
std::string where_text(const PreparedChange& change) {
    if (change.places.empty()) {
        return "Where the hot data is allocated, which @SITE would narrow down,";
    }
    return change.change.site.empty()
               ? fmt::format("Where the hot data is allocated, most of all at {},", places_text(change.places))
               : fmt::format("At {},", places_text(change.places));
}

std::string huge_pages_everywhere_recipe(const Reach& reach) {
    std::string tunables(huge_page_tunable);
    tunables += reach[Tallied::pooled_block] > 0 ? ":glibc.malloc.mmap_threshold=2097152" : "";
    tunables += reach[Tallied::advised_thread_heap] > 0 ? ":glibc.malloc.top_pad=67108864" : "";
    std::vector<std::string> beyond;
    if (reach[Tallied::advised_mapping] > 0) {
        beyond.emplace_back("the program's own mappings");
    }
    if (reach[Tallied::advised_variable] > 0) {
        beyond.emplace_back("its large variables");
    }
    return fmt::format("Run with GLIBC_TUNABLES={}.{}", tunables,
                       beyond.empty() ? ""
                                      : fmt::format(" That is for the heap. For {}, call madvise(data, size, "
                                                    "MADV_HUGEPAGE) before their first use.",
                                                    join(beyond, " and ")));
}

std::string huge_pages_recipe(const PreparedChange& change, const Reach& reach) {
    if (change.change.site.empty()) {
        return huge_pages_everywhere_recipe(reach);
    }
    const char* how = "declare the variable with __attribute__((aligned(2 << 20)))";
    if (reach[Tallied::placed_block] > 0) {
        how = "allocate with aligned_alloc(2 << 20, size), with the size rounded up to 2 MiB";
    } else if (reach[Tallied::pooled_block] > 0) {
        how = "cut the blocks from large chunks that come from aligned_alloc(2 << 20, size)";
    } else if (reach[Tallied::advised_mapping] > 0) {
        how = "map 2 MiB more, start the data at a multiple of 2 MiB";
    }
    return fmt::format("{} {}, and call madvise(data, size, MADV_HUGEPAGE) before the first use.", where_text(change),
                       how);
}

std::string why_nothing_changed(const PreparedChange& change, const Reach& reach) {
    if (reach[Tallied::request] == 0 && change.plan.variable_count > 0) {
        return "The variable is smaller than a huge page, has initial values, or is in a library that is loaded late.";
    }
    if (reach[Tallied::request] == 0) {
        return change.change.site.empty() ? "The program never asked malloc for memory."
                                          : "The site was never reached: it asked neither malloc nor mmap for memory.";
    }
    switch (change.change.kind) {
    case ChangeKind::pool:
        return fmt::format("A pool is for blocks from malloc of up to {}, and the site has none.",
                           format_size(agent::largest_pooled_bytes));
    case ChangeKind::stagger:
        return fmt::format(
            "There is no block from malloc of {} or more that may move. One that was asked for at the start "
            "of a page must stay there.",
            format_size(agent::smallest_staggered_bytes));
    case ChangeKind::align:
        return "The memory comes from mmap, and so starts at a page already.";
    default:
        return "No block or mapping there can have huge pages.";
    }
}

} // namespace

std::string why_not_applied(const PreparedChange& change, const WatchedRun& changed, const WatchedRun& alone) {
    const Reach& reach = changed.reach;
    if (!reach.had_agent) {
        return "The agent never started: the program ended in its dynamic loader, or could not open memsample's "
               "memory.";
    }
    if (change.change.kind == ChangeKind::allocator) {
        return reach[Tallied::process_with_allocator] > 0
                   ? ""
                   : fmt::format("No process took its malloc from {}.", change.library.string());
    }
    const bool is_huge_pages = change.change.kind == ChangeKind::huge_pages;
    const std::uint64_t moved = reach[Tallied::placed_block] + reach[Tallied::pooled_block] +
                                reach[Tallied::advised_mapping] + reach[Tallied::advised_variable];
    // The setting for glibc's heap leaves no count.
    if (moved == 0 && !(is_huge_pages && change.plan.is_everywhere)) {
        return why_nothing_changed(change, reach);
    }
    if (!is_huge_pages || has_more_huge_pages(changed, alone)) {
        return "";
    }
    if (alone.reach.huge_page_bytes > 0) {
        return fmt::format("The program has {} in huge pages already, and the change added none.",
                           format_size(alone.reach.huge_page_bytes));
    }
    return "The program got no huge pages: it has too little data, or turns them off itself, or the kernel had none "
           "free.";
}

std::string left_out_text(const Reach& reach) {
    std::vector<std::string> sentences;
    for (const Untraced& program : reach.left_out) {
        sentences.push_back(
            fmt::format("It may not have reached {}: {}.", base_name(program.first_name), program.reason));
    }
    return join(sentences, " ");
}

std::string recipe_for(const PreparedChange& change, const Reach& reach) {
    switch (change.change.kind) {
    case ChangeKind::huge_pages:
        return huge_pages_recipe(change, reach);
    case ChangeKind::align:
        return fmt::format(
            "{0} use aligned_alloc({1}, size) with the size rounded up to {1}, or give the type alignas({1}).",
            where_text(change), change.change.alignment);
    case ChangeKind::stagger:
        return fmt::format("{} give the nth block 64 * n bytes more, and start its data that far in.",
                           where_text(change));
    case ChangeKind::pool:
        return fmt::format("{} take each block from the next free place in a large chunk of their own, as "
                           "std::pmr::monotonic_buffer_resource does.",
                           where_text(change));
    case ChangeKind::allocator:
        break;
    }
    return fmt::format("Run with LD_PRELOAD={}, or link with that library.", shell_quote(change.library.string()));
}

std::string ending_text(int status) {
    constexpr int of_signals = 128;
    const std::string signal = signal_name(status - of_signals);
    return !signal.empty() ? fmt::format("ended with status {} ({})", status, signal)
                           : fmt::format("exited with status {}", status);
}

} // namespace memsample
