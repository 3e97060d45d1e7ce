#include "heap/frame_rule.hpp"

#include "protocol/system.hpp"

#include <dwarf.h>

#include <algorithm>
#include <span>

namespace memsample::agent {
namespace {

constexpr std::uint64_t dwarf_frame_pointer = is_x86_64 ? 6 : 29;
constexpr std::uint64_t dwarf_stack_pointer = is_x86_64 ? 7 : 31;
constexpr std::uint64_t dwarf_return_address = is_x86_64 ? 16 : 30;

struct TableReader {
    const std::uint8_t* at;

    template <class T> T fixed() {
        T value;
        __builtin_memcpy(&value, at, sizeof value);
        at += sizeof value;
        return value;
    }
    std::int64_t varint(bool is_signed = false) {
        std::uint64_t value = 0;
        unsigned shift = 0;
        for (bool has_more = true; has_more && shift < 64; shift += 7) {
            value |= std::uint64_t{*at & 0x7fU} << shift;
            has_more = (*at++ & 0x80) != 0;
        }
        return static_cast<std::int64_t>(is_signed && shift < 64 && (at[-1] & 0x40) != 0 ? value | UINT64_MAX << shift
                                                                                         : value);
    }
    /// Without the base that its encoding names.
    std::uint64_t pointer(std::uint8_t encoding) {
        return (encoding & 7) == DW_EH_PE_udata4 ? fixed<std::uint32_t>() : fixed<std::uint64_t>();
    }
};

/// These would be most of a frame.
constinit thread_local std::array<FrameRule, 4> remembered_rules{};

/// Runs a function's call frame instructions up to one of its addresses.
class RuleFinder {
public:
    /// `distance` is from the function's start.
    RuleFinder(std::uint64_t distance, std::int64_t code_unit, std::int64_t data_unit)
        : left_(static_cast<std::int64_t>(distance)), code_unit_(code_unit), data_unit_(data_unit) {}

    void run(TableReader program, const std::uint8_t* end) {
        while (program.at < end && left_ >= 0 && !is_lost_) {
            const std::uint8_t code = *program.at++;
            const std::uint8_t low = code & 0x3f;
            if (code - low == DW_CFA_advance_loc) {
                left_ -= low * code_unit_;
            } else if (code - low == DW_CFA_offset) {
                save(low, program.varint() * data_unit_);
            } else if (code - low == DW_CFA_restore) {
                save(low, 0);
            } else {
                run_extended(code, program);
            }
        }
    }
    FrameRule rule() const { return is_lost_ ? FrameRule{} : rule_; }

private:
    void save(std::uint64_t number, std::int64_t offset) {
        rule_.saved_below = number == dwarf_frame_pointer ? static_cast<std::int32_t>(-offset) : rule_.saved_below;
        if (!is_x86_64 && number == dwarf_return_address) {
            rule_.return_below = static_cast<std::int32_t>(-offset);
        }
    }
    void set_base(std::uint64_t number) {
        using Base = FrameRule::Base;
        rule_.base = number == dwarf_stack_pointer   ? Base::stack_pointer
                     : number == dwarf_frame_pointer ? Base::frame_pointer
                                                     : Base::none;
    }
    void set_offset(std::int64_t offset) { rule_.offset = static_cast<std::int32_t>(offset); }

    void set_by_expression(TableReader& program) {
        const std::int64_t size = program.varint();
        TableReader expression{program.at + 1};
        set_offset(expression.varint(true));
        rule_.base = *program.at == DW_OP_breg0 + dwarf_frame_pointer && *expression.at == DW_OP_deref
                         ? FrameRule::Base::realigned
                         : FrameRule::Base::none;
        program.at += size;
    }

