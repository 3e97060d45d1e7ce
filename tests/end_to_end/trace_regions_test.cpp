// A trace's chunks tell their regions by pages, and every single access must still get the right one.

#include "end_to_end/agent_fixture.hpp"

namespace memsample::test {
namespace {

class TraceRegions : public AgentTest {
protected:
    using Stores = std::map<std::string, double>;

    /// By the first word of each object's name.
    Stores stores_in(const std::string& scenario, const Words& options = {}) const {
        const Result result = record({built("tests/workloads/regions"), scenario}, Words{"--trace"} + options);
        EXPECT_EQ(result.status, 0) << result.err;
        Stores stores;
        for (const Json& row : rows_of(view("objects", {"--function", "store_to*", "--top", "1000"}))) {
            const std::string name = row["name"];
            if (!name.starts_with("[stack")) {
                stores[name.substr(0, name.find(' '))] += row["amount"].get<double>();
            }
        }
        return stores;
    }
};

TEST_F(TraceRegions, BlocksThatTakeTurnsAtOneAddressKeepTheirOwnAccesses) {
    const Stores expected{{"first_owner", 3000}, {"second_owner", 2000}};
    EXPECT_EQ(stores_in("small", {"--heap", "all"}), expected);
    EXPECT_EQ(stores_in("large"), expected);
}

TEST_F(TraceRegions, SmallBlocksInOnePageAreToldApart) {
    EXPECT_EQ(stores_in("shared", {"--heap", "all"}), (Stores{{"first_owner", 150'000}, {"second_owner", 100'000}}));
}

TEST_F(TraceRegions, MappingsThatReplaceOrAdjoinEachOtherAreToldApart) {
    EXPECT_EQ(stores_in("mapped"), (Stores{{"first_mapping", 3001}, {"second_mapping", 2001}}));
}

TEST_F(TraceRegions, AColumnWalkNamesEveryPageOfItsVariable) {
    EXPECT_EQ(stores_in("variables"), (Stores{{"matrix", 1024 * 1024}, {"small_one", 3}, {"small_two", 2}}));
}

} // namespace
} // namespace memsample::test
