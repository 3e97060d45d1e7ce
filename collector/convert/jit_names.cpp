#include "convert/jit_names.hpp"

namespace memsample {

void JitNames::add(Id site, JitSighting sighting, std::shared_ptr<JitDump> dump) {
    constexpr std::size_t most_waiting = 200'000;
    if (dump) {
        dump_ = std::move(dump);
    }
    if (waiting_.size() < most_waiting) {
        waiting_.push_back({site, std::move(sighting)});
    }
}

void JitNames::name_from_dump(WaitingSite& waiting, bool is_settled, bool final, const Writer& write) const {
    const JitSighting& sighting = waiting.sighting;
    const std::uint64_t serial = dump_->serial_at(sighting.address, sighting.time);
    const bool is_new = std::exchange(waiting.tried_serial, serial) != serial;
    if (is_new || (is_settled && waiting.written_serial != serial)) {
        if (const auto frame = dump_->frame_of(sighting, final)) {
            write(waiting.site, *frame);
            waiting.written_serial = serial;
            waiting.is_named = true;
        }
    }
}

void JitNames::write_known(bool final, const Writer& write) {
    if (waiting_.empty()) {
        return;
    }
    if (dump_) {
        dump_->refresh();
    }
    map_.refresh(final);
    std::vector<WaitingSite> still_waiting;
    for (WaitingSite& waiting : waiting_) {
        const bool is_settled = !dump_ || final || dump_->has_reached(waiting.sighting.time);
        if (dump_) {
            name_from_dump(waiting, is_settled, final, write);
        }
        // A map has no lines and no times, so it names only what the dump doesn't.
        if (const std::string_view name = waiting.is_named ? "" : map_.name_at(waiting.sighting.address);
            !name.empty()) {
            write(waiting.site, {std::string(name)});
            waiting.is_named = true;
        }
        if (!waiting.is_named || !is_settled) {
            still_waiting.push_back(std::move(waiting));
        }
    }
    waiting_ = std::move(still_waiting);
}

} // namespace memsample
