#include "tracing/note_reader.hpp"

#include "convert/remapping.hpp"

namespace memsample {

static_assert(agent::large_block_bytes == large_block_bytes);

void NoteReader::allocate(LiveProcess& process, const ReadPiece& piece, const agent::Note& note, ByteSpan chain) {
    std::array<std::uint64_t, agent::max_chain_depth> addresses;
    const std::size_t depth = std::min(chain.size() / 8, addresses.size());
    std::memcpy(addresses.data(), chain.data(), 8 * depth);
    const Id call =
        chains_.get({std::hash<std::string_view>()(as_text(chain)), code_mappings_ << 32 | process.record.id},
                    [&] { return converter_.allocation_chain(process, std::span(addresses).first(depth)); });
    converter_.heaps().allocate(process, note.address,
                                {.call = call,
                                 .thread = converter_.processes().thread_id(process, piece.owner.tid),
                                 .size = note.size,
                                 .interval = note.interval,
                                 .is_certain = note.is_certain != 0,
                                 .is_mapping = note.kind != agent::NoteKind::allocated},
                                piece.header.end_time);
    if (note.size >= large_block_bytes) {
        process.space.ensure_mapped({note.address, note.address + note.size}, piece.header.end_time);
        converter_.block_describer().describe(process, call, std::span(addresses).first(depth));
        converter_.watcher().note_large_block(piece.owner.pid, piece.header.end_time);
    }
}

void NoteReader::remap(LiveProcess& process, const ReadPiece& piece, const agent::Note& note, ByteSpan chain) {
    const Unmapping source = std::exchange(process.threads[piece.owner.tid].last_unmapping, {});
    const Extent range{note.address, note.address + note.size};
    move_mappings(process, converter_.heaps(), source, range, piece.header.end_time);
    if (std::ranges::any_of(source.mappings, [](const Mapping& mapping) { return mapping.code != nullptr; })) {
        forget_chains();
    }
    // As with realloc, the memory is charged to the call that last gave it its size.
    if (source.heap.was_tracked && note.size > 0) {
        allocate(process, piece, note, chain);
    }
    move_names(process, source, range, piece.header.end_time);
}

bool NoteReader::add_message(const ReadPiece& piece, ByteSpan body) {
    if (body.size() < sizeof(agent::MpiCall)) {
        return false;
    }
    const auto call = ByteReader(body).read<agent::MpiCall>("MPI call");
    const std::uint32_t pid = piece.owner.pid;
    const std::uint64_t end = piece.header.end_time;
    const std::uint64_t start = call.start != 0 ? std::min(call.start, end) : end;
    writer_.add(Message{converter_.thread_at(pid, piece.owner.tid, end),
                        static_cast<MessageKind>(call.kind),
                        {call.function.begin(), std::ranges::find(call.function, '\0')},
                        call.peer_plus_one,
                        call.bytes,
                        call.buffer != 0 ? converter_.region_at(pid, end, call.buffer).region : 0,
                        call.buffer,
                        converter_.site_at(pid, end, call.return_address - 1, {}).site,
                        start,
                        end - start});
    return true;
}

void NoteReader::mark_phase(std::uint64_t time, std::string name) {
    constexpr std::uint64_t most_marks = 200'000;
    if (name == phase_ || ++phase_marks_ > most_marks) {
        return;
    }
    if (phase_marks_ == most_marks) {
        writer_.add(
            Note{fmt::format("The program changed its phase more than {} times; the rest of the run has no name.",
                             format_count(most_marks))});
        name.clear();
    }
    phase_ = name;
    writer_.add(PhaseMark{time, std::move(name)});
}

bool NoteReader::read(const ReadPiece& piece) {
    using agent::NoteKind;
    constexpr std::uint64_t address_limit = std::uint64_t{1} << 57;
    if (piece.body.size() < sizeof(agent::Note)) {
        return false;
    }
    ByteReader reader(piece.body);
    const auto note = reader.read<agent::Note>("note");
    const std::string name(note.kind == NoteKind::phase || note.kind == NoteKind::named_range
                               ? as_text(reader.rest()).substr(0, agent::max_name_bytes)
                               : "");
    if (note.address >= address_limit || note.size >= address_limit || note.interval >= address_limit) {
        return false;
    }
    const std::uint64_t time = piece.header.end_time;
    const Extent range{note.address, note.address + note.size};
    LiveProcess& process = converter_.processes().process(piece.owner.pid, time);
    switch (note.kind) {
    case NoteKind::remapped:
        remap(process, piece, note, reader.rest());
        return true;
    case NoteKind::allocated:
    case NoteKind::mapped:
        if (note.size > 0) {
            allocate(process, piece, note, reader.rest());
        }
        return true;
    case NoteKind::freed:
        converter_.heaps().free(process, note.address, time);
        return true;
    case NoteKind::unmapped:
        process.threads[piece.owner.tid].last_unmapping = unmap_range(process, converter_.heaps(), range, time);
        return true;
    case NoteKind::named_range:
        HeapTracker::name_range(process, range, name, time);
        return true;
    case NoteKind::phase:
        mark_phase(time, name);
        return true;
    case NoteKind::message:
        return add_message(piece, reader.rest());
    case NoteKind::paused:
    case NoteKind::resumed:
        converter_.set_paused(note.kind == NoteKind::paused, time);
        return true;
    }
    return false;
}

} // namespace memsample
