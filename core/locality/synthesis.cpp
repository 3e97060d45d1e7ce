#include "locality/synthesis.hpp"

#include "support/hash.hpp"

#include <algorithm>

namespace memsample {

Synthesiser::Synthesiser(std::uint64_t seed, MemoryBudget* budget)
    : stack_(Keeps::order, budget), state_(scramble(seed)) {}

std::uint64_t Synthesiser::random() {
    return scramble(++state_);
}

void Synthesiser::start(const TraceHead& head, std::span<const std::uint16_t> sizes, bool keeps_distances) {
    sizes_ = sizes;
    keeps_distances_ = keeps_distances;
    distances_ = {};
    models_.clear();
    turns_.assign(head.sites.size(), {});
    for (const Locality& locality : head.localities) {
        std::vector<std::uint32_t>& turns = turns_[locality.number];
        turns.insert(turns.end(), locality.distances.total(), static_cast<std::uint32_t>(models_.size()));
        models_.push_back({&locality, {locality.distances, random()}, locality.distances.first_touches()});
    }
}

std::uint64_t Synthesiser::any_address(const Locality& locality) {
    const std::uint64_t last = (locality.highest - locality.lowest) >> locality.alignment_bits;
    return locality.lowest + ((last == UINT64_MAX ? random() : random() % (last + 1)) << locality.alignment_bits);
}

/// It stays within the line, where the alignment lets it.
std::uint64_t Synthesiser::address_in(const Locality& locality, std::uint64_t line, std::uint64_t size) {
    const std::uint64_t step = std::uint64_t{1} << std::min<unsigned>(locality.alignment_bits, 6);
    const std::uint64_t first = locality.lowest % step;
    const std::uint64_t places = (line_bytes - std::min(line_bytes, first + size)) / step + 1;
    return std::clamp(line * line_bytes + first + random() % places * step, locality.lowest, locality.highest);
}

std::optional<std::uint64_t> Synthesiser::unused_line(Model& model) {
    constexpr unsigned tries = 8;
    constexpr std::uint64_t searched_for_each = 256;
    const Locality& locality = *model.locality;
    for (unsigned attempt = 0; attempt < tries; ++attempt) {
        if (const std::uint64_t line = any_address(locality) / line_bytes; !stack_.has_line(line)) {
            return line;
        }
    }
    const std::uint64_t first = locality.lowest / line_bytes;
    for (search_credit_ += searched_for_each;
         search_credit_ > 0 && model.next_unused <= locality.highest / line_bytes - first; --search_credit_) {
        if (const std::uint64_t line = first + model.next_unused++; !stack_.has_line(line)) {
            return line;
        }
    }
    return std::nullopt;
}

std::optional<std::uint64_t> Synthesiser::line_at(const Locality& locality, std::uint64_t depth) const {
    constexpr std::uint64_t reach = 512;
    return stack_.line_near(depth, locality.lowest / line_bytes, locality.highest / line_bytes, reach);
}

/// Distances are drawn in any order, but while a table is being met for the first time, the long ones can only come
/// late. One that comes too early changes places with a first touch.
std::optional<std::uint64_t> Synthesiser::next_line(Model& model) {
    const Locality& locality = *model.locality;
    std::uint64_t depth = model.distances.draw();
    if (model.first_touches_left == 0) {
        if (depth == Distance::infinite && !model.put_off.empty()) {
            depth = model.put_off.back();
            model.put_off.pop_back();
        }
        return line_at(locality, depth);
    }
    if (depth != Distance::infinite) {
        if (const auto line = depth < stack_.lines() ? line_at(locality, depth) : std::nullopt) {
            return line;
        }
        model.put_off.push_back(depth);
    }
    --model.first_touches_left;
    const std::optional<std::uint64_t> line = unused_line(model);
    return line ? line : line_at(locality, depth);
}

std::uint64_t Synthesiser::next_address(Model& model, std::uint64_t size) {
    const std::optional<std::uint64_t> line = next_line(model);
    return line ? address_in(*model.locality, *line, size) : any_address(*model.locality);
}

void Synthesiser::fill(std::span<const std::uint32_t> numbers, std::span<std::uint64_t> addresses,
                       std::span<Id> regions) {
    for (std::size_t row = 0; row < numbers.size(); ++row) {
        const std::uint16_t size = sizes_[numbers[row]];
        if (std::vector<std::uint32_t>& turns = turns_[numbers[row]]; !turns.empty()) {
            std::swap(turns[random() % turns.size()], turns.back());
            Model& model = models_[turns.back()];
            turns.pop_back();
            addresses[row] = next_address(model, size);
            if (!regions.empty()) {
                regions[row] = model.locality->region;
            }
        }
        if (keeps_distances_) {
            distances_.add(stack_.measure(addresses[row], size));
        } else {
            stack_.touch(addresses[row], size);
        }
    }
}

} // namespace memsample
