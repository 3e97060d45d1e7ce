#pragma once

// To get its code onto huge pages, a program copies it to anonymous memory at the same address. A compiler at run time
// may just as well put other code where a library was. Only the bytes tell which it is, so they are compared with the
// binary's, a page at a time.

#include "convert/address_space.hpp"

namespace memsample {

/// The places in one process where a binary's code may have been copied.
class CopiedCode {
public:
    /// Code with no binary has been put in `range`. Its bytes `may_change` with no further record.
    void suspect(const AddressSpace& space, Extent range, bool may_change);
    /// Something else has been mapped in `range`.
    void forget(Extent range) { suspects_.clear(range); }

    /// Compares those that are due, and maps each page as the binary's code or as `anonymous_code`.
    void check(AddressSpace& space, const std::shared_ptr<CodeFile>& anonymous_code, Surroundings& surroundings,
               std::uint64_t time);

private:
    struct Suspect {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        bool may_change = false;
        std::uint64_t due = 0;
    };

    RangeTree<Suspect> suspects_;
    std::uint64_t next_due_ = UINT64_MAX;
};

/// For a process that was running before it was watched. Where `mappings` have anonymous code in the midst of a binary,
/// this tells `space` which of the binary's code belongs there.
void infer_former_code(std::span<const MmapRecord> mappings, AddressSpace& space, Surroundings& surroundings);

} // namespace memsample
