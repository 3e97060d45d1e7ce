#pragma once

#include "elf/elf_file.hpp"

#include <unordered_map>
#include <unordered_set>

namespace memsample {

/// Finds the calls of any `operator new` in an x86-64 binary, from its symbols. One that ends in a jump to the function
/// that does its work leaves no frame, so only its caller's instruction shows that it ran.
class NewCalls {
public:
    explicit NewCalls(const ElfFile& elf);

    /// Whether the call that returns to this file offset is one. `elf` must be the same.
    bool is_call_before(const ElfFile& elf, std::uint64_t offset);

private:
    void add_symbols(const ElfFile& elf, Elf_Scn* section);
    void add_slots(const ElfFile& elf, Elf_Scn* section);
    bool decode_call_before(const ElfFile& elf, std::uint64_t offset) const;
    bool is_stub_at(const ElfFile& elf, std::uint64_t address) const;

    // By link-time address.
    std::unordered_set<std::uint64_t> functions_;
    std::unordered_set<std::uint64_t> slots_; ///< that the loader fills with the address of one
    std::unordered_map<std::uint64_t, bool> answers_;
};

} // namespace memsample
