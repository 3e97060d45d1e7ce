#include "runtime/code_ranges.hpp"

#include "runtime/gates.hpp"
#include "runtime/process.hpp"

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

/// False unless the line is of readable code.
bool parse_code_range(std::string_view line, CodeRange& range) {
    range.start = take_number(line, 16);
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
    range.may_change = is_open_to_writes || (range.inode == 0 && line != "[vdso]") || line.starts_with("/memfd:");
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

void CodeRanges::refresh(Forget forget) {
    // The process's own entry is empty once its first thread has ended.
    const RawFile maps("/proc/thread-self/maps");
    if (!maps) {
        return;
    }
    std::size_t count = 0;
    maps.for_each_line(text_, [&](std::string_view line) {
        count += count < max_ranges && parse_code_range(line, fresh_[count]) ? 1 : 0;
    });
    const auto fresh = std::span(fresh_).first(count);
    for (const CodeRange& old : std::span(ranges_).first(count_)) {
        const auto same = std::ranges::lower_bound(fresh, old.start, {}, &CodeRange::start);
        if (!old.may_change && (same == fresh.end() || *same != old)) {
            forget(old.start, old.end);
        }
    }
    std::ranges::copy(fresh, ranges_.begin());
    count_ = count;
}

void CodeRanges::drop(std::uint64_t start, std::uint64_t end, Forget forget) {
    std::size_t kept = 0;
    for (const CodeRange& range : std::span(ranges_).first(count_)) {
        if (range.end <= start || range.start >= end) {
            ranges_[kept++] = range;
        } else if (!range.may_change) {
            forget(range.start, range.end);
        }
    }
    count_ = kept;
}

bool CodeRanges::overlaps_unchanging(std::uint64_t start, std::uint64_t end) const {
    return std::ranges::any_of(std::span(ranges_).first(count_), [&](const CodeRange& range) {
        return !range.may_change && range.start < end && range.end > start;
    });
}

} // namespace memsample::agent
