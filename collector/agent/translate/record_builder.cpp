#include "translate/record_builder.hpp"

namespace memsample::agent {
namespace {

Role role_of(const Step& step, bool is_store) {
    if (step.flow == Flow::call || step.flow == Flow::indirect_call) {
        return is_store ? Role::call : Role::none;
    }
    if (step.flow == Flow::indirect_jump && step.modrm_at != 0) {
        return Role::stub_jump;
    }
    return step.flow == Flow::function_return ? Role::function_return : Role::none;
}

} // namespace

std::uint16_t RecordBuilder::reserve(unsigned bytes) {
    code_.need_cursor();
    const std::uint16_t place = bytes_;
    bytes_ = static_cast<std::uint16_t>(bytes_ + bytes);
    return place;
}

void RecordBuilder::store_register(std::uint16_t place, Register number) {
    code_.need_cursor();
    const Place to = Assembler::at(r11, code_.from_cursor(place));
    if (number != r11) {
        code_.store(to, number);
        return;
    }
    code_.borrow(rax);
    code_.load_from_context(rax, Emitter::home_of(r11));
    code_.store(to, rax);
    code_.give_back(rax);
}

RecordBuilder::Value RecordBuilder::value_of(Register number) {
    if (number == no_register) {
        return {true};
    }
    if (!values_[number].is_known) {
        values_[number] = {true, reserve(8), number};
        store_register(values_[number].place, number);
    }
    return values_[number];
}

void RecordBuilder::store_lanes(const Access& access, Recipe& recipe) {
    const auto store_vector = [&](std::uint8_t vector, unsigned lane_bytes) {
        const unsigned bytes = std::max(access.lanes * lane_bytes, 16U);
        const std::uint16_t place = reserve(bytes);
        code_.store_vector(code_.from_cursor(place), vector, bytes, !access.mask_is_vector);
        return place;
    };
    if (access.shape == Shape::gathered) {
        recipe.index_at = store_vector(access.index_vector, access.index_bytes);
    }
    if (access.mask_is_vector) {
        recipe.extra_at = store_vector(access.mask, access.size);
    } else {
        recipe.extra_at = reserve(8);
        code_.store_mask(code_.from_cursor(recipe.extra_at), access.mask, access.lanes);
    }
}

Recipe RecordBuilder::recipe_for(const Access& access) {
    Recipe recipe{.size = access.size,
                  .scale = access.place.scale,
                  .shape = access.shape,
                  .lanes = access.lanes,
                  .index_bytes = access.index_bytes,
                  .is_store = access.is_store,
                  .in_thread_storage = access.place.in_thread_storage,
                  .wraps_at_32_bits = access.place.wraps_at_32_bits,
                  .mask_is_vector = access.mask_is_vector};
    if (access.shape == Shape::unknown) {
        return recipe;
    }
    const Value base = value_of(access.place.base);
    if (access.shape == Shape::bit) {
        // A bit offset is not added to the address, so a known change to it can't be either.
        values_[access.place.index] = {};
    }
    const Value index = value_of(access.place.index);
    recipe.base_at = base.place;
    recipe.index_at = index.place;
    recipe.base_register = base.stored;
    recipe.index_register = index.stored;
    recipe.displacement = access.place.displacement + base.offset + index.offset * access.place.scale;
    if (access.lanes != 0) {
        store_lanes(access, recipe);
    }
    return recipe;
}

void RecordBuilder::prepare(const Step& step, std::uint32_t cache_offset) {
    if (variant_ == Variant::counting) {
        accesses_ = static_cast<std::uint8_t>(accesses_ + step.access_count);
        if (recipes_ != nullptr && step.access_count > 0) {
            // No record refers to it, but it places the timer's samples.
            recipes_[recipe_count_++] = {
                .pc = step.pc, .cache_offset = cache_offset, .record_bytes = tag_bytes, .shape = Shape::unknown};
        }
        return;
    }
    Recipe* const first = &recipes_[accesses_];
    for (const Access& access : std::span(step.accesses).first(step.access_count)) {
        Recipe& recipe = recipes_[accesses_] = recipe_for(access);
        recipe.role = role_of(step, recipe.is_store);
        recipe.pc = step.pc;
        recipe.cache_offset = cache_offset;
        recipe.record_bytes = bytes_;
        recipe.position = accesses_++;
        ++recipe_count_;
    }
    if (step.access_count > 0 && (first->shape == Shape::repeated || first->shape == Shape::paired)) {
        // A signal can stop a string halfway, so it counts as done from the start.
        first->extra_at = reserve(8);
        recipes_[accesses_ - 1].record_bytes = first->record_bytes = bytes_;
        count_as_done();
        code_.update([&](Mark& state) { state.string_pointer = step.accesses[0].place.base; });
    }
}

void RecordBuilder::note_end(const Step& step, std::uint32_t cache_offset) {
    if (Recipe* const last = recipe_count_ > 0 ? &recipes_[recipe_count_ - 1] : nullptr;
        last != nullptr && last->pc == step.pc) {
        last->translated_bytes = static_cast<std::uint16_t>(cache_offset - last->cache_offset);
        last->length = step.length;
    }
}

void RecordBuilder::count_as_done() {
    if (variant_ == Variant::recording) {
        code_.update([this](Mark& state) {
            state.accesses_done = accesses_;
            state.record_bytes = bytes_;
        });
    }
}

void RecordBuilder::complete(const Step& step) {
    count_as_done();
    if (const Register pointer = code_.state().string_pointer; pointer != no_register) {
        store_register(static_cast<std::uint16_t>(bytes_ - 8), pointer);
        code_.update([](Mark& state) { state.string_pointer = no_register; });
    }
    Value changed = step.change.source != no_register ? values_[step.change.source] : Value{true};
    changed.offset += step.change.offset;
    for (std::uint8_t number = 0; number < no_register; ++number) {
        if ((step.writes & bit_of(number)) != 0) {
            values_[number] = number == step.change.destination ? changed : Value{};
        }
    }
}

std::optional<RecordBuilder::Commitment> RecordBuilder::commitment() const {
    if (committed_ == accesses_) {
        return std::nullopt;
    }
    return Commitment{tag_of(first_number_ + accesses_ - 1, bytes_),
                      variant_ == Variant::recording ? bytes_ : std::uint16_t{accesses_}};
}

void RecordBuilder::write(const Commitment& commitment) {
    if (variant_ == Variant::recording) {
        code_.store_constant(Assembler::at(r11, code_.from_cursor(0)), commitment.tag);
    }
    code_.advance_cursor(commitment.cursor);
}

void RecordBuilder::commit() {
    code_.need_cursor();
    if (const std::optional<Commitment> pending = commitment()) {
        write(*pending);
        committed_ = accesses_;
    }
}

} // namespace memsample::agent
