#include "codec/trace_blocks.hpp"

#include <algorithm>
#include <utility>

namespace memsample {
namespace {

BlockAccess read_access(ByteReader& reader, const TraceBlock& block, std::uint32_t last_number, std::size_t sites) {
    BlockAccess access;
    access.number = static_cast<std::uint32_t>(last_number + unzigzag(reader.varint("site")));
    access.base = reader.read<std::uint8_t>("base");
    access.index = reader.read<std::uint8_t>("index");
    access.scale = access.index != 0 ? reader.read<std::uint8_t>("scale") : 1;
    if (access.number >= sites || std::max(access.base, access.index) > block.slots) {
        throw FormatError("an access has no site, or a value that its block lacks");
    }
    return access;
}

bool is_constant(const BlockAccess& access) {
    return access.base == 0 && access.index == 0;
}

} // namespace

BlockExit TraceBlocks::exit_of(std::uint32_t block, std::uint8_t accesses) const {
    BlockExit exit{block, blocks[block].first_slot, accesses};
    for (const BlockAccess& access : std::span(blocks[block].accesses).first(accesses)) {
        exit.values = std::max({exit.values, access.base, access.index});
    }
    return exit;
}

void TraceBlocks::write(Bytes& out) const {
    std::uint32_t last_number = 0;
    std::uint64_t last_constant = 0;
    append_varint(out, blocks.size());
    for (const TraceBlock& block : blocks) {
        out.push_back(static_cast<std::uint8_t>(block.accesses.size()));
        out.push_back(block.slots);
        append_bytes(out, ByteSpan(registers).subspan(block.first_slot, block.slots));
        for (const BlockAccess& access : block.accesses) {
            append_varint(out, zigzag(std::uint64_t{access.number} - std::exchange(last_number, access.number)));
            out.push_back(access.base);
            out.push_back(access.index);
            if (access.index != 0) {
                out.push_back(access.scale);
            }
            const std::uint64_t from = is_constant(access) ? std::exchange(last_constant, access.displacement) : 0;
            append_varint(out, zigzag(access.displacement - from));
        }
    }
    std::uint32_t last_block = 0;
    append_varint(out, exits.size());
    for (const BlockExit& exit : exits) {
        append_varint(out, zigzag(std::uint64_t{exit.block} - std::exchange(last_block, exit.block)));
        out.push_back(exit.accesses);
    }
}

TraceBlocks TraceBlocks::read(ByteReader& reader, std::size_t sites) {
    TraceBlocks code;
    std::size_t all_accesses = 0;
    std::uint32_t last_number = 0;
    std::uint64_t last_constant = 0;
    for (std::size_t left = read_count(reader, max_chunk_items, "the count of blocks"); left > 0; --left) {
        TraceBlock& block = code.blocks.emplace_back();
        block.accesses.resize(reader.read<std::uint8_t>("the count of accesses"));
        block.slots = reader.read<std::uint8_t>("the count of slots");
        block.first_slot = static_cast<std::uint32_t>(code.registers.size());
        append_bytes(code.registers, reader.take(block.slots, "registers"));
        all_accesses += block.accesses.size();
        if (all_accesses > max_chunk_items || code.registers.size() > max_chunk_items) {
            throw FormatError("the blocks are larger than a chunk may hold");
        }
        for (BlockAccess& access : block.accesses) {
            access = read_access(reader, block, last_number, sites);
            last_number = access.number;
            const std::uint64_t step = unzigzag(reader.varint("displacement"));
            access.displacement = is_constant(access) ? last_constant += step : step;
        }
    }
    if (std::ranges::any_of(code.registers, [](std::uint8_t number) { return number >= slot_registers; })) {
        throw FormatError("a slot has no register");
    }
    std::uint32_t block = 0;
    for (std::size_t left = read_count(reader, max_chunk_items, "the count of exits"); left > 0; --left) {
        block = static_cast<std::uint32_t>(block + unzigzag(reader.varint("block")));
        const auto accesses = reader.read<std::uint8_t>("exit");
        if (block >= code.blocks.size() || accesses == 0 || accesses > code.blocks[block].accesses.size() ||
            code.exits.emplace_back(code.exit_of(block, accesses)).values > 2 * accesses) {
            throw FormatError("an exit doesn't fit its block");
        }
    }
    return code;
}

} // namespace memsample