    void run_extended(std::uint8_t code, TableReader& program) {
        switch (code) {
        case DW_CFA_nop:
        // On Arm this says whether the return address is signed. The walk takes the signature off every one.
        case DW_CFA_GNU_window_save:
            break;
        case DW_CFA_advance_loc1:
        case DW_CFA_advance_loc2:
        case DW_CFA_advance_loc4:
            left_ -= code_unit_ * (code == DW_CFA_advance_loc1   ? program.fixed<std::uint8_t>()
                                   : code == DW_CFA_advance_loc2 ? program.fixed<std::uint16_t>()
                                                                 : program.fixed<std::uint32_t>());
            break;
        case DW_CFA_offset_extended:
        case DW_CFA_offset_extended_sf: {
            const std::int64_t number = program.varint();
            save(number, program.varint(code == DW_CFA_offset_extended_sf) * data_unit_);
            break;
        }
        case DW_CFA_restore_extended:
        case DW_CFA_same_value:
            save(program.varint(), 0);
            break;
        case DW_CFA_undefined:
            is_lost_ = program.varint() == dwarf_return_address;
            break;
        case DW_CFA_remember_state:
            remembered_rules[depth_++ % remembered_rules.size()] = rule_;
            break;
        case DW_CFA_restore_state:
            rule_ = remembered_rules[--depth_ % remembered_rules.size()];
            break;
        case DW_CFA_def_cfa:
            set_base(program.varint());
            [[fallthrough]];
        case DW_CFA_def_cfa_offset:
            set_offset(program.varint());
            break;
        case DW_CFA_def_cfa_sf:
            set_base(program.varint());
            [[fallthrough]];
        case DW_CFA_def_cfa_offset_sf:
            set_offset(program.varint(true) * data_unit_);
            break;
        case DW_CFA_def_cfa_register:
            set_base(program.varint());
            break;
        case DW_CFA_def_cfa_expression:
            set_by_expression(program);
            break;
        case DW_CFA_expression:
        case DW_CFA_val_expression: {
            program.varint();
            const std::int64_t size = program.varint();
            program.at += size;
            break;
        }
        case DW_CFA_register:
            is_lost_ = program.varint() == dwarf_return_address;
            [[fallthrough]];
        case DW_CFA_GNU_args_size:
            program.varint();
            break;
        default:
            is_lost_ = true;
        }
    }

    std::int64_t left_;
    std::int64_t code_unit_;
    std::int64_t data_unit_;
    FrameRule rule_;
    std::size_t depth_ = 0;
    bool is_lost_ = false;
};

FrameRule read_function(TableReader function, std::uint64_t distance) {
    const auto end_of = [](TableReader& entry) {
        const auto size = entry.fixed<std::uint32_t>();
        return entry.at + size;
    };
    const std::uint8_t* const function_end = end_of(function);
    const auto back = function.fixed<std::uint32_t>();
    TableReader common{function.at - sizeof back - back};
    const std::uint8_t* const common_end = end_of(common);
    const char* const letters = reinterpret_cast<const char*>(common.at += 5);
    while (*common.at++ != 0) {
    }
    const std::int64_t code_unit = common.varint();
    const std::int64_t data_unit = common.varint(true);
    common.varint();
    if (*letters != 'z') {
        return {};
    }
    const std::int64_t extras_size = common.varint();
    std::uint8_t encoding = DW_EH_PE_absptr;
    TableReader extras = common;
    for (const char* letter = letters + 1; *letter != '\0'; ++letter) {
        if (*letter == 'P') {
            extras.pointer(*extras.at++);
        } else if (*letter == 'R' || *letter == 'L') {
            encoding = *letter == 'R' ? *extras.at : encoding;
            ++extras.at;
        } else if (*letter != 'B' && *letter != 'G') {
            // A signal's frame. The other two letters are Arm's, for signed returns and tagged stacks.
            return {};
        }
    }
    function.pointer(encoding);
    if (distance >= function.pointer(encoding)) {
        return {FrameRule::Base::missing};
    }
    const std::int64_t own_extras_size = function.varint();
    RuleFinder finder(distance, code_unit, data_unit);
    finder.run({common.at + extras_size}, common_end);
    finder.run({function.at + own_extras_size}, function_end);
    return finder.rule();
}

} // namespace

FrameRule find_frame_rule(const std::uint8_t* index, std::uint64_t pc) {
    struct IndexRow {
        std::int32_t start;
        std::int32_t entry;
    };
    if (index == nullptr || (index[1] & 7) != DW_EH_PE_udata4 || index[2] != DW_EH_PE_udata4 ||
        index[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
        return {FrameRule::Base::missing};
    }
    const std::span rows(reinterpret_cast<const IndexRow*>(index + 12), TableReader{index + 8}.fixed<std::uint32_t>());
    const auto place = static_cast<std::int64_t>(pc - word_of(index));
    const auto after =
        std::ranges::upper_bound(rows, place, {}, [](const IndexRow& row) { return std::int64_t{row.start}; });
    return after != rows.begin() ? read_function({index + after[-1].entry}, place - after[-1].start)
                                 : FrameRule{FrameRule::Base::missing};
}

} // namespace memsample::agent
