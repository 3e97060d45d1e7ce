#include "os/proc.hpp"

#include "os/tasks.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <sys/mman.h>

namespace memsample {
namespace {

/// From START-END PERMISSIONS OFFSET DEVICE INODE PATH.
MappedPages mapping_of_line(const std::string& line) {
    std::vector<std::string> words = split(line, ' ');
    words.resize(std::max<std::size_t>(words.size(), 5));
    const std::vector<std::string> ends = split(words[0], '-');
    MappedPages mapping{.start = to_number(ends.front(), 16).value_or(0),
                        .end = to_number(ends.back(), 16).value_or(0),
                        .offset = to_number(words[2], 16).value_or(0)};
    const bool has_own_copies = words[1].ends_with('p') && words[1].find('w') != std::string::npos;
    // The first segment of System V shared memory has the inode 0.
    if (words[3] != "00:00" && !has_own_copies) {
        mapping.shared = {words[3], to_number(words[4]).value_or(0)};
        mapping.is_code_of_file = words[1] == "r-xp";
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
            mappings.push_back(mapping_of_line(line));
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
    for (const std::string& line : split(root.text(fmt::format("proc/{}/maps", pid)).value_or(""), '\n')) {
        // START-END PERMISSIONS OFFSET DEVICE INODE PATH, of which only the path can hold spaces.
        const std::vector<std::string> words = split(line, ' ');
        if (words.size() < 5) {
            continue;
        }
        const std::vector<std::string> ends = split(words[0], '-');
        const auto allows = [&](char letter, std::uint32_t bit) {
            return words[1].find(letter) != std::string::npos ? bit : 0;
        };
        const std::uint64_t start = to_number(ends.front(), 16).value_or(0);
        const std::string path(trim(join({words.begin() + 5, words.end()}, " ")));
        mappings.push_back({.pid = pid,
                            .start = start,
                            .size = to_number(ends.back(), 16).value_or(start) - start,
                            .offset = to_number(words[2], 16).value_or(0),
                            .inode = to_number(words[4]).value_or(0),
                            .protection = allows('r', PROT_READ) | allows('w', PROT_WRITE) | allows('x', PROT_EXEC),
                            .path = path.empty() ? "//anon" : path});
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
