#include "os/proc.hpp"

#include "os/tasks.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <sys/mman.h>

namespace memsample {
namespace {

/// A line of `maps`, or the first of a mapping's lines in `smaps`.
struct MapsLine {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string permissions;
    std::uint64_t offset = 0;
    std::string device;
    std::uint64_t inode = 0;
    std::string path; ///< the only one that can hold spaces
};

std::optional<MapsLine> parse_maps_line(const std::string& line) {
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() < 5) {
        return std::nullopt;
    }
    const std::vector<std::string> ends = split(words[0], '-');
    const std::uint64_t start = to_number(ends.front(), 16).value_or(0);
    return MapsLine{.start = start,
                    .end = to_number(ends.back(), 16).value_or(start),
                    .permissions = words[1],
                    .offset = to_number(words[2], 16).value_or(0),
                    .device = words[3],
                    .inode = to_number(words[4]).value_or(0),
                    .path = std::string(trim(join({words.begin() + 5, words.end()}, " ")))};
}

MappedPages pages_of(const MapsLine& line) {
    MappedPages mapping{.start = line.start, .end = line.end, .offset = line.offset};
    const bool has_own_copies = line.permissions.ends_with('p') && line.permissions.find('w') != std::string::npos;
    // The first segment of System V shared memory has the inode 0.
    if (line.device != "00:00" && !has_own_copies) {
        mapping.shared = {line.device, line.inode};
        mapping.is_code_of_file = line.permissions == "r-xp";
    }
    return mapping;
}

void add_amount(MappedPages& mapping, std::string_view name, std::uint64_t bytes) {
    const bool is_reserved_pool = name.ends_with("_Hugetlb:");
    mapping.is_from_reserved_pool = mapping.is_from_reserved_pool || (is_reserved_pool && bytes > 0);
    mapping.resident_bytes += name == "Rss:" || is_reserved_pool ? bytes : 0;
    mapping.huge_bytes += name == "AnonHugePages:" || name.ends_with("PmdMapped:") || is_reserved_pool ? bytes : 0;
    mapping.referenced_bytes += name == "Referenced:" ? bytes : 0;
}

std::vector<MappedPages> parse_mapped_pages(const std::string& text) {
    std::vector<MappedPages> mappings;
    for (const std::string& line : split(text, '\n')) {
        const std::string_view first = std::string_view(line).substr(0, line.find(' '));
        if (first.find('-') != std::string_view::npos) {
            mappings.push_back(pages_of(parse_maps_line(line).value_or(MapsLine{})));
        } else if (!mappings.empty() && line.ends_with(" kB")) {
            const std::string_view amount = std::string_view(line).substr(first.size(), line.size() - first.size() - 2);
            add_amount(mappings.back(), first, kib * to_number(trim(amount)).value_or(0));
        }
    }
    return mappings;
}

} // namespace

std::vector<MmapRecord> read_mappings(const SystemRoot& root, std::uint32_t pid) {
    std::vector<MmapRecord> mappings;
    for (const std::string& text : split(root.text(fmt::format("proc/{}/maps", pid)).value_or(""), '\n')) {
        const std::optional<MapsLine> line = parse_maps_line(text);
        if (!line) {
            continue;
        }
        const auto allows = [&](char letter, std::uint32_t bit) {
            return line->permissions.find(letter) != std::string::npos ? bit : 0;
        };
        mappings.push_back({.pid = pid,
                            .start = line->start,
                            .size = line->end - line->start,
                            .offset = line->offset,
                            .inode = line->inode,
                            .protection = allows('r', PROT_READ) | allows('w', PROT_WRITE) | allows('x', PROT_EXEC),
                            .path = line->path.empty() ? "//anon" : line->path});
    }
    return mappings;
}

std::vector<MappedPages> read_mapped_pages(const SystemRoot& root, std::uint32_t pid) {
    return parse_mapped_pages(root.text(fmt::format("proc/{}/smaps", pid)).value_or(""));
}

std::uint64_t read_huge_page_bytes(const SystemRoot& root, std::uint32_t pid) {
    const std::vector<MappedPages> all =
        parse_mapped_pages(root.text(fmt::format("proc/{}/smaps_rollup", pid)).value_or(""));
    return all.empty() ? 0 : all.front().huge_bytes;
}

std::uint64_t read_huge_page_faults(const SystemRoot& root) {
    constexpr std::string_view name = "thp_fault_alloc ";
    for (const std::string& line : split(root.text("proc/vmstat").value_or(""), '\n')) {
        if (line.starts_with(name)) {
            return to_number(line.substr(name.size())).value_or(0);
        }
    }
    return 0;
}

std::uint64_t read_private_resident_bytes(const SystemRoot& root, std::uint32_t pid) {
    std::uint64_t bytes = 0;
    for (const char* const name : {"RssAnon", "RssFile"}) {
        const std::string size = root.field(fmt::format("proc/{}/status", pid), name);
        bytes += to_number(size.substr(0, size.find(' '))).value_or(0) * kib;
    }
    return bytes;
}

CpuTimes read_cpu_times(const SystemRoot& root, std::uint32_t pid) {
    CpuTimes times = read_state(root, pid).value_or(TaskState{}).times;
    for (const std::uint32_t tid : list_threads(root, pid)) {
        const std::string children = fmt::format("proc/{}/task/{}/children", pid, tid);
        for (const std::string& word : split(root.text(children).value_or(""), ' ')) {
            if (const auto child = to_number(word)) {
                const CpuTimes more = read_cpu_times(root, static_cast<std::uint32_t>(*child));
                times = {times.user + more.user, times.system + more.system};
            }
        }
    }
    return times;
}

} // namespace memsample
