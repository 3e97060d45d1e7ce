#pragma once

#include "convert/code_reader.hpp"
#include "store/session_writer.hpp"

namespace memsample {

/// Describes the loop around each site that draws several samples. Most sites of a large program draw only one, and a
/// report finds their loops by their places.
class LoopWatcher {
public:
    LoopWatcher(SessionWriter& writer, CodeReader& code) : writer_(writer), code_(code) {}

    /// `site` needs its id and its offset. `registers` are null unless they are the program's, just after the site.
    void note_sample(CodeFile& code, const Site& site, std::uint32_t pid, const x86::Registers* registers);

private:
    SessionWriter& writer_;
    CodeReader& code_;
    std::vector<std::uint8_t> samples_;  ///< by site, up to the last one that matters
    std::map<Id, LoopShape> unfinished_; ///< those whose length may yet be seen to be greater
};

} // namespace memsample
