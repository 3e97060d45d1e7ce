#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

namespace memsample {

/// The running kernel's functions. It reads kallsyms at the first question, which any thread may ask.
class KernelSymbols {
public:
    explicit KernelSymbols(std::filesystem::path kallsyms) : path_(std::move(kallsyms)) {}

    /// Empty if no function is there.
    std::string name_at(std::uint64_t address);
    /// Whether the kernel keeps its addresses from this user.
    bool are_hidden();

private:
    void load();

    std::filesystem::path path_;
    std::once_flag loaded_;
    std::vector<std::pair<std::uint64_t, std::size_t>> starts_; ///< each with its place in `names_`
    std::string names_;
};

} // namespace memsample
