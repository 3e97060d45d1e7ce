#pragma once

// The programs of tests/workloads/corpus, each of which has one known problem, or none.

#include "support/files.hpp"
#include "support/subprocess.hpp"

namespace memsample::test {

struct CorpusProgram {
    std::string name;
    std::string kind; ///< of the finding that its fix is for; empty if memory doesn't hold it up
    Words build_command;

    /// What this machine lacks for it; empty if it lacks nothing.
    std::string obstacle() const;
    /// Throws if it can't be built.
    void build_in(const fs::path& folder) const;
    /// For use in that folder.
    Words command(bool is_fixed) const;
};

std::vector<CorpusProgram> read_corpus();

} // namespace memsample::test
