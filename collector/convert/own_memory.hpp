#pragma once

// Tells memsample's own code and data in a process from the program's. All of it goes by one name.

#include "convert/process_table.hpp"
#include "x86/registers.hpp"

namespace memsample {

inline constexpr std::string_view own_name = "[memsample]";

/// Whether it is one of the agent's libraries, its channel, or memory that it has claimed.
bool is_own_mapping(const Mapping& mapping);
bool is_own_address(LiveProcess& process, std::uint64_t address);
/// Whether a thread that is at `ip` works for the agent, though the code may be the system's.
bool works_for_agent(LiveProcess& process, std::uint64_t ip, const x86::Registers& registers);

/// It has no bounds, so that no view of addresses or mappings gives room to it.
Region own_region();
/// After an agent's note. Samples that the range has had already become memsample's too.
void claim_own_memory(LiveProcess& process, SessionWriter& writer, Extent range, std::uint64_t time);

} // namespace memsample
