#pragma once

#include "convert/catalogue.hpp"
#include "convert/code_reader.hpp"

namespace memsample {

/// The return addresses of an agent's call chain, innermost first. Where it ends in a sketch of the stack
/// (protocol/stack_sketch.hpp), that is unwound as far as there are rules.
std::vector<std::uint64_t> finish_sketched_chain(std::span<const std::uint64_t> chain, AddressSpace& space,
                                                 Catalogue& catalogue, CodeReader& reader);

} // namespace memsample
