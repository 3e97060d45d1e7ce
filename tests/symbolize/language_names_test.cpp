#include "names/demangle.hpp"
#include "profile/function_names.hpp"

#include <gmock/gmock.h>

#include <random>

namespace memsample::test {
namespace {

constexpr std::string_view v0_method = "_RNvMs_Cs1_3appINtNtB4_4grid6WalkerNtB4_4CellE4walk";

TEST(RustNames, BothManglingsLoseTheirHashesAndSuffixes) {
    EXPECT_EQ(demangle(v0_method), "<app::grid::Walker<app::Cell>>::walk");
    EXPECT_EQ(demangle("_RNvCs1_3app4walk.llvm.4711"), "app::walk");
    EXPECT_EQ(demangle("_RNvCs1_3app9CFGwalker"), "app::CFGwalker");
    EXPECT_EQ(demangle("_ZN3app4walk17h0123456789abcdefE.llvm.4711"), "app::walk");
    EXPECT_EQ(demangle("_ZN40_$LT$a..cold..B$u20$as$u20$a..part.T$GT$1f17h0123456789abcdefE"),
              "<a::cold::B as a::part.T>::f");
}

TEST(RustNames, OtherNamesThatLookAlikeStay) {
    for (const char* name : {"_RAND_bytes", "_RNonsense", "main.coldStart", "main.part"}) {
        EXPECT_EQ(demangle(name), name);
    }
    EXPECT_EQ(demangle("walk.part.0.cold"), "walk");
}

TEST(RustNames, ASymbolCannotCostMuchTimeOrMemory) {
    const std::string endless = "_RNvMINvC1a1bFGzzzzzzzz_EuEu1f";
    EXPECT_EQ(demangle(endless), endless);
    // Each tuple holds the one before it twice. A back reference counts from after `_R`, and is one less than that.
    const auto reference_to = [](std::size_t place) {
        constexpr std::string_view digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
        return std::string{'B', digits[(place - 3) / 62], digits[(place - 3) % 62], '_'};
    };
    std::string doubling = "_RINvC1a1fu";
    for (std::size_t last = doubling.size() - 1; doubling.size() < 600;) {
        const std::string reference = reference_to(std::exchange(last, doubling.size()));
        doubling.append("T").append(reference).append(reference).append("E");
    }
    EXPECT_EQ(demangle(doubling + "E").size(), 16U << 10);

    std::mt19937_64 random(1);
    for (int trial = 0; trial < 5000; ++trial) {
        std::string symbol(v0_method);
        for (int count = 0; count < 3; ++count) {
            symbol[random() % symbol.size()] = v0_method[random() % v0_method.size()];
        }
        EXPECT_FALSE(short_name(demangle(symbol)).empty()) << symbol;
    }
}

TEST(PlainNames, KeepWhatTellsFunctionsApart) {
    for (const auto& [name, plain] : std::vector<std::pair<std::string, std::string>>{
             {"<r::grid::Walker<r::Cell>>::walk", "r::grid::Walker::walk"},
             {"r::<impl r::grid::Walker<r::Cell>>::walk", "r::grid::Walker::walk"},
             {"<T as a::Trait>::f", "<T as Trait>::f"},
             {"<a::Map<I, fn(u8) -> u8> as b::Iterator>::fold::<u8>::{closure#0}",
              "<a::Map as Iterator>::fold::{closure#0}"},
             {"core::iter::<impl b::Iterator for c::Range<A>>::next", "<c::Range as Iterator>::next"},
             {"core::slice::<impl [T]>::sort", "<[T]>::sort"},
             {"core::ptr::drop_in_place::<(u8, fn() -> u8)>", "core::ptr::drop_in_place"},
             {"r::Bucket<T>::get::{{closure}}", "r::Bucket::get::{{closure}}"},
             {"main.(*Grid).walk", "main.(*Grid).walk"},
             {"main.(*List[go.shape.struct { a []int }]).push", "main.(*List[...]).push"},
             {"outer.<locals>.<lambda>", "outer.<locals>.<lambda>"},
             {"<module>", "<module>"},
             {"void a::f<int>(int) [or b::g]", "a::f [or b::g]"}}) {
        EXPECT_EQ(plain_name(name), plain);
    }
}

TEST(PlainNames, LongOnesLoseTheirMiddleScopes) {
    EXPECT_EQ(short_name("<a::b::C<T>>::f"), "a::b::C::f");
    EXPECT_EQ(short_name("<simulation::physics::collision::broad_phase::SweepAndPrune<T>>::update"),
              "simulation::..::broad_phase::SweepAndPrune::update");
    EXPECT_EQ(short_name("<alloc::collections::btree::map::entry::OccupiedEntry<K> as core::fmt::Debug>::fmt"),
              "<alloc::..::btree::map::entry::OccupiedEntry as Debug>::fmt");
    EXPECT_EQ(short_name("example.com/someone/project/internal/storage/index.(*Tree).insert"),
              "example.com/../project/internal/storage/index.(*Tree).insert");
}

TEST(NameMatching, FollowsEachLanguagesScopes) {
    const auto matching = [](const std::string& name, std::vector<std::string> globs) {
        std::erase_if(globs, [&](const std::string& glob) { return !name_matches(glob, name); });
        return globs;
    };
    using testing::ElementsAre;
    EXPECT_THAT(matching("<r::grid::Walker<r::Cell>>::walk", {"walk", "Walker::walk", "r::grid::*", "Cell", "alk"}),
                ElementsAre("walk", "Walker::walk", "r::grid::*"));
    EXPECT_THAT(matching("<a::B<T> as c::Trait>::f", {"f", "B::f", "Trait::f", "<a::B as Trait>::f", "T::f"}),
                ElementsAre("f", "B::f", "Trait::f", "<a::B as Trait>::f"));
    EXPECT_THAT(matching("x.org/y/pkg.(*T).f", {"f", "T.f", "(*T).f", "pkg.T.f", "pkg.(*T).f", "T", "pkg.f"}),
                ElementsAre("f", "T.f", "(*T).f", "pkg.T.f", "pkg.(*T).f"));
    EXPECT_THAT(matching("a::f(int) [or b::g] [or h]", {"f", "g", "h", "or", "a::f [or b::g] [or h]"}),
                ElementsAre("f", "g", "h", "a::f [or b::g] [or h]"));
}

TEST(RustNames, TheStandardLibraryIsToldFromACratesOwnCode) {
    for (const char* name : {"alloc::raw_vec::finish_grow", "<alloc::raw_vec::RawVec<app::Cell>>::grow_one",
                             "<u8 as alloc::vec::SpecFromElem>::from_elem", "core::slice::<impl [T]>::sort",
                             "<&alloc::string::String as core::fmt::Debug>::fmt"}) {
        EXPECT_TRUE(is_rust_library_name(name)) << name;
    }
    for (const char* name : {"app::build", "<app::Grid as core::clone::Clone>::clone",
                             "<alloc::vec::Vec<u8> as app::Fill>::fill", "app::<impl app::Grid>::new"}) {
        EXPECT_FALSE(is_rust_library_name(name)) << name;
    }
}

} // namespace
} // namespace memsample::test
