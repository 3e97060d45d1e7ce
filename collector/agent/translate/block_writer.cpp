#include "translate/block_writer.hpp"

#include "translate/record_builder.hpp"

namespace memsample::agent {
namespace {

constexpr std::uint8_t above_or_equal = 3;
constexpr std::uint8_t not_zero = 5;

bool fits_in_32_bits(std::uint64_t value) {
    return static_cast<std::int64_t>(value) == static_cast<std::int32_t>(value);
}

class BlockWriter {
public:
    BlockWriter(const BlockPlan& plan, Variant variant, const BlockRoom& room)
        : plan_(plan), variant_(variant), room_(room), code_(room.code, room.marks),
          record_(code_, variant, room.recipes, room.first_recipe) {}

    WrittenBlock write(bool with_landing) {
        write_entry(with_landing);
        for (std::size_t index = 0; index < plan_.step_count; ++index) {
            const Step& step = plan_.steps[index];
            if (step.flow == Flow::flags_pop) {
                write_flags_check(step);
            }
            if (plan_.is_traced[index]) {
                record_.prepare(step, static_cast<std::uint32_t>(code_.here() - room_.cache));
            }
            falls_through_ = write_step(step);
        }
        if (falls_through_) {
            record_.commit();
            jump_out(plan_.step_count > 0 ? ExitKind::onward : ExitKind::obstacle, plan_.end());
        }
        for (const SideExit& exit : std::span(side_exits_).first(side_exit_count_)) {
            write_side_exit(exit);
        }
        for (const ReturnAddress& pushed : std::span(return_addresses_).first(calls_)) {
            Assembler::redirect(pushed.displacement, code_.here());
            code_.value(pushed.value);
        }
        written_.end = code_.here();
        written_.marks = code_.mark_count();
        written_.recipes = record_.recipe_count();
        return written_;
    }

private:
    /// It is pushed from behind the block's code.
    struct ReturnAddress {
        std::uint8_t* displacement;
        std::uint64_t value;
    };

    /// A branch's way out. Its code comes behind the rest of the block.
    struct SideExit {
        std::uint8_t* displacement;
        const Step* branch;
        Mark state;
        RecordBuilder::Commitment commitment;
    };

    /// `jump` writes the jump to the exit's stub, and returns where its displacement is.
    template <class Jump> void add_exit(ExitKind kind, std::uint64_t pc, Jump jump) {
        const std::size_t index = written_.exits++;
        std::uint8_t* const stub = room_.stubs + index * stub_bytes;
        Assembler stub_code(stub);
        stub_code.store_constant_in_context(CONTEXT_EXIT, room_.first_exit + static_cast<std::uint32_t>(index));
        stub_code.jump_through_context(CONTEXT_ENTER_GATE);
        room_.exits[index] = {.pc = pc,
                              .displacement_at = static_cast<std::uint32_t>(jump(stub) - room_.cache),
                              .kind = kind,
                              .obstacle = plan_.obstacle};
    }
    void jump_out(ExitKind kind, std::uint64_t pc) {
        add_exit(kind, pc, [this](const std::uint8_t* stub) { return code_.jump(stub); });
    }
    void branch_out(std::uint8_t condition, ExitKind kind, std::uint64_t pc) {
        add_exit(kind, pc, [&](const std::uint8_t* stub) { return code_.branch(condition, stub); });
    }

    void set_at_home(std::uint16_t registers) {
        code_.update([&](Mark& state) { state.at_home = bit_of(r11) | registers; });
    }
    void set_pc(std::uint64_t pc) {
        code_.update([&](Mark& state) { state.pc_offset = static_cast<std::int32_t>(pc - plan_.pc); });
    }
    void set_pc(Mark::Pc where) {
        code_.update([&](Mark& state) { state.pc = where; });
    }

    /// Every record needs room. A count only has to be looked at once in every loop.
    bool needs_limit_check(bool is_cheap) const {
        bool has_accesses = false;
        bool loops = false;
        for (std::size_t index = 0; index < plan_.step_count; ++index) {
            const Step& step = plan_.steps[index];
            has_accesses = has_accesses || (plan_.is_traced[index] && step.access_count > 0);
            loops = loops || (step.flow != Flow::call && step.target != 0 && step.target <= step.pc) ||
                    step.flow == Flow::indirect_jump;
        }
        return variant_ == Variant::recording ? has_accesses : loops || (is_cheap && has_accesses);
    }

    void write_entry(bool with_landing) {
        const bool may_compare = flags_are_dead_at_entry(plan_);
        const bool checks_limit = needs_limit_check(may_compare);
        const std::uint8_t* const at_limit = code_.here();
        if (checks_limit && !may_compare) {
            set_at_home(bit_of(rcx));
            code_.give_back(rcx);
            jump_out(ExitKind::limit, plan_.pc);
        }
        if (with_landing) {
            write_landing();
        }
        written_.entry = code_.here();
        if (checks_limit && may_compare) {
            code_.compare_with_context(r11, CONTEXT_LIMIT);
            branch_out(above_or_equal, ExitKind::limit, plan_.pc);
        } else if (checks_limit) {
            // The top byte of cursor minus limit is 0 once the limit is reached.
            code_.borrow(rcx);
            code_.load_from_context(rcx, CONTEXT_NEGATED_LIMIT);
            code_.load_address(rcx, {.base = rcx, .index = r11});
            code_.emit(0x48, 0x0f, 0xc9); // bswap rcx
            code_.emit(0x0f, 0xb6, 0xc9); // movzx ecx, cl
            code_.jump_if_rcx_is_zero(at_limit);
            code_.give_back(rcx);
        }
        if (plan_.may_change && plan_.step_count > 0) {
            write_byte_checks();
        }
    }

