#include "os/proc.hpp"

#include "os/tasks.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <sys/mman.h>

namespace memsample {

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
    std::vector<MappedPages> mappings;
    for (const std::string& line : split(root.text(fmt::format("proc/{}/smaps", pid)).value_or(""), '\n')) {
        const std::string_view first = std::string_view(line).substr(0, line.find(' '));
        if (const std::size_t dash = first.find('-'); dash != std::string_view::npos) {
            mappings.push_back(
                {to_number(first.substr(0, dash), 16).value_or(0), to_number(first.substr(dash + 1), 16).value_or(0)});
        } else if (!mappings.empty() && line.ends_with(" kB")) {
            const std::uint64_t bytes =
                kib * to_number(trim(std::string_view(line).substr(first.size(), line.size() - first.size() - 2)))
                          .value_or(0);
            const bool is_reserved_pool = first.ends_with("_Hugetlb:");
            mappings.back().resident_bytes += first == "Rss:" || is_reserved_pool ? bytes : 0;
            mappings.back().huge_bytes +=
                first == "AnonHugePages:" || first.ends_with("PmdMapped:") || is_reserved_pool ? bytes : 0;
        }
    }
    return mappings;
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
