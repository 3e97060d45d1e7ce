#pragma once

// An assembler that knows, at every instruction it writes, where the program's state is, and leaves
// marks that say so. A signal can then stop translated code anywhere.

#include "translate/assembler.hpp"
#include "translate/block.hpp"
#include "translate/context_layout.h"

namespace memsample::agent {

class Emitter : public Assembler {
public:
    Emitter(std::uint8_t* start, Mark* marks) : Assembler(start), start_(start), marks_(marks) { mark(); }

    std::size_t mark_count() const { return mark_count_; }
    const Mark& state() const { return state_; }

    /// Changes the state that holds from the next instruction on.
    template <class Change> void update(Change change) {
        change(state_);
        mark();
    }

    /// Frees a register other than r11.
    void borrow(Register number) {
        store_in_context(home_of(number), number);
        update([&](Mark& state) { state.at_home |= bit_of(number); });
    }
    void give_back(Register number) {
        load_from_context(number, home_of(number));
        update([&](Mark& state) { state.at_home &= static_cast<std::uint16_t>(~bit_of(number)); });
    }

    /// Makes r11 the program's, for an instruction that uses it.
    void need_own_r11(bool is_written) {
        if ((state_.at_home & bit_of(r11)) != 0) {
            if (!cursor_is_saved_) {
                store_in_context(CONTEXT_CURSOR, r11);
                cursor_is_saved_ = true;
            }
            update([](Mark& state) { state.cursor_at_home = true; });
            give_back(r11);
        }
        r11_is_changed_ = r11_is_changed_ || is_written;
    }
    void need_cursor() {
        if ((state_.at_home & bit_of(r11)) == 0) {
            if (r11_is_changed_) {
                store_in_context(home_of(r11), r11);
                r11_is_changed_ = false;
            }
            update([](Mark& state) { state.at_home |= bit_of(r11); });
            load_from_context(r11, CONTEXT_CURSOR);
            update([](Mark& state) { state.cursor_at_home = false; });
        }
    }

    /// Moves the cursor to so many bytes past the start of the record.
    void advance_cursor(std::uint16_t to) {
        load_address(r11, at(r11, to - state_.advanced));
        cursor_is_saved_ = false;
        update([&](Mark& state) { state.advanced = to; });
    }
    /// Where a place in the record is, relative to the cursor.
    std::int32_t from_cursor(std::uint16_t place) const { return place - state_.advanced; }

    static int home_of(Register number) { return CONTEXT_REGISTERS + 8 * number; }

private:
    void mark() {
        state_.offset = static_cast<std::uint16_t>(here() - start_);
        mark_count_ -= mark_count_ > 0 && marks_[mark_count_ - 1].offset == state_.offset ? 1 : 0;
        marks_[mark_count_++] = state_;
    }

    std::uint8_t* start_;
    Mark* marks_;
    std::size_t mark_count_ = 0;
    Mark state_;
    bool cursor_is_saved_ = false;
    bool r11_is_changed_ = false;
};

} // namespace memsample::agent