    /// Jumps to `otherwise` unless rax is `expected`, and returns that jump's displacement. Uses rcx.
    std::uint8_t* expect_in_rax(std::uint64_t expected, const std::uint8_t* otherwise) {
        code_.load_constant(rcx, 0 - expected);
        code_.load_address(rcx, {.base = rcx, .index = rax});
        std::uint8_t* const if_equal = code_.jump_if_rcx_is_zero();
        std::uint8_t* const displacement = code_.jump(otherwise);
        code_.land_short(if_equal);
        return displacement;
    }

    void write_landing() {
        set_at_home(bit_of(rax) | bit_of(rcx));
        set_pc(Mark::Pc::in_rax);
        written_.landing = code_.here();
        written_.next_landing = expect_in_rax(plan_.pc, code_.here());
        set_pc(Mark::Pc::in_block);
        code_.give_back(rcx);
        code_.give_back(rax);
    }

    void write_byte_checks() {
        code_.borrow(rax);
        code_.borrow(rcx);
        std::uint8_t* const to_checks = code_.jump(code_.here());
        const std::uint8_t* const stale = code_.here();
        code_.give_back(rcx);
        code_.give_back(rax);
        jump_out(ExitKind::stale, plan_.pc);
        set_at_home(bit_of(rax) | bit_of(rcx));
        Assembler::redirect(to_checks, code_.here());

        const std::size_t size = plan_.end() - plan_.pc;
        const std::size_t width = size >= 8 ? 8 : size >= 4 ? 4 : 1;
        for (std::size_t next = 0; next < size; next += width) {
            const std::size_t offset = std::min(next, size - width);
            std::uint64_t expected = 0;
            std::copy_n(&plan_.bytes[offset], width, reinterpret_cast<std::uint8_t*>(&expected));
            // Loads from an absolute address, into al, eax or rax.
            width == 1 ? code_.emit(0xb8, 0, 0, 0, 0, 0xa0) : code_.emit(width == 8 ? 0x48 : 0x40, 0xa1);
            code_.value(plan_.pc + offset);
            expect_in_rax(expected, stale);
        }
        code_.give_back(rcx);
        code_.give_back(rax);
    }

    /// The flags are free to use, as the step replaces them.
    void write_flags_check(const Step& step) {
        record_.commit();
        code_.emit(0xf7, 0x04, 0x24); // test dword [rsp], imm32
        code_.value(trapping_flags);
        branch_out(not_zero, ExitKind::obstacle, step.pc);
        room_.exits[written_.exits - 1].obstacle = Obstacle::checking_flags;
    }

    /// Returns whether the next instruction can follow it.
    bool write_step(const Step& step) {
        switch (step.flow) {
        case Flow::branch:
            write_branch(step);
            return true;
        case Flow::counted_branch:
            write_counted_branch(step);
            return false;
        case Flow::call:
        case Flow::jump:
            write_direct(step);
            return step.is_followed;
        case Flow::indirect_jump:
        case Flow::indirect_call:
        case Flow::function_return:
            write_indirect(step);
            return false;
        case Flow::system_call:
            record_.commit();
            jump_out(ExitKind::system_call, step.pc);
            return false;
        default:
            write_moved(step);
            return true;
        }
    }

    void write_branch(const Step& step) {
        code_.need_cursor();
        const std::optional<RecordBuilder::Commitment> pending = record_.commitment();
        // The block may well go on past this one, and would then commit again. So only the way out commits.
        if (pending && variant_ == Variant::recording && &step != &plan_.steps[plan_.step_count - 1]) {
            side_exits_[side_exit_count_++] = {code_.branch(step.condition, code_.here()), &step, code_.state(),
                                               *pending};
        } else {
            record_.commit();
            branch_out(step.condition, ExitKind::onward, step.target);
        }
        set_pc(step.end());
    }

    void write_side_exit(const SideExit& exit) {
        const std::uint8_t* const start = code_.here();
        Assembler::redirect(exit.displacement, start);
        code_.update([&](Mark& state) { state = exit.state; });
        set_pc(exit.branch->target);
        record_.write(exit.commitment);
        jump_out(ExitKind::onward, exit.branch->target);
        record_.note_side_exit(exit.branch->pc, static_cast<std::uint32_t>(start - room_.cache),
                               static_cast<std::uint16_t>(code_.here() - start));
    }

