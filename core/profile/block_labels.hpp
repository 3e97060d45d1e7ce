#pragma once

// Data as its author would name it: `Particle[400000] particles, app.cpp:22`.

#include "profile/heap_chains.hpp"

#include <span>
#include <unordered_map>

namespace memsample {

/// What the source calls some data. Each part is empty or 0 unless it is sure.
struct SourceLabel {
    std::string text; ///< all the parts, and the line
    std::string type; ///< of the data, or of its elements
    std::uint64_t count = 0;
    std::string variable;

    /// Whether a user's glob means it: by the whole text, by that without its line, by the variable or by its last
    /// member.
    bool goes_by(const std::string& glob) const;
};

/// Only a thread-local variable gets a text, since a global's name says enough.
SourceLabel label_of_variable(const Tables& tables, const Variable& variable);

/// The elements in a block of `size` bytes; 0 unless they fill it exactly.
std::uint64_t count_of(const BlockDescription& description, std::uint64_t size);

struct LabelledBlock {
    Id call = 0;
    std::uint64_t size = 0;
    std::string_view owner; ///< the global that was seen to point at it, if any
};

class BlockLabels {
public:
    BlockLabels(const Tables& tables, const HeapChains& chains);

    /// Null if there is none.
    const BlockDescription* description_of(Id call) const;
    /// The parts on which all the blocks agree.
    SourceLabel of_blocks(std::span<const LabelledBlock> blocks) const;

private:
    const Tables& tables_;
    std::unordered_map<Id, BlockDescription> descriptions_; ///< by call
    std::unordered_map<Id, std::string> places_;            ///< likewise
};

} // namespace memsample
