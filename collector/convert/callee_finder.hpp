#pragma once

#include "convert/bounded_map.hpp"
#include "convert/code_file.hpp"
#include "x86/route.hpp"

namespace memsample {

/// Decodes the short functions that sampled code calls. They have a cache of their own, so that finding one never
/// drops its caller.
class CalleeFinder {
public:
    explicit CalleeFinder(Surroundings& surroundings) : surroundings_(surroundings) {}

    /// For a binary with a module id, whose offset 0 is at `code_base` in the process.
    x86::FindCallee in(CodeFile& code, std::uint32_t pid, std::uint64_t code_base);

private:
    using Callee = std::shared_ptr<const x86::FunctionCode>;

    Callee own_twin(CodeFile& code, std::uint64_t offset, std::uint32_t pid, std::uint64_t address);
    bool is_copied_at(CodeFile& code, const x86::FunctionCode& own, std::uint32_t pid, std::uint64_t address);
    Callee in_memory(std::uint32_t pid, std::uint64_t address);
    /// Where the entry of the procedure linkage table at `offset` leads; none if there is no such entry.
    std::optional<std::uint64_t> linked_address(CodeFile& code, std::uint64_t offset, std::uint32_t pid,
                                                std::uint64_t code_base);

    Surroundings& surroundings_;
    BoundedMap<2, Callee> callees_{1000};
};

} // namespace memsample
