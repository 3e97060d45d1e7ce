#include "names/jit_dump.hpp"

#include "support/text.hpp"
#include "support/units.hpp"

#include <algorithm>

namespace memsample {

std::optional<std::uint64_t> pid_of_jit_dump(std::string_view path) {
    constexpr std::string_view prefix = "jit-";
    const std::string_view name = base_name(path);
    const std::size_t dot = name.find('.');
    if (!name.starts_with(prefix) || dot == std::string_view::npos ||
        (name.substr(dot) != ".dump" && name.substr(dot) != ".dump (deleted)")) {
        return std::nullopt;
    }
    return to_number(name.substr(prefix.size(), dot - prefix.size()));
}

void JitDump::refresh() {
    constexpr std::size_t longest_fixed_part = sizeof(jitdump::RecordHeader) + sizeof(jitdump::Move);
    const std::lock_guard lock(mutex_);
    const Bytes first = file_->read_at(0, sizeof(jitdump::FileHeader));
    const auto header = first.size() == sizeof(jitdump::FileHeader)
                            ? ByteReader(first).read<jitdump::FileHeader>("header")
                            : jitdump::FileHeader{};
    // A file that was emptied has a hole here, and its writer goes on where it was.
    if (header.magic == jitdump::FileHeader::right_magic && header.size >= sizeof header && header != index_.header) {
        index_ = {.header = header, .consumed = header.size};
    }
    const std::uint64_t size = file_->size();
    while (index_.consumed != 0 && index_.consumed + sizeof(jitdump::RecordHeader) <= size) {
        const Bytes bytes = file_->read_at(index_.consumed, longest_fixed_part);
        if (bytes.size() < sizeof(jitdump::RecordHeader)) {
            break;
        }
        const auto record = ByteReader(bytes).read<jitdump::RecordHeader>("record");
        if (record.size < sizeof record || record.size > size - index_.consumed) {
            break;
        }
        try {
            const ByteSpan own = ByteSpan(bytes).first(std::min<std::size_t>(bytes.size(), record.size));
            add_record(record, ByteReader(own.subspan(sizeof record)));
        } catch (const FormatError&) {
            // The record is too short for its kind, but its size still leads to the next one.
        }
        index_.latest_time = std::max(index_.latest_time, record.time);
        index_.consumed += record.size;
    }
    index_.ends_within_record = index_.consumed != size;
}

void JitDump::add_record(const jitdump::RecordHeader& header, ByteReader body) {
    constexpr std::size_t most_waiting = 1000;
    if (header.kind == jitdump::Kind::load) {
        const auto load = body.read<jitdump::Load>("load");
        const auto lines = index_.waiting_lines.extract(load.address);
        index_.history.add({load.address, load.size, header.time, index_.consumed, lines ? lines.mapped() : 0});
    } else if (header.kind == jitdump::Kind::move) {
        const auto move = body.read<jitdump::Move>("move");
        const JitPlacement* const old = index_.history.at(move.old_address, header.time);
        const JitPlacement moved = old != nullptr && old->start == move.old_address ? *old : JitPlacement{};
        index_.history.add({move.old_address, move.size, header.time});
        index_.history.add({move.new_address, move.size, header.time, moved.load_record, moved.lines_record});
    } else if (header.kind == jitdump::Kind::lines) {
        const auto lines = body.read<jitdump::Lines>("lines");
        const auto row = body.read<jitdump::LineRow>("row of lines");
        if (index_.waiting_lines.size() >= most_waiting) {
            index_.waiting_lines.clear();
        }
        index_.waiting_lines[lines.address] = index_.consumed;
        index_.least_first_row = std::min(index_.least_first_row, row.address - lines.address);
    }
}

bool JitDump::empty() const {
    const std::lock_guard lock(mutex_);
    return index_.history.empty();
}

bool JitDump::has_reached(std::uint64_t time) const {
    const std::lock_guard lock(mutex_);
    return index_.latest_time >= time;
}

const JitPlacement* JitDump::placement_at(std::uint64_t address, std::uint64_t time) const {
    // The JVM tells its agent of code after that has begun to run.
    constexpr std::uint64_t longest_delay = 2 * second;
    const JitHistory& history = index_.history;
    if (!shares_clock_ || (index_.header.flags & jitdump::FileHeader::counts_cycles) != 0) {
        const JitPlacement* const last = history.at(address, UINT64_MAX);
        const JitPlacement* const first = history.after(address, 0);
        return first == nullptr || first == last ? last : nullptr;
    }
    if (const JitPlacement* const present = history.at(address, time)) {
        return present;
    }
    const JitPlacement* const coming = history.after(address, time);
    return coming != nullptr && coming->time - time < longest_delay ? coming : nullptr;
}

std::uint64_t JitDump::serial_at(std::uint64_t address, std::uint64_t time) const {
    const std::lock_guard lock(mutex_);
    const JitPlacement* const placement = placement_at(address, time);
    return placement != nullptr ? placement->serial : 0;
}

std::optional<SourceFrame> JitDump::frame_of(const JitSighting& sighting, bool is_last_chance) const {
    const std::lock_guard lock(mutex_);
    const JitPlacement* const placement = placement_at(sighting.address, sighting.time);
    if (placement == nullptr || placement->load_record == 0) {
        return std::nullopt;
    }
    // Runtimes patch their code, so it is compared only where records may be missing.
    const bool seems_whole = is_last_chance && !index_.ends_within_record && !is_from_v8();
    try {
        if (index_.latest_time >= sighting.time || seems_whole || has_code_of(*placement, sighting)) {
            return read_frame(*placement, sighting.address);
        }
    } catch (const FormatError&) {
        // The file has been cut or overwritten since it was indexed.
    }
    return std::nullopt;
}

Bytes JitDump::read_body(std::uint64_t offset, jitdump::Kind kind, std::size_t most_bytes) const {
    const auto header =
        ByteReader(file_->read_at(offset, sizeof(jitdump::RecordHeader))).read<jitdump::RecordHeader>("record");
    if (header.kind != kind || header.size < sizeof header) {
        throw FormatError("the record at {} has changed", offset);
    }
    return file_->read_at(offset + sizeof header, std::min<std::size_t>(header.size - sizeof header, most_bytes));
}

bool JitDump::has_code_of(const JitPlacement& placement, const JitSighting& sighting) const {
    const Bytes start = file_->read_at(placement.load_record, sizeof(jitdump::RecordHeader));
    const std::uint64_t record_end =
        placement.load_record + ByteReader(start).read<jitdump::RecordHeader>("record").size;
    // The code is at the end of its record, after any padding.
    const std::uint64_t code_left = placement.start + placement.size - sighting.address;
    const ByteSpan seen = ByteSpan(sighting.code).first(std::min<std::size_t>(sighting.code.size(), code_left));
    return code_left <= record_end && std::ranges::equal(seen, file_->read_at(record_end - code_left, seen.size()));
}

SourceFrame JitDump::read_frame(const JitPlacement& placement, std::uint64_t address) const {
    constexpr std::size_t longest_name = 4 * kib;
    constexpr std::size_t longest_lines = 4 * mib;
    // V8 and LLVM add this to the address of each row, to suit the ELF files that `perf inject` once made.
    constexpr std::uint64_t elf_header_bytes = 0x40;
    const Bytes body = read_body(placement.load_record, jitdump::Kind::load, longest_name);
    ByteReader reader(body);
    const auto load = reader.read<jitdump::Load>("load");
    if (load.size != placement.size) {
        throw FormatError("the record at {} is of other code", placement.load_record);
    }
    const std::string name = reader.padded_text(reader.rest().size(), "name");
    const jitdump::V8Name named = is_from_v8() ? jitdump::read_v8_name(name) : jitdump::V8Name{name};
    SourceFrame frame{named.function, named.file};
    if (placement.lines_record == 0 || !named.has_true_lines) {
        return frame;
    }
    const std::uint64_t shift = is_from_v8() || index_.least_first_row == elf_header_bytes ? elf_header_bytes : 0;
    try {
        // The rows of code that has moved are for its first address.
        const SourceFrame row = jitdump::line_at(read_body(placement.lines_record, jitdump::Kind::lines, longest_lines),
                                                 address - placement.start + load.address + shift, named.file);
        return row.line != 0 ? SourceFrame{frame.function, row.file, row.line} : frame;
    } catch (const FormatError&) {
        return frame;
    }
}

} // namespace memsample
