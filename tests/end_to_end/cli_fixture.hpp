#pragma once

#include "support/files.hpp"
#include "support/json.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"

#include <gmock/gmock.h>

namespace memsample::test {

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool is_sanitized = true;
#else
inline constexpr bool is_sanitized = false;
#endif

using testing::HasSubstr;

/// Runs the built programs in a folder of the test's own.
class CliTest : public testing::Test {
protected:
    Result memsample(const Words& arguments, const Words& environment = {}) const;
    /// A view of the session, as JSON.
    Json view(const std::string& name, const Words& options = {}) const;
    /// The session's samples, by column name. Only the columns before the names are there.
    std::vector<std::map<std::string, std::string>> dump(const Words& options = {}) const;
    /// Runs a script in the folder, and expects it to succeed. `$src` is tests/workloads.
    void shell(const std::string& script) const;

    TempDir folder;
    std::string session = folder / "s.msample";
    std::string program = built("bin/memsample");
    std::string kernels = built("tests/workloads/kernels");
    std::string behaviours = built("tests/workloads/behaviours");
};

/// Skips where the timer can't be used.
class RecordTest : public CliTest {
protected:
    void SetUp() override;

    /// `memsample record` into the session, with the timer at 2 kHz unless `options` choose otherwise.
    Words record_command(const Words& command, const Words& options = {}) const;
    Result record(const Words& command, const Words& options = {}, const Words& environment = {}) const;
    std::uint64_t samples() const { return view("summary")["rows"][0]["samples"]; }
    /// The samples that have reached a file that is still being written.
    std::uint64_t samples_so_far() const;
};

/// The first row whose `key` holds `text`; null if there is none.
Json row_with(const Json& view, const std::string& key, const std::string& text);

} // namespace memsample::test
