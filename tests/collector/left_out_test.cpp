#include "doctor/left_out.hpp"

#include <gmock/gmock.h>

namespace memsample {
namespace {

std::vector<std::string> reasons_on(const Platform& platform) {
    std::vector<std::string> reasons;
    std::ranges::transform(left_out_on(platform), std::back_inserter(reasons), &LeftOut::why);
    return reasons;
}

TEST(LeftOutList, HasOneReasonForEachLack) {
    using testing::HasSubstr;
    EXPECT_THAT(reasons_on({.glibc = "2.35"}), testing::IsEmpty());
    EXPECT_THAT(reasons_on({.glibc = "2.100"}), testing::IsEmpty());
    EXPECT_THAT(reasons_on({true, "2.28", false, false, false}),
                testing::ElementsAre(HasSubstr("2.35"), HasSubstr("2.35"), HasSubstr("5.13"), HasSubstr("5.9"),
                                     HasSubstr("6.0")));
    // Without a tracer there are no ticks that an exec could outlive.
    EXPECT_THAT(reasons_on({false, "2.36", false}), testing::ElementsAre(HasSubstr("x86-64")));
}

} // namespace
} // namespace memsample
