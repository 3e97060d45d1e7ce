#pragma once

// Writes the code that fills in a block's record, and the recipes that read it. A register is stored
// only when an address needs it and it isn't a known distance from one that was stored before.

#include "translate/emitter.hpp"

#include <optional>

namespace memsample::agent {

class RecordBuilder {
public:
    /// `recipes[0]` will have the number `first_number`. For counting, `recipes` may be null.
    RecordBuilder(Emitter& code, Variant variant, Recipe* recipes, std::uint32_t first_number)
        : code_(code), variant_(variant), recipes_(recipes), first_number_(first_number) {}

    /// Before the instruction: stores what its addresses need.
    void prepare(const Step& step, std::uint32_t cache_offset);
    /// Where the instruction has run, and all registers but r11 are as they would be natively.
    void note_end(const Step& step, std::uint32_t cache_offset);
    /// Straight after the instruction that makes the accesses: they count as done from here.
    void complete(const Step& step);
    /// Before any way out of the block: makes the record whole, and moves the cursor past it.
    void commit();

    /// What `commit` would write now, for a way out whose code comes later.
    struct Commitment {
        std::uint32_t tag = 0;
        std::uint16_t cursor = 0; ///< how far it moves past the start of the record
    };
    /// It is empty if there is nothing to commit.
    std::optional<Commitment> commitment() const;
    void write(const Commitment& commitment);
    /// After all accesses: so many bytes of the cache stand for the branch at `pc`. That places the timer's samples.
    void note_side_exit(std::uint64_t pc, std::uint32_t cache_offset, std::uint16_t bytes) {
        recipes_[recipe_count_++] = {.pc = pc, .cache_offset = cache_offset, .size = bytes};
    }

    std::size_t recipe_count() const { return recipe_count_; }

private:
    /// A register's value: what the record has at `place`, if that isn't 0, plus `offset`.
    struct Value {
        bool is_known = false;
        std::uint16_t place = 0;
        Register stored = rax; ///< the register that was stored at `place`
        std::uint64_t offset = 0;
    };

    std::uint16_t reserve(unsigned bytes);
    void store_register(std::uint16_t place, Register number);
    Value value_of(Register number);
    Recipe recipe_for(const Access& access);
    void store_lanes(const Access& access, Recipe& recipe);
    void count_as_done();

    Emitter& code_;
    Variant variant_;
    Recipe* recipes_;
    std::uint32_t first_number_;
    std::array<Value, no_register> values_;
    std::uint16_t bytes_ = tag_bytes;
    std::uint8_t accesses_ = 0;
    std::uint8_t committed_ = 0;
    std::uint8_t recipe_count_ = 0;
};

} // namespace memsample::agent
