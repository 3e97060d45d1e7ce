#include "tracing/site_batch.hpp"

namespace memsample {

bool SiteBatch::is_in_binary(std::uint32_t pid, std::uint64_t pc) const {
    LiveProcess* const process = converter_.processes().find(pid);
    const Mapping* const mapping = process != nullptr ? process->space.find(pc) : nullptr;
    return mapping != nullptr && mapping->code && mapping->code->elf() != nullptr;
}

std::shared_ptr<const Converter::CodeSpot> SiteBatch::ask(const Touches& touches, const Touch& touch, Id called_from) {
    const Operand& operand = touches.operands[touch.operand];
    // Other code is not decoded, and its names must be asked for while its process lives.
    if ((operand.site != 0 && called_from == 0) || !is_in_binary(touches.owner.pid, operand.pc)) {
        return std::make_shared<Converter::CodeSpot>(site_of(converter_, touches, touch));
    }
    Wanted& wanted = wanted_[{touches.owner.pid, operand.pc, touch.operand, touch.size, called_from}];
    if (!wanted.spot) {
        wanted = {&touches.operands, touches.end_time, std::make_shared<Converter::CodeSpot>()};
    }
    return wanted.spot;
}

bool SiteBatch::has_code_in(std::uint32_t pid, Extent code) const {
    const auto first = wanted_.lower_bound({pid, code.begin});
    return first != wanted_.end() && first->first.pid == pid && first->first.pc < code.end;
}

void SiteBatch::resolve(const std::stop_token& hurry) {
    for (const auto& [key, wanted] : std::exchange(wanted_, {})) {
        if (hurry.stop_requested()) {
            return;
        }
        const agent::Owner owner{.pid = key.pid};
        const Touch touch{0, key.operand, key.size};
        // The plain site is made in any case, as it gets the access's pattern.
        *wanted.spot = site_of(converter_, {owner, {}, *wanted.operands, wanted.time, wanted.time}, touch);
        if (key.called_from != 0) {
            Site access = access_of((*wanted.operands)[key.operand], touch);
            access.called_from = key.called_from;
            *wanted.spot = converter_.site_at(key.pid, wanted.time, key.pc, access);
        }
    }
}

} // namespace memsample
