// The model of the machine, against arithmetic and a naive cache.

#include "advice/regular_misses.hpp"
#include "locality/core_model.hpp"

#include <gmock/gmock.h>

#include <deque>
#include <list>
#include <random>

namespace memsample::test {
namespace {

const std::vector<Cache> model_caches{{1, 32 * kib, 64, 8}, {2, mib, 64, 16}, {3, 8 * mib, 64, 16}};
constexpr std::uint64_t array_start = std::uint64_t{1} << 32;

/// Runs addresses through a core, some times over, and keeps the fates of the last pass.
class ModelRun {
public:
    ModelRun(const std::vector<std::uint64_t>& addresses, std::uint32_t size, int passes = 2,
             std::vector<Range> huge_pages = {})
        : packed_(addresses.size()) {
        CoreModel core(model_caches, {}, std::move(huge_pages), std::make_shared<SharedLevel>(model_caches, false));
        for (int pass = 1; pass <= passes; ++pass) {
            for (std::size_t index = 0; index < addresses.size(); ++index) {
                core.touch({addresses[index], size}, pass == passes ? &packed_[index] : nullptr);
            }
        }
        core.settle();
    }

    template <class Amount> double mean(Amount amount) const {
        double sum = 0;
        for (const std::uint32_t packed : packed_) {
            sum += static_cast<double>(amount(Fate::unpack(packed)));
        }
        return ratio(sum, packed_.size());
    }
    double missing(unsigned level) const {
        return mean([level](Fate fate) { return fate.caches_missed >= level; });
    }
    double walks() const {
        return mean([](Fate fate) { return fate.tlbs_missed == 2; });
    }

private:
    std::vector<std::uint32_t> packed_;
};

std::vector<std::uint64_t> steps_of(std::uint64_t stride, std::uint64_t count, std::uint64_t start = array_start) {
    std::vector<std::uint64_t> addresses;
    for (std::uint64_t step = 0; step < count; ++step) {
        addresses.push_back(start + step * stride);
    }
    return addresses;
}

TEST(MachineModel, SetsAgreeWithListsOfEachSet) {
    std::mt19937_64 random(1);
    for (const auto& [sets, ways] : {std::pair(64U, 8U), std::pair(7U, 3U), std::pair(16U, 1U), std::pair(1U, 20U)}) {
        LruSets<PlainWay> cache(sets * ways, ways);
        SmallSets<PlainWay> small(sets * ways, ways);
        std::vector<std::list<std::uint64_t>> naive(sets);
        for (int step = 0; step < 5000; ++step) {
            const std::uint64_t line = random() % (2 * sets * ways);
            std::list<std::uint64_t>& set = naive[line % sets];
            const bool is_hit = set.remove(line) == 1;
            const bool is_full = set.size() == ways;
            set.push_front(line);
            set.resize(std::min<std::size_t>(set.size(), ways));
            const auto lookup = cache.touch(line, line);
            ASSERT_EQ(std::pair(lookup.is_hit, lookup.was_full()), std::pair(is_hit, is_full))
                << sets << " sets, step " << step;
            // Keys that share a hint must still be told apart.
            const auto other = small.touch(line, line / 2 + (line % 2 << 20));
            ASSERT_EQ(std::pair(other.is_hit, other.was_full()), std::pair(is_hit, is_full)) << step;
        }
    }
}

TEST(MachineModel, ASweepMissesOnceALineAndUsesAllOfIt) {
    const ModelRun sweep(steps_of(8, 2 * mib / 8), 8);
    EXPECT_DOUBLE_EQ(sweep.missing(1), 1.0 / 8);
    EXPECT_NEAR(sweep.missing(2), 1.0 / 8, 0.005);
    EXPECT_LT(sweep.missing(3), 0.001);
    EXPECT_DOUBLE_EQ(sweep.mean([](Fate fate) { return fate.used_bytes; }), 8);
    EXPECT_NEAR(sweep.mean([](Fate fate) { return fate.was_prefetched; }), 1.0 / 8, 0.001);
}

TEST(MachineModel, APitchOfAPageFillsOneSetAndPaddingFreesIt) {
    EXPECT_EQ(ModelRun(steps_of(4096, 8), 4).missing(1), 0);
    const ModelRun crowded(steps_of(4096, 9), 4);
    EXPECT_EQ(crowded.missing(1), 1);
    EXPECT_EQ(crowded.missing(2), 0);
    EXPECT_EQ(crowded.mean([](Fate fate) { return fate.used_bytes; }), 4);
    EXPECT_EQ(ModelRun(steps_of(4096 + 64, 512), 4).missing(1), 0);
    // Small pages scatter a column over the 16 sets of L2 that its place in a page allows. Huge ones don't.
    EXPECT_EQ(ModelRun(steps_of(64 * kib, 64), 4).missing(2), 0);
    EXPECT_EQ(ModelRun(steps_of(64 * kib, 64), 4, 2, {{array_start, 2 * array_start}}).missing(2), 1);
    EXPECT_EQ(ModelRun(steps_of(64 * kib, 2048), 4).mean([](Fate fate) { return fate.crowding; }), 6);
}

TEST(MachineModel, PagesBeyondTheTlbsReachNeedWalksUnlessTheyAreHuge) {
    EXPECT_EQ(ModelRun(steps_of(4096 + 64, 1000), 8).walks(), 0);
    EXPECT_EQ(ModelRun(steps_of(4096 + 64, 8000), 8).walks(), 1);
    EXPECT_EQ(ModelRun(steps_of(4096 + 64, 8000), 8, 2, {{array_start, 2 * array_start}}).walks(), 0);
}

TEST(MachineModel, ShortStridesAreForeseenAndLongOnesAndRandomOnesAreNot) {
    const auto foreseen = [](const std::vector<std::uint64_t>& addresses) {
        return ModelRun(addresses, 8, 1).mean([](Fate fate) { return fate.was_prefetched; });
    };
    EXPECT_GT(foreseen(steps_of(1000, 4000)), 0.99);
    EXPECT_EQ(foreseen(steps_of(8192, 4000)), 0);
    std::vector<std::uint64_t> shuffled = steps_of(64, 100'000);
    std::shuffle(shuffled.begin(), shuffled.end(), std::mt19937(1));
    EXPECT_LT(foreseen(shuffled), 0.01);
}

TEST(MachineModel, HalfOfTheMisalignedVectorsAreSplit) {
    const auto split = [](Fate fate) { return fate.is_split; };
    EXPECT_EQ(ModelRun(steps_of(32, 64, array_start + 16), 32).mean(split), 0.5);
    EXPECT_EQ(ModelRun(steps_of(32, 64), 32).mean(split), 0);
}

TEST(MachineModel, ThreadsShareTheLastCacheAndLoseTheLinesThatOthersWrite) {
    const auto shared = std::make_shared<SharedLevel>(model_caches, true);
    std::array cores{CoreModel(model_caches, {}, {}, shared), CoreModel(model_caches, {}, {}, shared)};
    const auto touch = [&](std::size_t core, bool is_store) {
        std::uint32_t packed = 0;
        cores.at(core).take_turn();
        cores.at(core).touch({array_start + 8 * core, 8, 0, is_store}, &packed);
        cores.at(core).settle();
        return std::pair(Fate::unpack(packed).caches_missed, Fate::unpack(packed).was_invalidated);
    };
    EXPECT_EQ(touch(0, false), std::pair(3U, false));
    EXPECT_EQ(touch(1, false), std::pair(2U, false));
    EXPECT_EQ(touch(0, true), std::pair(0U, false));
    EXPECT_EQ(touch(1, false), std::pair(2U, true));
    EXPECT_EQ(touch(0, false), std::pair(0U, false));
}

/// The default mode has no accesses to run, and must get the same by arithmetic.
TEST(MachineModel, StridesAndSizesGiveWhatTheModelDoes) {
    Tables tables;
    tables.caches = model_caches;
    const RegularMisses regular(tables);
    for (const std::uint64_t stride : {64, 192, 1024, 4096, 4160, 16384}) {
        for (const std::uint64_t elements : {4, 100, 3000, 40'000}) {
            const ModelRun run(steps_of(stride, elements), 8);
            const MissRates rates = regular.of_walk({stride, elements});
            EXPECT_NEAR(rates.l1, run.missing(1), 0.1) << stride << " " << elements;
            EXPECT_NEAR(rates.l2, run.missing(2), 0.1) << stride << " " << elements;
        }
    }
}

TEST(MachineModel, AChosenCacheHasWaysOrIsFull) {
    EXPECT_EQ(parse_cache("1M:16").describe(), "1 MiB, 16-way");
    EXPECT_EQ(parse_cache(" 32 KiB : Full").describe(), "32 KiB, fully associative");
    EXPECT_EQ(with_ways_of_nearest(parse_cache("512K"), model_caches).ways, 16U);
    EXPECT_EQ(with_ways_of_nearest(parse_cache("64K"), model_caches).ways, 8U);
    EXPECT_EQ(with_ways_of_nearest(parse_cache("1M"), {}).ways, 8U);
    for (const char* const wrong : {"1M:", "1M:0", "1M:many", "1M:5000", "8:1", "1000G"}) {
        EXPECT_THROW(parse_cache(wrong), Error) << wrong;
    }
}

} // namespace
} // namespace memsample::test
