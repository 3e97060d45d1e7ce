#include "store/join/missing_files.hpp"

#include "support/number_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace memsample {
namespace {

bool is_wanted_rank(const WantedRanks& wanted, std::uint32_t rank) {
    return wanted.chosen.empty() || std::ranges::binary_search(wanted.chosen, rank);
}

std::vector<std::uint32_t> ranks_without_file(const std::vector<RunFile>& files, const WantedRanks& wanted) {
    // A file may claim any number of ranks.
    constexpr std::uint32_t most_ranks = 1 << 20;
    const Run& first = files.front().run;
    if (first.rank_plus_one == 0) {
        return {};
    }
    std::set<std::uint32_t> present;
    for (const RunFile& file : files) {
        present.insert(file.run.rank_plus_one);
    }
    const std::uint32_t count = std::min(std::max(count_ranks(files), first.ranks == 0 ? wanted.count : 0), most_ranks);
    std::vector<std::uint32_t> missing;
    for (std::uint32_t rank = 0; rank < count; ++rank) {
        if (!present.contains(rank + 1) && is_wanted_rank(wanted, rank)) {
            missing.push_back(rank);
        }
    }
    return missing;
}

} // namespace

std::string name_of_run(const std::vector<RunFile>& files) {
    const std::filesystem::path& first = files.front().path;
    if (files.size() == 1) {
        return first == "-" ? "standard input" : first.string();
    }
    const bool share_folder = first.has_parent_path() && std::ranges::all_of(files, [&](const RunFile& file) {
                                  return file.path.parent_path() == first.parent_path();
                              });
    return share_folder ? first.parent_path().string()
                        : fmt::format("{} and {} more", first.string(), files.size() - 1);
}

std::uint32_t count_ranks(const std::vector<RunFile>& files) {
    std::uint32_t count = 0;
    for (const RunFile& file : files) {
        count = std::max({count, file.run.ranks, file.run.rank_plus_one});
    }
    return count;
}

std::vector<std::string> missing_file_warnings(const std::vector<RunFile>& files, const WantedRanks& wanted) {
    std::vector<std::string> warnings;
    if (const std::vector<std::uint32_t> ranks = ranks_without_file(files, wanted); !ranks.empty()) {
        warnings.push_back(fmt::format("{}: The {} missing: {}.", name_of_run(files),
                                       ranks.size() == 1 ? "file of one rank is" : "files of some ranks are",
                                       format_number_list(ranks)));
    }
    for (std::size_t index = 0; index < files.size(); ++index) {
        const RunFile& file = files[index];
        if (file.run.rank_plus_one != 0 && !is_wanted_rank(wanted, file.run.rank_plus_one - 1)) {
            continue;
        }
        const bool is_first = index == 0 || files[index - 1].run.run_id != file.run.run_id;
        const bool is_last = index + 1 == files.size() || files[index + 1].run.run_id != file.run.run_id;
        if (is_first && file.run.sequence > 1) {
            warnings.push_back(fmt::format("{}: Files before it are missing, as after --keep: {}.", file.path.string(),
                                           file.run.sequence - 1));
        }
        if (is_last && file.is_continued) {
            warnings.push_back(
                fmt::format("{}: The recording went on, but the files after it are missing.", file.path.string()));
        }
    }
    return warnings;
}

} // namespace memsample
