#include "tracing/record_expander.hpp"

namespace memsample {
namespace {

using agent::Recipe;
using agent::Shape;

template <class T> T value_at(const std::uint8_t* place) {
    T value;
    std::memcpy(&value, place, sizeof value);
    return value;
}

std::uint64_t register_at(const std::uint8_t* record, std::uint16_t place) {
    return place != 0 ? value_at<std::uint64_t>(record + place) : 0;
}

std::uint64_t active_lanes(const Recipe& recipe, const std::uint8_t* record) {
    if (!recipe.mask_is_vector) {
        return value_at<std::uint64_t>(record + recipe.extra_at) &
               (recipe.lanes < 64 ? (std::uint64_t{1} << recipe.lanes) - 1 : UINT64_MAX);
    }
    std::uint64_t lanes = 0;
    for (unsigned lane = 0; lane < recipe.lanes; ++lane) {
        lanes |= std::uint64_t{record[recipe.extra_at + (lane + 1) * recipe.size - 1]} >> 7 << lane;
    }
    return lanes;
}

class Expander {
public:
    Expander(const RecipeBook& book, std::uint64_t thread_pointer, const TakeTouches& take)
        : book_(book), thread_pointer_(thread_pointer), take_(take) {}

    Expansion run(ByteSpan records) {
        for (ByteSpan rest = records; !rest.empty() && is_wanted_;) {
            rest = rest.subspan(expand_simple(rest));
            bytes_done_ = records.size() - rest.size();
            if (rest.empty()) {
                break;
            }
            if (next_ >= &touches_[batch_size]) {
                flush();
            } else if (const Entry* const last = last_entry(book_.entries(), rest.data(), rest.size())) {
                expand_record(*last, rest.data());
                rest = rest.subspan(last->record_bytes);
            } else {
                result_.is_whole = false;
                break;
            }
        }
        bytes_done_ = records.size();
        flush();
        return result_;
    }

private:
    static constexpr std::size_t batch_size = 512;

    /// Null if the record makes no sense.
    static const Entry* last_entry(std::span<const Entry> entries, const std::uint8_t* record, std::size_t bytes_left) {
        const std::uint32_t number = value_at<std::uint32_t>(record) ^ agent::tag_mark;
        return number < entries.size() && std::size_t{entries[number].record_bytes} - 1 < bytes_left ? &entries[number]
                                                                                                     : nullptr;
    }

    /// Goes on until the batch is full or a record needs more care, and returns the bytes done.
    [[gnu::noinline]] std::size_t expand_simple(ByteSpan records) {
        const std::span<const Entry> entries = book_.entries();
        const std::uint8_t* record = records.data();
        const std::uint8_t* const end = record + records.size();
        const std::uint64_t thread_pointer = thread_pointer_;
        Touch* next = next_;
        while (record < end && next < &touches_[batch_size]) {
            // The records were last in another core's cache.
            __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(record) + 1024));
            const Entry* const last = last_entry(entries, record, static_cast<std::size_t>(end - record));
            if (last == nullptr || !last->is_simple) [[unlikely]] {
                break;
            }
            const Entry* entry = last - last->position;
            do {
                *next++ = {value_at<std::uint64_t>(record + entry->base_at) * entry->base_scale +
                               value_at<std::uint64_t>(record + entry->index_at) * entry->index_scale +
                               entry->displacement + (thread_pointer & entry->thread_mask),
                           entry->operand, entry->size};
            } while (entry++ != last);
            record += last->record_bytes;
        }
        result_.recipes += static_cast<std::size_t>(next - std::exchange(next_, next));
        return static_cast<std::size_t>(record - records.data());
    }

    void expand_record(const Entry& last, const std::uint8_t* record) {
        for (const Entry* entry = &last - last.position; entry <= &last; ++entry) {
            const bool is_pair = recipe_of(*entry).shape == Shape::paired && entry < &last;
            expand_access(*entry, is_pair ? entry + 1 : nullptr, record);
            entry += is_pair ? 1 : 0;
        }
        result_.recipes += last.position + 1U;
    }

    const Recipe& recipe_of(const Entry& entry) const { return book_.recipes()[&entry - book_.entries().data()]; }

    void flush() {
        is_wanted_ = is_wanted_ && (next_ == touches_.data() || take_({touches_.data(), next_}, bytes_done_));
        next_ = touches_.data();
    }

