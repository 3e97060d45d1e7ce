#pragma once

// The remedies that can be applied from outside a program, and which of them a finding calls for.

#include "advice/finding.hpp"
#include "profile/profile.hpp"

namespace memsample {

enum class ChangeKind : std::uint8_t { huge_pages, align, stagger, pool, allocator };

struct Change {
    std::string text; ///< as --change takes it
    ChangeKind kind = ChangeKind::huge_pages;
    std::string site; ///< as --object takes it; empty for all
    std::uint64_t alignment = 0;
    std::string library;
    bool lacks_site = false; ///< It is for all only because the recording could not name the blocks.
};

/// Throws, with the forms that there are.
Change parse_change(std::string_view text);

/// The likeliest first; none if its remedy needs the source.
std::vector<Change> changes_for(const Profile& profile, const Finding& finding);

} // namespace memsample
