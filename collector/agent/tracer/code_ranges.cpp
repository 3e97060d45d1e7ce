#include "tracer/code_ranges.hpp"

#include "base/binary_finder.hpp"
#include "base/process.hpp"
#include "support/page_size.hpp"
#include "tracer/gates.hpp"
#include "tracer/lifetime.hpp"

#include <link.h>
#include <sys/stat.h>

#include <algorithm>
#include <span>

namespace memsample::agent {
namespace {

std::uint32_t chosen_file_of(std::string_view path) {
    const Channel& shared = channel();
    const std::uint64_t hash = hash_path(path);
    for (std::uint32_t index = 0; index < shared.settings.chosen_file_count; ++index) {
        if (shared.chosen_files[index] == hash) {
            return index;
        }
    }
    return CodeRange::not_chosen;
}

/// Null unless the dynamic loader has mapped it.
const link_map* binary_at(std::uint64_t address) {
    LoadedBinary found;
    return find_binary(address, found) ? found.map : nullptr;
}

/// 0 if it isn't known. The kernel lets nobody write to the program's own file, which has no name here.
std::uint64_t time_of_last_write(const CodeRange& range) {
    const link_map* const binary = binary_at(range.start);
    struct stat status {};
    return binary != nullptr && system_call(SYS_newfstatat, AT_FDCWD, binary->l_name, &status, 0) == 0 &&
                   status.st_ino == range.inode
               ? static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                     static_cast<std::uint64_t>(status.st_mtim.tv_nsec)
               : 0;
}

bool is_same_mapping(const CodeRange& one, const CodeRange& other) {
    return one.start == other.start && one.end == other.end && one.offset == other.offset && one.inode == other.inode &&
           one.is_open_to_writes == other.is_open_to_writes;
}

/// False unless the line is of readable code.
bool parse_code_range(std::string_view line, CodeRange& range) {
    range = {.start = take_number(line, 16)};
    range.end = take_number(line, 16);
    if (line.size() < 5 || line[0] != 'r' || line[2] != 'x') {
        return false;
    }
    const bool is_open_to_writes = line[1] == 'w' || line[3] == 's';
    line.remove_prefix(5);
    range.offset = take_number(line, 16);
    take_number(line, 16);
    take_number(line, 16);
    range.inode = take_number(line, 10);
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    range.is_open_to_writes = is_open_to_writes || (range.inode == 0 && line != "[vdso]") ||
                              line.starts_with("/memfd:") || binary_at(range.start) == nullptr;
    range.is_agent = word_of(memsample_enter_gate) - range.start < range.end - range.start;
    range.chosen_file = chosen_file_of(line);
    return range.start != memsample_cache_start;
}

} // namespace

bool CodeRange::traces(std::uint64_t pc) const {
    const Channel& shared = channel();
    if (!shared.settings.is_selective || chosen_file == not_chosen) {
        return !is_agent && !shared.settings.is_selective;
    }
    const std::uint64_t place = pc - start + offset;
    const auto chosen = std::span(whole_channel()->chosen_code(), shared.settings.chosen_code_count);
    const auto found = std::ranges::partition_point(chosen, [&](const ChosenCode& code) {
        return code.file < chosen_file || (code.file == chosen_file && code.end <= place);
    });
    return found != chosen.end() && found->file == chosen_file && found->begin <= place;
}

const CodeRange* CodeRanges::find(std::uint64_t pc) const {
    const auto known = std::span(ranges_).first(count_);
    const auto found = std::ranges::upper_bound(known, pc, {}, &CodeRange::end);
    return found != known.end() && found->start <= pc ? &*found : nullptr;
}

bool CodeRanges::refresh(Forget forget) {
    // The process's own entry is empty once its first thread has ended.
    const RawFile maps("/proc/thread-self/maps");
    if (!maps) {
        return false;
    }
    std::size_t count = 0;
    maps.for_each_line(text_, [&](std::string_view line) {
        count += count < max_ranges && parse_code_range(line, fresh_[count]) ? 1 : 0;
    });
    const auto fresh = std::span(fresh_).first(count);
    for (const CodeRange& old : std::span(ranges_).first(count_)) {
        const auto same = std::ranges::lower_bound(fresh, old.start, {}, &CodeRange::start);
        if (same != fresh.end() && is_same_mapping(*same, old)) {
            *same = old;
        } else if (!old.may_change()) {
            forget(old.start, old.end);
        }
    }
    std::ranges::copy(fresh, ranges_.begin());
    count_ = count;
    return true;
}

/// A write to a private mapping of a file leaves a page that is no longer the file's.
bool CodeRanges::is_patched(const CodeRange& range, const RawFile& pages) {
    constexpr std::uint64_t is_present_or_swapped = std::uint64_t{3} << 62;
    constexpr std::uint64_t is_of_file = std::uint64_t{1} << 61;
    for (std::uint64_t next = range.start / smallest_page_bytes; pages && next < range.end / smallest_page_bytes;
         next += page_entries_.size()) {
        const std::size_t wanted =
            std::min<std::uint64_t>(range.end / smallest_page_bytes - next, page_entries_.size());
        const std::size_t count = pages.read_at(8 * next, page_entries_.data(), 8 * wanted) / 8;
        if (std::ranges::any_of(std::span(page_entries_).first(count), [](std::uint64_t entry) {
                return (entry & is_present_or_swapped) != 0 && (entry & is_of_file) == 0;
            })) {
            return true;
        }
    }
    const std::uint64_t written_at = time_of_last_write(range);
    return channel().code_is_patched != 0 || (written_at != 0 && written_at != range.written_at);
}

void CodeRanges::start_using(const CodeRange& range) {
    CodeRange& own = ranges_[&range - ranges_.data()];
    if (!own.is_used && !own.may_change() && !own.is_agent) {
        own.is_used = true;
        own.written_at = time_of_last_write(own);
        own.is_patched = is_patched(own, RawFile("/proc/thread-self/pagemap"));
    }
}

void CodeRanges::find_patches(Forget forget) {
    const RawFile pages("/proc/thread-self/pagemap");
    for (CodeRange& range : std::span(ranges_).first(count_)) {
        if (range.is_used && !range.may_change() && is_patched(range, pages)) {
            range.is_patched = true;
            forget(range.start, range.end);
        }
    }
}

void CodeRanges::drop(std::uint64_t start, std::uint64_t end, Forget forget) {
    std::size_t kept = 0;
    for (const CodeRange& range : std::span(ranges_).first(count_)) {
        if (range.end <= start || range.start >= end) {
            ranges_[kept++] = range;
        } else if (!range.may_change()) {
            forget(range.start, range.end);
        }
    }
    count_ = kept;
}

bool CodeRanges::overlaps_unchanging(std::uint64_t start, std::uint64_t end) const {
    return std::ranges::any_of(std::span(ranges_).first(count_), [&](const CodeRange& range) {
        return !range.may_change() && range.start < end && range.end > start;
    });
}

} // namespace memsample::agent
