#include "analysis/ranks.hpp"
#include "profile/code_map.hpp"
#include "scan/scan.hpp"
#include "store/join/join.hpp"
#include "support/rank_files.hpp"

#include <gmock/gmock.h>

#include <random>

namespace memsample::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Join : public testing::Test {
protected:
    Profile open() const { return Profile(open_run(files_of_one_run({folder.path()}, {}), {})); }

    std::string refusal() const {
        try {
            open();
        } catch (const Error& error) {
            return error.what();
        }
        return "";
    }

    std::vector<std::uint32_t> outliers() const {
        std::vector<std::uint32_t> found;
        for (const RankBehaviour& rank : cluster_ranks(open(), {}, {}).ranks) {
            if (rank.is_outlier) {
                found.push_back(rank.rank);
            }
        }
        return found;
    }

    TempDir folder;
};

TEST_F(Join, GivesEverySampleOnceAndInOrderAcrossHostsClocks) {
    using Seen = std::tuple<std::uint64_t, std::uint32_t, std::string>;
    std::vector<Seen> expected;
    std::mt19937_64 random(1);
    // This makes several portions.
    for (std::uint32_t rank = 0; rank < 6; ++rank) {
        const RankFile file{
            rank, 6, fmt::format("node{}", rank), random() % 1'000'000 * second, "job", {{"a", 60'000}, {"b", 30'000}}};
        for (const auto& [time, function] : file.write(folder.path())) {
            expected.emplace_back(time, rank, function);
        }
    }
    const Profile profile = open();
    const Tables& tables = profile.tables();
    std::vector<Seen> seen;
    for_each_batch(profile, {}, all_streams(profile, {}),
                   {{Field::time, Field::thread, Field::site}, false, Order::time}, {}, [&](const Batch& batch) {
                       for (std::size_t row = 0; row < batch.size; ++row) {
                           seen.emplace_back(
                               profile.elapsed(batch[Field::time][row]),
                               tables.processes[tables.threads[batch[Field::thread][row]].process].rank_plus_one - 1,
                               place_of(tables, batch[Field::site][row]).function);
                       }
                   });
    EXPECT_TRUE(std::ranges::is_sorted(seen, {}, [](const Seen& sample) { return std::get<0>(sample); }));
    std::ranges::sort(seen);
    std::ranges::sort(expected);
    EXPECT_TRUE(seen == expected);
    EXPECT_EQ(tables.sites.size(), 3U);
    EXPECT_EQ(tables.run.wall_time, RankFile::wall_time);
}

TEST_F(Join, NeverMixesRunsOrCountsACopyTwice) {
    RankFile{.rank = 0, .ranks = 2, .work = {{"a", 10}}}.write(folder.path());
    RankFile{.rank = 1, .ranks = 2, .job = "another", .work = {{"a", 10}}}.write(folder.path());
    EXPECT_THAT(refusal(), HasSubstr("2 unrelated runs"));
    fs::copy(folder / "0.msample", folder / "1.msample", fs::copy_options::overwrite_existing);
    EXPECT_THAT(refusal(), HasSubstr("2 unrelated runs"));
}

TEST_F(Join, NamesTheFilesThatAreNotWhole) {
    for (std::uint32_t rank = 0; rank < 3; ++rank) {
        RankFile{.rank = rank, .ranks = 3, .work = {{"a", 3000}}}.write(folder.path());
    }
    fs::resize_file(folder / "1.msample", fs::file_size(folder / "1.msample") / 2);
    write_file(folder / "2.msample", "");
    const Profile profile = open();
    EXPECT_THAT(profile.session().warnings(),
                ElementsAre(HasSubstr("1.msample: The file is incomplete"), HasSubstr("2.msample: It was left out")));
    EXPECT_GT(profile.session().sample_count(), 3000U);
}

TEST_F(Join, ReadsTheFilesWhereTheyAre) {
    for (std::uint32_t rank = 0; rank < 3; ++rank) {
        RankFile{.rank = rank, .ranks = 3, .work = {{"a", 3000}}}.write(folder.path());
    }
    const Profile profile = open();
    std::uint64_t bytes = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path())) {
        bytes += entry.file_size();
    }
    EXPECT_EQ(profile.session().file_bytes(), bytes);

    // A file that --keep removes is still open, and damage that comes later is blamed on its own file.
    fs::remove(folder / "0.msample");
    fs::resize_file(folder / "2.msample", 16);
    EXPECT_EQ(Breakdown::of(profile, {}, {}, {}).total().samples, 6000U);
    EXPECT_THAT(profile.session().warnings(), ElementsAre(HasSubstr("2.msample: 3,000 rows are damaged or gone")));
}

TEST_F(Join, SelectingARankReadsNoOtherFile) {
    for (std::uint32_t rank = 0; rank < 3; ++rank) {
        RankFile{.rank = rank, .ranks = 3, .work = {{"a", 1000 * (rank + 1)}}}.write(folder.path());
    }
    const Profile profile = open();
    fs::resize_file(folder / "0.msample", 16);
    fs::resize_file(folder / "2.msample", 16);
    EXPECT_EQ(Breakdown::of(profile, {.ranks = {1}}, {}, {}).total().samples, 2000U);
    EXPECT_THAT(profile.session().warnings(), ElementsAre());
}

TEST_F(Join, NoiseAndWaitingMakeNoOutlier) {
    for (std::uint32_t rank = 0; rank < 200; ++rank) {
        RankFile{.rank = rank, .work = {{"a", 25}, {"b", 15}, {"c", 10}, {"d", 10}, {"MPI_Wait", rank == 7 ? 200 : 10}}}
            .write(folder.path());
    }
    EXPECT_THAT(outliers(), ElementsAre());
}

TEST_F(Join, OutliersStandApartFromTwoKindsOfRank) {
    for (std::uint32_t rank = 0; rank < 40; ++rank) {
        RankFile{.rank = rank,
                 .work = {{rank % 3 == 0 ? "ocean" : "air", rank == 5 ? 1000 : 400}, {"write", rank == 11 ? 400 : 10}}}
            .write(folder.path());
    }
    EXPECT_THAT(outliers(), ElementsAre(5, 11));
    const Ranks ranks = cluster_ranks(open(), {}, {});
    EXPECT_EQ(std::ranges::count(ranks.ranks, true, &RankBehaviour::is_typical), 2);
    EXPECT_EQ(ranks.ranks[11].difference.value_or(RankDifference{}).name, "write");
}

} // namespace
} // namespace memsample::test