    void add(const Entry& entry, std::uint64_t address, std::uint32_t size) {
        if (next_ >= &touches_[batch_size]) {
            flush();
        }
        address = recipe_of(entry).wraps_at_32_bits ? address & UINT32_MAX : address;
        *next_++ = {address + (recipe_of(entry).in_thread_storage ? thread_pointer_ : 0), entry.operand, size};
    }

    static std::uint64_t base_of(const Recipe& recipe, const std::uint8_t* record) {
        return register_at(record, recipe.base_at) + recipe.displacement;
    }

    void expand_string(const Entry& entry, const Entry* partner, const std::uint8_t* record) {
        constexpr std::uint64_t longest_string = std::uint64_t{1} << 40;
        const Recipe& recipe = recipe_of(entry);
        const std::uint64_t start = base_of(recipe, record);
        const std::uint64_t partner_start = partner != nullptr ? base_of(recipe_of(*partner), record) : 0;
        const std::uint64_t moved = register_at(record, recipe.extra_at) - start;
        const bool is_backwards = moved >> 63 != 0;
        const std::uint64_t bytes = is_backwards ? 0 - moved : moved;
        result_.unknown += bytes > longest_string ? 1 : 0;
        for (std::uint64_t done = 0; done < bytes && bytes <= longest_string && is_wanted_; done += recipe.size) {
            const std::uint64_t offset = is_backwards ? 0 - done : done;
            add(entry, start + offset, recipe.size);
            if (partner != nullptr) {
                add(*partner, partner_start + offset, recipe.size);
            }
        }
    }

    void expand_gather(const Entry& entry, const std::uint8_t* record) {
        const Recipe& recipe = recipe_of(entry);
        for (std::uint64_t lanes = active_lanes(recipe, record); lanes != 0; lanes &= lanes - 1) {
            const std::uint8_t* const place = record + recipe.index_at + std::countr_zero(lanes) * recipe.index_bytes;
            const std::int64_t index =
                recipe.index_bytes == 4 ? value_at<std::int32_t>(place) : value_at<std::int64_t>(place);
            add(entry, base_of(recipe, record) + static_cast<std::uint64_t>(index) * recipe.scale, recipe.size);
        }
    }

    void expand_access(const Entry& entry, const Entry* partner, const std::uint8_t* record) {
        const Recipe& recipe = recipe_of(entry);
        const std::uint64_t base = base_of(recipe, record);
        const std::uint64_t index = recipe.shape != Shape::gathered ? register_at(record, recipe.index_at) : 0;
        switch (recipe.shape) {
        case Shape::plain:
            add(entry, base + index * recipe.scale, recipe.size);
            break;
        case Shape::repeated:
        case Shape::paired:
            expand_string(entry, partner, record);
            break;
        case Shape::gathered:
            expand_gather(entry, record);
            break;
        case Shape::masked:
        case Shape::packed:
            if (const std::uint64_t lanes = active_lanes(recipe, record); lanes != 0) {
                const bool is_packed = recipe.shape == Shape::packed;
                const auto first = static_cast<std::uint32_t>(is_packed ? 0 : std::countr_zero(lanes));
                const auto end =
                    static_cast<std::uint32_t>(is_packed ? std::popcount(lanes) : 64 - std::countl_zero(lanes));
                add(entry, base + index * recipe.scale + first * recipe.size, (end - first) * recipe.size);
            }
            break;
        case Shape::bit: {
            const unsigned unused_bits = 64 - 8 * std::min<unsigned>(recipe.size, 8);
            const std::int64_t byte = static_cast<std::int64_t>(index << unused_bits) >> unused_bits >> 3;
            add(entry, base + (static_cast<std::uint64_t>(byte) & (0 - std::uint64_t{recipe.size})), recipe.size);
            break;
        }
        case Shape::block:
        case Shape::unknown:
            ++result_.unknown;
            break;
        }
    }

    const RecipeBook& book_;
    std::uint64_t thread_pointer_;
    const TakeTouches& take_;
    /// With room for a whole record behind a full batch.
    std::array<Touch, batch_size + 257> touches_;
    Touch* next_ = touches_.data();
    std::size_t bytes_done_ = 0;
    bool is_wanted_ = true;
    Expansion result_;
};

} // namespace

Expansion expand_records(const RecipeBook& book, ByteSpan records, std::uint64_t thread_pointer,
                         const TakeTouches& take) {
    return Expander(book, thread_pointer, take).run(records);
}

} // namespace memsample
