#include "benchmarks/suite.hpp"

#include "support/text.hpp"
#include "support/units.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace memsample::test {
namespace {

/// Lines of made-up words with the skew of natural text.
std::string make_text(std::size_t bytes) {
    std::mt19937_64 random(1);
    Words words(50'000);
    for (std::string& word : words) {
        for (std::uint64_t length = 2 + random() % 8; length > 0; --length) {
            word += static_cast<char>('a' + std::min(random() % 26, random() % 26));
        }
    }
    std::string text;
    while (text.size() < bytes) {
        const double rank = std::pow(static_cast<double>(words.size()), ratio(random() % 1'000'000, 1'000'000));
        text += words[static_cast<std::size_t>(rank) - 1];
        text += random() % 8 == 0 ? '\n' : ' ';
    }
    return text;
}

constexpr const char* sqlite_script = R"(
    create table t(k integer, v text);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < {0})
        insert into t select i * 7919 % ({0} + 3), printf('%x', i * 2654435761) from n;
    create index by_k on t(k);
    select count(distinct substr(a.v, 1, 6)) from t a join t b on b.k = a.rowid;)";

constexpr const char* python_script = R"(
import collections
words = open("medium.txt").read().split()
pairs = collections.Counter(zip(words, words[1:]))
print(len(pairs), sum(pairs[(b, a)] for a, b in sorted(pairs)))
)";

} // namespace

std::vector<SuiteProgram> prepare_suite(const Bench& bench) {
    const auto scaled = [&](std::size_t full) {
        return static_cast<std::size_t>(bench.scale * static_cast<double>(full));
    };
    if (!fs::exists(bench.folder / "large.txt")) {
        const std::string text = make_text(scaled(240 * mib));
        write_file(bench.folder / "large.txt", text);
        write_file(bench.folder / "big.txt", std::string_view(text).substr(0, scaled(64 * mib)));
        write_file(bench.folder / "medium.txt", std::string_view(text).substr(0, scaled(16 * mib)));
        write_file(bench.folder / "small.txt", std::string_view(text).substr(0, scaled(8 * mib)));
    }
    std::vector<SuiteProgram> suite{{"gzip -9", {"gzip", "-9", "-kf", "big.txt"}},
                                    {"xz -3", {"xz", "-3", "-T1", "-kf", "small.txt"}},
                                    {"bzip2", {"bzip2", "-kf", "big.txt"}},
                                    {"sort", {"sort", "--parallel=1", "-S", "1G", "-o", "/dev/null", "large.txt"}},
                                    {"sqlite3", {"sqlite3", ":memory:", fmt::format(sqlite_script, scaled(2'000'000))}},
                                    {"python3", {"/usr/bin/python3", "-c", python_script}}};
    std::erase_if(suite, [&](const SuiteProgram& program) {
        return !bench.programs.empty() && std::ranges::count(bench.programs, split(program.name, ' ').front()) == 0;
    });
    return suite;
}

} // namespace memsample::test
