#include "end_to_end/cli_fixture.hpp"

#include <algorithm>

namespace memsample::test {
namespace {

/// Records gathers.c, whose addresses are known by arithmetic.
class Gathers : public RecordTest {
protected:
    static constexpr std::uint64_t array_bytes = std::uint64_t{64} << 20;

    struct Gather {
        std::string name;
        std::string tid;
        std::uint64_t array = 0;
        std::uint64_t spare_array = 0;
    };

    std::vector<Gather> record_gathers(const std::string& compiler, const Words& names,
                                       const Words& options = {}) const {
        shell(compiler + " -g -pthread \"$src/gathers.c\" -o app");
        return record_app(names, options);
    }

    std::vector<Gather> record_app(const Words& names, const Words& options = {}) const {
        const Result result = record(Words{"./app"} + names, options);
        std::vector<Gather> gathers;
        for (const std::string& line : split(trim(result.out), '\n')) {
            const Words words = split(line, ' ');
            gathers.push_back({words.at(0), words.at(1), std::stoull(words.at(2)), std::stoull(words.at(3))});
        }
        EXPECT_EQ(gathers.size(), names.size()) << result.err;
        return gathers;
    }

    static bool is_read(std::uint64_t address, std::uint64_t array, std::uint64_t shift) {
        const std::uint64_t offset = address - array;
        return offset < array_bytes && offset % 64 == (5 * (offset / 64) + shift) % 8 * 8;
    }

    /// An instruction that touches an array must have only addresses that the gather reads. Returns their number.
    std::size_t expect_true_addresses(const Gather& gather) const {
        std::map<std::string, std::vector<std::uint64_t>> by_instruction;
        for (const auto& row : dump({"--tid", gather.tid})) {
            if (!row.at("address").empty()) {
                by_instruction[row.at("ip")].push_back(std::stoull(row.at("address"), nullptr, 0));
            }
        }
        const auto is_in_an_array = [&](std::uint64_t address) {
            return address - gather.array < array_bytes || address - gather.spare_array < array_bytes;
        };
        const auto is_true = [&](std::uint64_t address) {
            return is_read(address, gather.array, 1) ||
                   (gather.name == "swapped" && is_read(address, gather.spare_array, 2));
        };
        std::size_t checked = 0;
        for (const auto& [ip, addresses] : by_instruction) {
            if (std::ranges::any_of(addresses, is_in_an_array)) {
                EXPECT_EQ(std::ranges::count_if(addresses, is_true), std::ssize(addresses)) << "at " << ip;
                checked += addresses.size();
            }
        }
        return checked;
    }

    void expect_array_is_reached(const Gather& gather, double least_share = 0.8) const {
        SCOPED_TRACE(gather.name);
        const Json top = view("objects", {"--tid", gather.tid})["rows"][0];
        EXPECT_EQ(top["bytes"], array_bytes) << top;
        EXPECT_GT(top["share_of_all"].get<double>(), least_share);
        EXPECT_GT(expect_true_addresses(gather), 50U);
    }

    void expect_every_array_is_reached(const std::string& compiler) const {
        const Words names{"global", "argument", "third-argument", "local", "global-pointer", "member", "vector"};
        for (const Gather& gather : record_gathers(compiler + " -x c++ -O0", names)) {
            expect_array_is_reached(gather);
        }
    }
};

TEST_F(Gathers, GccsUnoptimisedCodeReachesItsArrays) {
    expect_every_array_is_reached("c++");
}

TEST_F(Gathers, ClangsUnoptimisedCodeReachesItsArrays) {
    if (!is_installed("clang++")) {
        GTEST_SKIP() << "clang is not installed";
    }
    expect_every_array_is_reached("clang++");
}

TEST_F(Gathers, AnElementIsFollowedThroughNestedCalls) {
    // The calls take time of their own.
    expect_array_is_reached(record_gathers("c++ -x c++ -O0", {"unique-ptr"}).at(0), 0.5);
}

TEST_F(Gathers, ALibrarysAccessorIsFollowedThroughItsLinkageTable) {
    shell("c++ -x c++ -O0 -g -fPIC -shared -pthread \"$src/gathers.c\" -o libgathers.so");
    // The second program replaces the library's accessor with its own copy.
    for (const std::string text : {"", "long first(std::vector<long>& numbers) { return numbers[0]; }"}) {
        write_file(folder / "app.cpp", "#include <vector>\n" + text);
        shell("c++ -O0 app.cpp ./libgathers.so -o app");
        expect_array_is_reached(record_app({"vector"}).at(0));
    }
}

TEST_F(Gathers, AnAccessorIsFollowedPastItsAssertion) {
    shell("c++ -x c++ -O0 -D_GLIBCXX_ASSERTIONS -g -pthread \"$src/gathers.c\" -o app");
    // The check takes time of its own.
    expect_array_is_reached(record_app({"vector"}).at(0), 0.5);
}

TEST_F(Gathers, AnIndexThatOptimisedCodeOverwritesIsReadAgain) {
    expect_array_is_reached(record_gathers("cc -O2", {"indices"}).at(0), 0.5);
}

TEST_F(Gathers, APointerThatKeepsChangingGivesNoFalseAddress) {
    const Gather gather = record_gathers("cc -O0", {"swapped"}).at(0);
    EXPECT_GT(dump({"--tid", gather.tid}).size(), 300U);
    expect_true_addresses(gather);
}

TEST_F(Gathers, TheStackCopyGivesNoCallChainsUnasked) {
    shell("cc -O0 -g -pthread \"$src/gathers.c\" -o app");
    const auto samples_with_callers = [&](const Words& options) {
        const Gather gather = record_app({"argument"}, options).at(0);
        const Words lines = split(memsample({"dump", session, "--tid", gather.tid}).out, '\n');
        return std::ranges::count_if(lines, [](const std::string& line) {
            return line.find("run_gather") != std::string::npos && line.find(",leaf,") != std::string::npos;
        });
    };
    EXPECT_EQ(samples_with_callers({}), 0);
    EXPECT_GT(samples_with_callers({"-g"}), 300);
}

} // namespace
} // namespace memsample::test
