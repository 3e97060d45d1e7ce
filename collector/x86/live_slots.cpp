#include "x86/live_slots.hpp"

#include <algorithm>

namespace memsample::x86 {

std::vector<FrameSlot> find_live_slots(const std::function<Bytes(std::uint64_t offset)>& read, std::uint64_t offset) {
    constexpr int longest_path = 48;
    std::vector<FrameSlot> live;
    std::vector<FrameSlot> met;
    RegisterSet bases = set_of(rsp) | set_of(rbp);
    for (int step = 0; step < longest_path; ++step) {
        const std::optional<Instruction> next = decode(read(offset), offset, true);
        if (!next || next->flow == Flow::stop) {
            break;
        }
        const FrameSlot slot{next->memory.base, next->memory.displacement};
        if (next->access != AccessKind::unknown && (set_of(slot.base) & bases) != 0 &&
            next->memory.index == no_register && std::ranges::find(met, slot) == met.end()) {
            met.push_back(slot);
            if (next->access == AccessKind::load && next->access_size == sizeof(std::uint64_t)) {
                live.push_back(slot);
            }
        }
        // A call leaves both bases as they were.
        bases &= next->flow == Flow::call ? bases : static_cast<RegisterSet>(~next->writes);
        offset = next->flow == Flow::jump ? next->target : next->end();
    }
    return live;
}

} // namespace memsample::x86
