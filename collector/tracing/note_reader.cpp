#include "tracing/note_reader.hpp"

#include "convert/own_memory.hpp"
#include "convert/remapping.hpp"

namespace memsample {

static_assert(agent::large_block_bytes == large_block_bytes);

constexpr std::uint64_t address_limit = std::uint64_t{1} << 57;

bool NoteReader::add_python_line(ByteSpan body) {
    if (body.size() < sizeof(agent::PythonLine)) {
        return false;
    }
    ByteReader reader(body);
    const auto head = reader.read<agent::PythonLine>("Python line");
    const ByteSpan names = reader.rest();
    const auto is_width = [](unsigned width) { return width == 1 || width == 2 || width == 4; };
    if (head.name_bytes > names.size() || !is_width(head.name_width) || !is_width(head.file_width)) {
        return false;
    }
    python_lines_.get({head.key}, [] { return python::Place(); }) = {
        std::make_shared<const python::Function>(python::to_utf8(names.first(head.name_bytes), head.name_width),
                                                 python::to_utf8(names.subspan(head.name_bytes), head.file_width)),
        head.line};
    return true;
}

Id NoteReader::chain_of(LiveProcess& process, std::span<std::uint64_t> words, bool is_large) {
    const auto first_key = std::ranges::find_if(words, agent::is_python_key);
    python::Stack stack;
    for (const std::uint64_t key : std::span(first_key, words.end())) {
        stack.push_back(python_lines_.get({key}, [] { return python::Place(); }));
    }
    // If a line's note was lost, its caller must not be taken for it.
    if (std::ranges::any_of(stack, [](const python::Place& place) { return !place.function; })) {
        stack.clear();
    }
    const auto return_addresses = trimmer_.trim(process, std::span(words.begin(), first_key));
    if (!stack.empty()) {
        return converter_.python_allocation_chain(process, return_addresses, python::own_frames(stack));
    }
    const Id call = converter_.allocation_chain(process, return_addresses);
    if (is_large) {
        converter_.block_describer().describe(process, call, return_addresses);
    }
    return call;
}

void NoteReader::allocate(LiveProcess& process, const ReadPiece& piece, const agent::Note& note, ByteSpan chain) {
    std::array<std::uint64_t, agent::max_chain_depth> addresses;
    const std::size_t depth = std::min(chain.size() / 8, addresses.size());
    std::memcpy(addresses.data(), chain.data(), 8 * depth);
    const bool is_large = note.size >= large_block_bytes;
    const Id call = chains_.get(
        {std::hash<std::string_view>()(as_text(chain)), code_mappings_ << 32 | process.record.id, is_large ? 1U : 0U},
        [&] { return chain_of(process, std::span(addresses).first(depth), is_large); });
    if (note.may_be_in_mapping != 0) {
        converter_.heaps().learn_of_arena(process, {note.address, note.address + note.size}, piece.header.end_time);
    }
    converter_.heaps().allocate(process, note.address,
                                {.call = call,
                                 .thread = converter_.processes().thread_id(process, piece.owner.tid),
                                 .size = note.size,
                                 .interval = note.interval,
                                 .is_certain = note.is_certain != 0,
                                 .is_mapping = note.kind != agent::NoteKind::allocated},
                                piece.header.end_time);
    if (is_large) {
        process.space.ensure_mapped({note.address, note.address + note.size}, piece.header.end_time);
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
    Message message{converter_.thread_at(pid, piece.owner.tid, end),
                    static_cast<MessageKind>(call.kind),
                    {call.function.begin(), std::ranges::find(call.function, '\0')},
                    call.peer_plus_one,
                    call.bytes,
                    call.buffer != 0 ? converter_.region_at(pid, end, call.buffer).region : 0,
                    call.buffer,
                    converter_.site_at(pid, end, call.return_address - 1, {}).site,
                    start,
                    end - start};
    if (rank_listener_ != nullptr) {
        rank_listener_->take_call(std::move(message), piece.owner.tid, call.steps);
    } else {
        writer_.add(std::move(message));
    }
    return true;
}

bool NoteReader::add_agreement_event(std::uint64_t time, ByteSpan body) {
    if (rank_listener_ == nullptr || body.size() < sizeof(agent::AgreementEvent)) {
        return false;
    }
    rank_listener_->take_event(ByteReader(body).read<agent::AgreementEvent>("agreement"), time);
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

Extent NoteReader::addresses_changed_by(const ReadPiece& piece) const {
    using agent::NoteKind;
    constexpr Extent all{0, UINT64_MAX};
    const LiveProcess* const process = converter_.processes().find(piece.owner.pid);
    if (piece.body.size() < sizeof(agent::Note) || process == nullptr || !process->heap) {
        return all;
    }
    const auto note = ByteReader(piece.body).read<agent::Note>("note");
    switch (note.kind) {
    case NoteKind::allocated:
    case NoteKind::freed:
        return note.size < large_block_bytes && note.address < address_limit
                   ? HeapTracker::surroundings_of(*process->heap, {note.address, note.address + note.size + 1},
                                                  note.may_be_in_mapping != 0)
                   : all;
    case NoteKind::phase:
    case NoteKind::message:
    case NoteKind::python_line:
        return {};
    default:
        return all;
    }
}

bool NoteReader::read(const ReadPiece& piece) {
    using agent::NoteKind;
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
    case NoteKind::freed_together:
        converter_.heaps().free_all(process, range, time);
        return true;
    case NoteKind::frees_unseen:
        HeapTracker::expect_unseen_frees(process);
        return true;
    case NoteKind::own_memory:
        claim_own_memory(process, writer_, range, time);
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
    case NoteKind::agreement:
        return add_agreement_event(time, reader.rest());
    case NoteKind::python_line:
        return add_python_line(reader.rest());
    case NoteKind::paused:
    case NoteKind::resumed:
        converter_.set_paused(note.kind == NoteKind::paused, time);
        return true;
    }
    return false;
}

} // namespace memsample
