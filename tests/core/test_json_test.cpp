#include "support/json.hpp"

#include <gtest/gtest-spi.h>

namespace memsample::test {
namespace {

TEST(TestJson, OnlyNumbersHaveAnOrderWithNumbers) {
    static const Json row = Json::parse(R"({"unknown": null, "text": "9", "count": 2, "share": 0.5})");
    EXPECT_LT(row["share"], row["count"]);
    EXPECT_LE(row["count"], 2.0);
    EXPECT_GT(3U, row["count"]);
    EXPECT_NONFATAL_FAILURE(EXPECT_FALSE(row["unknown"] < 1), "null");
    EXPECT_NONFATAL_FAILURE(EXPECT_FALSE(row["unknown"] <= row["unknown"]), "null");
    EXPECT_NONFATAL_FAILURE(EXPECT_FALSE(1 >= row["unknown"]), "null");
    EXPECT_NONFATAL_FAILURE(EXPECT_FALSE(row["text"] > 1), "string");
}

TEST(TestJson, NothingIsMadeUpForWhatIsMissing) {
    Json view = Json::parse(R"({"rows": []})");
    EXPECT_THROW(view["notes"], Json::exception);
    EXPECT_THROW(view[std::string("notes")], Json::exception);
    EXPECT_THROW(std::as_const(view)["notes"], Json::exception);
    EXPECT_THROW(view["rows"][0], Json::exception);
    EXPECT_THROW(std::as_const(view)["rows"][0], Json::exception);
    EXPECT_THROW(Json()["share"], Json::exception);
    EXPECT_NONFATAL_FAILURE(rows_of(view), "no rows");
}

} // namespace
} // namespace memsample::test
