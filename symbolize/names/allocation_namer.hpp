#pragma once

// What the source calls a block: its type, and the variable that holds it.
//
// The frames of its call chain are read from the allocator outwards. Those of the standard library tell what a
// container asked for. The first of the program's own tells where the pointer went, or else which container was being
// worked on. If that function only returns the pointer, its caller is asked too.

#include "names/call_scopes.hpp"

namespace memsample {

class AllocationNamer {
public:
    /// Each returns whether the next frame outwards could tell more.
    bool add(const CallFrame& frame, const CallClues& clues);
    /// For a frame of the C or C++ runtime.
    bool add_runtime(const CallClues& clues);
    /// For any other that has no debug info.
    bool add_unknown(const CallClues& clues);

    const SourceBlock& result() const { return block_; }

private:
    void learn_element(TypeReader& types, CallScopes& scopes);
    void unfold_element(TypeReader& types, CallScopes& scopes);
    void learn_pointee(TypeReader& types, Dwarf_Die contents, bool keeps_typedefs, std::uint64_t header);
    bool fits(TypeReader& types, CallScopes::Candidate candidate, bool is_inlined) const;
    std::optional<CallScopes::Candidate> search(TypeReader& types, CallScopes& scopes, const CallClues& clues) const;
    void adopt(TypeReader& types, CallScopes::Candidate candidate);

    SourceBlock block_;
    /// Of what a library's container asked for, without typedefs. A holder must have the same.
    std::string wanted_element_;
    bool is_direct_ = true; ///< the call in the next frame returns the block
    bool is_innermost_ = true;
    bool has_unknown_code_ = false; ///< which may have allocated for any purpose of its own
    bool is_at_home_ = false;       ///< the holder is a member or a global, which no caller can better
    std::uint64_t header_ = 0;      ///< how far into the block the returned pointer is
};

} // namespace memsample
