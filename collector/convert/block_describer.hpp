#pragma once

#include "convert/catalogue.hpp"
#include "convert/code_reader.hpp"

#include <unordered_set>

namespace memsample {

/// Asks for the type and the variable of large blocks, once for each call chain.
class BlockDescriber {
public:
    BlockDescriber(NameWorker& names, Catalogue& catalogue, CodeReader& code)
        : names_(names), catalogue_(catalogue), code_(code) {}

    /// `return_addresses` are those of `call`, innermost first.
    void describe(LiveProcess& process, Id call, std::span<const std::uint64_t> return_addresses);

private:
    AllocatingCall frame_at(CodeFile& code, std::uint64_t offset, std::uint64_t base, bool is_innermost);

    NameWorker& names_;
    Catalogue& catalogue_;
    CodeReader& code_;
    std::unordered_set<Id> described_;
    BoundedMap<3, std::shared_ptr<const CallClues>> clues_{2000}; ///< by module, offset and whether it is innermost
};

} // namespace memsample
