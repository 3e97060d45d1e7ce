#include "report/calls_view.hpp"
#include "support/session_builder.hpp"

#include <gmock/gmock.h>

namespace memsample::test {
namespace {

/// Random call chains, recursion included, with each path's weight added up in the plainest way.
TEST(FunctionTrees, BothDirectionsAgreeWithANaiveSum) {
    for (std::uint64_t seed = 1; seed <= 5; ++seed) {
        std::mt19937_64 random(seed);
        SessionBuilder builder;
        const Id region = builder.variable("data", 1 << 28, mib);
        std::map<Id, std::string> names;
        std::vector<Id> sites;
        for (std::uint32_t index = 0; index < 8; ++index) {
            const std::string name = "f" + std::to_string(index % 5);
            sites.push_back(builder.site({{name, "/src/a.c", index + 1}}));
            names[sites.back()] = name;
        }
        std::vector<std::vector<std::string>> chains{{}};
        for (Id id = 1; id < 30; ++id) {
            const Call call{id, static_cast<Id>(random() % id), sites[random() % sites.size()]};
            builder.writer().add(call);
            chains.push_back(chains[call.caller]);
            chains.back().push_back(names[call.site]);
        }
        std::map<TreeDirection, std::map<std::string, double>> expected;
        double whole = 0;
        for (std::uint64_t index = 0; index < 300; ++index) {
            const SessionBuilder::Access access{index * millisecond,
                                                sites[random() % sites.size()],
                                                region,
                                                1 << 28,
                                                1 + random() % 1000,
                                                1,
                                                1,
                                                static_cast<Id>(random() % chains.size())};
            builder.sample(access);
            std::vector<std::string> stack = chains[access.call];
            stack.push_back(names[access.site]);
            whole += static_cast<double>(access.weight);
            for (std::ptrdiff_t length = 1; length <= std::ssize(stack); ++length) {
                expected[TreeDirection::top_down][join({stack.begin(), stack.begin() + length}, ";")] +=
                    static_cast<double>(access.weight);
                expected[TreeDirection::bottom_up][join({stack.rbegin(), stack.rbegin() + length}, ";")] +=
                    static_cast<double>(access.weight);
            }
        }
        const auto profile = builder.finish();
        const StreamChoice streams = fittest_streams(*profile, {});
        for (const auto& [direction, weights] : expected) {
            const FunctionTree tree = tree_of_stacks(*profile, tally_stacks(*profile, {}, streams, {}), direction, {});
            const Table table = function_tree_report(*profile, tree, streams, SIZE_MAX).table;
            ASSERT_EQ(table.rows.size(), weights.size());
            for (std::size_t row = 0; row < table.rows.size(); ++row) {
                EXPECT_DOUBLE_EQ(std::get<double>(table.at(row, "share")),
                                 weights.at(std::get<std::string>(table.at(row, "path"))) / whole);
            }
        }
    }
}

TEST(FunctionTrees, NamelessCodeThatRunsForALineKeepsItsOwnLabel) {
    SessionBuilder builder;
    builder.writer().add(Call{1, 0, builder.site({{"caller", "/src/a.c", 1}})});
    builder.writer().add(Site{.id = 50, .module = 1, .offset = 0x2010, .into_function = 0x11, .called_from = 1});
    builder.sample({.site = 50, .call = 1});
    const auto profile = builder.finish();
    EXPECT_EQ(calls_view(*profile, {}, {}).table.at(1, "path"), Cell("caller;app+0x2000"));
}

} // namespace
} // namespace memsample::test
