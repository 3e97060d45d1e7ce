#include "tracing/record_runs.hpp"

namespace memsample {
namespace {

using agent::Recipe;
using agent::Shape;

class RunReader {
public:
    RunReader(const RecipeBook& book, const std::uint8_t* record, std::uint64_t thread_pointer,
              std::vector<TouchRun>& runs)
        : book_(book), record_(record), thread_pointer_(thread_pointer), runs_(runs) {}

    std::size_t read(const Entry& last) {
        const Entry* entry = &last - last.position;
        for (; entry <= &last && entry->is_simple; ++entry) {
            add_single({entry->address_in(record_, thread_pointer_), entry->operand, entry->size});
        }
        for (; entry <= &last; ++entry) {
            const bool is_pair = recipe_of(*entry).shape == Shape::paired && entry < &last;
            read_access(*entry, is_pair ? entry + 1 : nullptr);
            entry += is_pair ? 1 : 0;
        }
        return unknown_;
    }

private:
    const Recipe& recipe_of(const Entry& entry) const { return book_.recipes()[&entry - book_.entries().data()]; }

    /// It is built in its place, as a copy would have to wait for the stores of its fields.
    void add_single(Touch touch) { runs_.emplace_back().first = touch; }

    std::uint64_t register_at(std::uint16_t place) const {
        return place != 0 ? value_at<std::uint64_t>(record_ + place) : 0;
    }
    std::uint64_t base_of(const Recipe& recipe) const { return register_at(recipe.base_at) + recipe.displacement; }

    std::uint64_t active_lanes(const Recipe& recipe) const {
        if (!recipe.mask_is_vector) {
            return value_at<std::uint64_t>(record_ + recipe.extra_at) &
                   (recipe.lanes < 64 ? (std::uint64_t{1} << recipe.lanes) - 1 : UINT64_MAX);
        }
        std::uint64_t lanes = 0;
        for (unsigned lane = 0; lane < recipe.lanes; ++lane) {
            lanes |= std::uint64_t{record_[recipe.extra_at + (lane + 1) * recipe.size - 1]} >> 7 << lane;
        }
        return lanes;
    }

    Touch touch_of(const Entry& entry, const Recipe& recipe, std::uint64_t address, std::uint32_t size) const {
        address = recipe.wraps_at_32_bits ? address & UINT32_MAX : address;
        return {address + (recipe.in_thread_storage ? thread_pointer_ : 0), entry.operand, size};
    }

    void read_string(const Entry& entry, const Recipe& recipe, const Entry* partner) {
        constexpr std::uint64_t longest_string = std::uint64_t{1} << 40;
        const std::uint64_t moved = register_at(recipe.extra_at) - base_of(recipe);
        const bool is_backwards = moved >> 63 != 0;
        const std::uint64_t bytes = is_backwards ? 0 - moved : moved;
        if (bytes == 0 || bytes > longest_string) {
            unknown_ += bytes != 0 ? 1 : 0;
            return;
        }
        const Recipe* const other = partner != nullptr ? &recipe_of(*partner) : nullptr;
        runs_.push_back({touch_of(entry, recipe, base_of(recipe), recipe.size),
                         other != nullptr ? touch_of(*partner, *other, base_of(*other), recipe.size) : Touch{},
                         (bytes + recipe.size - 1) / recipe.size, is_backwards});
    }

    void read_access(const Entry& entry, const Entry* partner) {
        const Recipe& recipe = recipe_of(entry);
        const auto add = [&](std::uint64_t offset, std::uint32_t size) {
            add_single(touch_of(entry, recipe, base_of(recipe) + offset, size));
        };
        const std::uint64_t index = recipe.shape != Shape::gathered ? register_at(recipe.index_at) : 0;
        switch (recipe.shape) {
        case Shape::plain:
            add(index * recipe.scale, recipe.size);
            break;
        case Shape::repeated:
        case Shape::paired:
            read_string(entry, recipe, partner);
            break;
        case Shape::gathered:
            for (std::uint64_t lanes = active_lanes(recipe); lanes != 0; lanes &= lanes - 1) {
                const std::uint8_t* const place =
                    record_ + recipe.index_at + std::countr_zero(lanes) * recipe.index_bytes;
                const std::int64_t lane_index =
                    recipe.index_bytes == 4 ? value_at<std::int32_t>(place) : value_at<std::int64_t>(place);
                add(static_cast<std::uint64_t>(lane_index) * recipe.scale, recipe.size);
            }
            break;
        case Shape::masked:
        case Shape::packed:
            if (const std::uint64_t lanes = active_lanes(recipe); lanes != 0) {
                const bool is_packed = recipe.shape == Shape::packed;
                const auto first = static_cast<std::uint32_t>(is_packed ? 0 : std::countr_zero(lanes));
                const auto end =
                    static_cast<std::uint32_t>(is_packed ? std::popcount(lanes) : 64 - std::countl_zero(lanes));
                add(index * recipe.scale + first * recipe.size, (end - first) * recipe.size);
            }
            break;
        case Shape::bit: {
            const unsigned unused_bits = 64 - 8 * std::min<unsigned>(recipe.size, 8);
            const std::int64_t byte = static_cast<std::int64_t>(index << unused_bits) >> unused_bits >> 3;
            add(static_cast<std::uint64_t>(byte) & (0 - std::uint64_t{recipe.size}), recipe.size);
            break;
        }
        case Shape::block:
        case Shape::unknown:
            ++unknown_;
            break;
        }
    }

    const RecipeBook& book_;
    const std::uint8_t* record_;
    std::uint64_t thread_pointer_;
    std::vector<TouchRun>& runs_;
    std::size_t unknown_ = 0;
};

} // namespace

std::size_t read_runs(const RecipeBook& book, const Entry& last, const std::uint8_t* record,
                      std::uint64_t thread_pointer, std::vector<TouchRun>& runs) {
    return RunReader(book, record, thread_pointer, runs).read(last);
}

} // namespace memsample
