#include "convert/own_memory.hpp"

#include "protocol/channel.hpp"
#include "support/text.hpp"

#include <sys/mman.h>

namespace memsample {

bool is_own_mapping(const Mapping& mapping) {
    return mapping.kind == Mapping::Kind::named && (mapping.name == own_name || agent::is_channel_file(mapping.name) ||
                                                    agent::is_agent_file(base_name(mapping.name)));
}

bool is_own_address(LiveProcess& process, std::uint64_t address) {
    const Mapping* const mapping = process.space.find(address);
    return mapping != nullptr && is_own_mapping(*mapping);
}

bool works_for_agent(LiveProcess& process, std::uint64_t ip, const x86::Registers& registers) {
    const Mapping* const code = process.space.find(ip);
    if (code != nullptr && is_own_mapping(*code)) {
        return true;
    }
    if (code != nullptr && code->name == "[vdso]") {
        return std::ranges::count(registers.values, agent::own_call_mark) > 0;
    }
    // The tracer calls the C library on a stack of its own.
    return (registers.known & x86::set_of(x86::rsp)) != 0 && is_own_address(process, registers.values[x86::rsp]);
}

Region own_region() {
    return {.name = std::string(own_name)};
}

void claim_own_memory(LiveProcess& process, SessionWriter& writer, Extent range, std::uint64_t time) {
    range = whole_pages(range);
    const MmapRecord claimed{.start = range.begin,
                             .size = range.end - range.begin,
                             .inode = UINT64_MAX,
                             .protection = PROT_READ,
                             .path = std::string(own_name)};
    for (const Mapping& earlier : process.space.add(claimed, nullptr, time)) {
        if (earlier.region != 0) {
            Region region = own_region();
            region.id = earlier.region;
            region.process = process.record.id;
            process.large_regions.erase(region.id);
            writer.add(std::move(region));
        }
    }
}

} // namespace memsample
