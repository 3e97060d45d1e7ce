#include "support/cachegrind.hpp"

#include "support/text.hpp"

namespace memsample::test {

DataCounts cachegrind_data_counts(const Words& command, std::uint64_t bytes, const Launch& launch, std::uint64_t ways) {
    const Words cachegrind{"valgrind", "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null",
                           fmt::format("--D1={},{},64", bytes, ways != 0 ? ways : bytes / 64)};
    std::string log = run(cachegrind + command, launch).err;
    std::erase(log, ',');
    std::erase(log, ' ');
    const auto count = [&](std::string_view label) { return std::stod(log.substr(log.find(label) + label.size())); };
    return {count("==Drefs:"), count("==D1misses:") / count("==Drefs:")};
}

} // namespace memsample::test
