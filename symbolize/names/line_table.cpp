#include "names/line_table.hpp"

#include <dwarf.h>

#include <algorithm>
#include <utility>

namespace memsample {
namespace {

std::int64_t read_signed_varint(ByteReader& reader, const char* field) {
    const std::size_t before = reader.rest().size();
    const std::uint64_t value = reader.varint(field);
    const std::size_t unused_bits = 64 - std::min<std::size_t>(7 * (before - reader.rest().size()), 64);
    return static_cast<std::int64_t>(value << unused_bits) >> unused_bits;
}

/// What running a line program needs of its header. The names of files are left to libdw.
struct LineProgram {
    std::uint8_t instruction_unit = 1;
    std::int8_t line_base = 0;
    std::uint8_t line_range = 1;
    std::uint8_t first_special_opcode = 1;
    ByteSpan operand_counts; ///< of the standard opcodes, from 1 on
    ByteSpan instructions;
};

LineProgram read_line_header(ByteReader section) {
    const std::uint32_t short_length = section.u32("length");
    const bool is_64_bit = short_length == UINT32_MAX;
    ByteReader unit(section.take(is_64_bit ? section.u64("length") : short_length, "line program"));
    const auto version = unit.read<std::uint16_t>("version");
    if (version < 2 || version > 5) {
        throw FormatError("a line program has version {}", version);
    }
    unit.take(version >= 5 ? 2 : 0, "sizes of addresses");
    ByteReader header(unit.take(is_64_bit ? unit.u64("header's length") : unit.u32("header's length"), "header"));
    LineProgram program{.instructions = unit.rest()};
    program.instruction_unit = header.read<std::uint8_t>("shortest instruction");
    header.take(version >= 4 ? 2 : 1, "operations in an instruction, and default of is_stmt");
    program.line_base = header.read<std::int8_t>("line base");
    program.line_range = header.read<std::uint8_t>("line range");
    program.first_special_opcode = header.read<std::uint8_t>("opcode base");
    if (program.line_range == 0 || program.first_special_opcode == 0) {
        throw FormatError("a line program has no special opcodes");
    }
    program.operand_counts = header.take(program.first_special_opcode - 1U, "operand counts");
    return program;
}

class LineMachine {
public:
    LineMachine(const LineProgram& program, std::vector<LineSequence>& sequences)
        : program_(program), reader_(program.instructions), sequences_(sequences) {}

    void run() {
        while (!reader_.empty()) {
            const auto opcode = reader_.read<std::uint8_t>("opcode");
            if (opcode >= program_.first_special_opcode) {
                advance_as(opcode);
                row_.line += program_.line_base + (opcode - program_.first_special_opcode) % program_.line_range;
                add_row();
            } else if (opcode == 0) {
                run_extended(ByteReader(reader_.take(reader_.varint("extended opcode's length"), "extended opcode")));
            } else {
                run_standard(opcode);
            }
        }
    }

private:
    static constexpr LineRow first_row{.file = 1, .line = 1};

    void advance_as(std::uint8_t special_opcode) {
        const unsigned steps = (special_opcode - program_.first_special_opcode) / program_.line_range;
        row_.address += steps * program_.instruction_unit;
    }

    void run_standard(std::uint8_t opcode) {
        switch (opcode) {
        case DW_LNS_copy:
            add_row();
            break;
        case DW_LNS_advance_pc:
            row_.address += reader_.varint("advance") * program_.instruction_unit;
            break;
        case DW_LNS_advance_line:
            row_.line += static_cast<std::uint32_t>(read_signed_varint(reader_, "line"));
            break;
        case DW_LNS_set_file:
            row_.file = static_cast<std::uint32_t>(reader_.varint("file"));
            break;
        case DW_LNS_const_add_pc:
            advance_as(UINT8_MAX);
            break;
        case DW_LNS_fixed_advance_pc:
            row_.address += reader_.read<std::uint16_t>("advance");
            break;
        default:
            for (int count = program_.operand_counts[opcode - 1U]; count > 0; --count) {
                reader_.varint("operand");
            }
        }
    }

    void run_extended(ByteReader operation) {
        const auto opcode = operation.empty() ? 0 : operation.read<std::uint8_t>("extended opcode");
        if (opcode == DW_LNE_set_address) {
            row_.address = operation.rest().size() == 4 ? operation.u32("address") : operation.u64("address");
        } else if (opcode == DW_LNE_end_sequence) {
            end_sequence();
        }
    }

    void add_row() {
        // Addresses must not fall. They do after a made-up address such as -1 has wrapped round.
        if (rows_.empty() || row_.address >= rows_.back().address) {
            rows_.push_back(row_);
        }
    }

    void end_sequence() {
        if (!rows_.empty() && row_.address != rows_.front().address) {
            sequences_.push_back({rows_.front().address, row_.address - rows_.front().address, rows_});
        }
        rows_.clear();
        row_ = first_row;
    }

    const LineProgram& program_;
    ByteReader reader_;
    std::vector<LineSequence>& sequences_;
    std::vector<LineRow> rows_;
    LineRow row_ = first_row;
};

} // namespace

const LineRow& LineSequence::row_at(std::uint64_t place) const {
    const auto after = std::ranges::upper_bound(rows, place, {}, &LineRow::address);
    return after == rows.begin() ? rows.front() : after[-1];
}

std::vector<LineSequence> read_line_sequences(ByteSpan program) {
    std::vector<LineSequence> sequences;
    try {
        const LineProgram header = read_line_header(ByteReader(program));
        LineMachine(header, sequences).run();
    } catch (const FormatError&) {
        // The sequences that have ended are whole.
    }
    return sequences;
}

} // namespace memsample
