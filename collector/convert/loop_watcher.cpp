#include "convert/loop_watcher.hpp"

namespace memsample {

void LoopWatcher::note_sample(CodeFile& code, const Site& site, std::uint32_t pid, const x86::Registers* registers) {
    constexpr std::uint8_t first_look = 2;
    // A sample shows only how many rounds are left. The most of so many is within a fifth of them all, 19 times in 20.
    constexpr std::uint8_t last_look = 15;
    samples_.resize(std::max<std::size_t>(samples_.size(), site.id + 1));
    if (samples_[site.id] == last_look || ++samples_[site.id] < first_look) {
        return;
    }
    std::optional<LoopShape> shape = code_.loop_shape_at(code, site.offset, pid, registers);
    // Only where each round takes another line does their number tell whether those stay in a cache.
    const bool length_matters = shape && registers != nullptr &&
                                (std::abs(shape->advance) >= std::int64_t{line_bytes} || shape->advance == 0) &&
                                shape->rounds != 0;
    const auto known = unfinished_.find(site.id);
    if (shape && (known == unfinished_.end() || shape->rounds > known->second.rounds)) {
        shape->id = site.id;
        writer_.add(unfinished_[site.id] = *shape);
    }
    if (samples_[site.id] == last_look || (!length_matters && samples_[site.id] == first_look)) {
        samples_[site.id] = last_look;
        unfinished_.erase(site.id);
    }
}

} // namespace memsample
