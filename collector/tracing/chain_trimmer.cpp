#include "tracing/chain_trimmer.hpp"

#include "convert/own_memory.hpp"

namespace memsample {

bool ChainTrimmer::follows_call_of_new(LiveProcess& process, std::uint64_t return_address) {
    constexpr std::size_t most_binaries = 4096;
    const Mapping* const mapping = process.space.find(return_address - 1);
    const ElfFile* const elf = mapping != nullptr && mapping->code ? mapping->code->elf() : nullptr;
    if (elf == nullptr) {
        return false;
    }
    if (binaries_.size() > most_binaries) {
        binaries_.clear();
    }
    NewCalls& calls = binaries_.try_emplace(mapping->code, *elf).first->second;
    return calls.is_call_before(*elf, return_address - mapping->code_base());
}

std::span<std::uint64_t> ChainTrimmer::trim(LiveProcess& process, std::span<std::uint64_t> return_addresses) {
    const auto end = std::remove_if(return_addresses.begin(), return_addresses.end(),
                                    [&](std::uint64_t address) { return is_own_address(process, address - 1); });
    const std::span<std::uint64_t> chain(return_addresses.begin(), end);
    for (std::size_t depth = chain.size(); depth > 1; --depth) {
        if (follows_call_of_new(process, chain[depth - 1])) {
            return chain.subspan(depth - 1);
        }
    }
    return chain;
}

} // namespace memsample
