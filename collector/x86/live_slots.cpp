#include "x86/live_slots.hpp"

#include <algorithm>
#include <deque>
#include <set>

namespace memsample::x86 {
namespace {

/// One way through the code, as far as it has been followed.
struct FramePath {
    std::uint64_t offset = 0;
    RegisterSet bases = set_of(rsp) | set_of(rbp); ///< those that still have their values
    std::vector<FrameSlot> met;
};

bool has_slot(const std::vector<FrameSlot>& slots, const FrameSlot& slot) {
    return std::ranges::find(slots, slot) != slots.end();
}

} // namespace

std::vector<FrameSlot> find_live_slots(const std::function<Bytes(std::uint64_t offset)>& read, std::uint64_t offset) {
    constexpr std::size_t most_instructions = 256;
    std::vector<FrameSlot> live;
    std::set<std::uint64_t> visited;
    // The paths take turns, so that a long one can't hide what a short one loads.
    std::deque<FramePath> paths{{.offset = offset}};
    while (!paths.empty() && visited.size() < most_instructions) {
        FramePath path = std::move(paths.front());
        paths.pop_front();
        const std::optional<Instruction> next =
            visited.insert(path.offset).second ? decode(read(path.offset), path.offset, true) : std::nullopt;
        if (!next || next->flow == Flow::stop) {
            continue;
        }
        const FrameSlot slot{next->memory.base, next->memory.displacement};
        if (next->access != AccessKind::unknown && (set_of(slot.base) & path.bases) != 0 &&
            next->memory.index == no_register && !has_slot(path.met, slot)) {
            path.met.push_back(slot);
            if (next->access == AccessKind::load && next->access_size == sizeof(std::uint64_t) &&
                !has_slot(live, slot)) {
                live.push_back(slot);
            }
        }
        // A call leaves both bases as they were.
        path.bases &= next->flow == Flow::call ? path.bases : static_cast<RegisterSet>(~next->writes);
        if (next->flow == Flow::branch) {
            paths.push_back({next->target, path.bases, path.met});
        }
        path.offset = next->flow == Flow::jump ? next->target : next->end();
        paths.push_back(std::move(path));
    }
    return live;
}

} // namespace memsample::x86