    void write_direct(const Step& step) {
        if (step.flow == Flow::call) {
            push_return_address(step);
        }
        step.is_followed ? set_pc(step.target) : set_pc(Mark::Pc::at_target);
        record_.complete(step);
        if (!step.is_followed) {
            record_.commit();
            jump_out(ExitKind::onward, step.target);
        }
    }

    void write_counted_branch(const Step& step) {
        record_.commit();
        code_.copy(step.bytes, step.length);
        std::uint8_t* const if_taken = code_.here() - 1;
        set_pc(step.end());
        jump_out(ExitKind::onward, step.end());
        code_.land_short(if_taken);
        set_pc(Mark::Pc::at_target);
        jump_out(ExitKind::onward, step.target);
    }

    /// The program's own, so that unwinders and code that reads its return address see no difference.
    void push_return_address(const Step& step) {
        code_.emit(0xff, 0x35);
        return_addresses_[calls_++] = {code_.here(), step.end()};
        code_.value(std::int32_t{0});
    }

    void load_target(const Step& step) {
        const Place& place = step.accesses[0].place;
        if (step.target_register != no_register) {
            code_.move(rax, step.target_register);
        } else if (fits_in_32_bits(place.displacement)) {
            code_.load(rax, place);
        } else {
            code_.load_constant(rax, place.displacement);
            code_.load(rax, {.base = rax, .in_thread_storage = place.in_thread_storage});
        }
    }

    void write_indirect(const Step& step) {
        if ((step.uses & bit_of(r11)) != 0) {
            code_.need_own_r11(false);
        }
        code_.borrow(rax);
        code_.borrow(rcx);
        if (step.flow != Flow::function_return) {
            load_target(step);
        } else if (step.popped_bytes == 0) {
            code_.emit(0x58); // pop rax
        } else {
            code_.load(rax, Assembler::at(rsp));
            code_.load_address(rsp, Assembler::at(rsp, 8 + step.popped_bytes));
        }
        if (step.flow == Flow::indirect_call) {
            push_return_address(step);
        }
        set_pc(Mark::Pc::in_rax);
        record_.complete(step);
        record_.commit();
        code_.load_constant(rcx, reinterpret_cast<std::uintptr_t>(room_.lookup_table) / 8);
        code_.emit(0x66, 0x89, 0xc1);             // mov cx, ax
        code_.emit(0xff, 0x24, 0xcd, 0, 0, 0, 0); // jmp [rcx * 8]
    }

    /// An ordinary instruction, which needs changing only if it is relative to rip.
    void write_moved(const Step& step) {
        if ((step.uses & bit_of(r11)) != 0) {
            code_.need_own_r11((step.writes & bit_of(r11)) != 0);
        }
        const std::uint64_t distance = step.constant - (reinterpret_cast<std::uintptr_t>(code_.here()) + step.length);
        Register borrowed = no_register;
        if (step.modrm_at == 0) {
            code_.copy(step.bytes, step.length);
        } else if (step.is_address_load) {
            code_.load_constant(step.change.destination, step.constant);
        } else if (fits_in_32_bits(distance)) {
            write_with_operand(step, 0x05, false, distance);
        } else if (fits_in_32_bits(step.constant) && step.length < 15) {
            write_with_operand(step, 0x04, true, step.constant);
        } else {
            constexpr std::array candidates{rsi, rdi, rbp, rbx, rdx, rcx};
            borrowed =
                *std::ranges::find_if(candidates, [&](Register number) { return (step.uses & bit_of(number)) == 0; });
            code_.borrow(borrowed);
            code_.load_constant(borrowed, step.constant);
            write_with_operand(step, 0x80 | borrowed, false, 0);
        }
        if (borrowed == no_register && (step.uses & bit_of(r11)) == 0) {
            record_.note_end(step, static_cast<std::uint32_t>(code_.here() - room_.cache));
        }
        set_pc(step.end());
        record_.complete(step);
        if (borrowed != no_register) {
            code_.give_back(borrowed);
        }
    }

    void write_with_operand(const Step& step, unsigned form, bool is_absolute, std::uint64_t displacement) {
        code_.copy(step.bytes, step.modrm_at);
        code_.emit((step.bytes[step.modrm_at] & 0x38) | form);
        if (is_absolute) {
            code_.emit(0x25);
        }
        code_.value(static_cast<std::uint32_t>(displacement));
        code_.copy(step.bytes + step.modrm_at + 5, step.length - step.modrm_at - 5U);
    }

    const BlockPlan& plan_;
    Variant variant_;
    const BlockRoom& room_;
    Emitter code_;
    RecordBuilder record_;
    WrittenBlock written_;
    std::array<ReturnAddress, BlockPlan::max_stretches> return_addresses_{};
    std::size_t calls_ = 0;
    std::array<SideExit, BlockPlan::max_branches> side_exits_{};
    std::size_t side_exit_count_ = 0;
    bool falls_through_ = true;
};

} // namespace

WrittenBlock write_block(const BlockPlan& plan, Variant variant, bool with_landing, const BlockRoom& room) {
    return BlockWriter(plan, variant, room).write(with_landing);
}

} // namespace memsample::agent
