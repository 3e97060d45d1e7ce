#include "store/session.hpp"

#include "store/schema.hpp"
#include "store/table_builder.hpp"

namespace memsample {
namespace {

StoredChunk in_session(const ChunkEntry& own, std::uint32_t file, const Translation& to) {
    StoredChunk chunk{own, file};
    chunk.first_time += to.shift;
    chunk.last_time += to.shift;
    chunk.streams = 0;
    std::uint32_t known_bits = 0;
    for (std::size_t id = 1; id < to.streams.all().size(); ++id) {
        known_bits |= stream_bit(id);
        chunk.streams |= (own.streams & stream_bit(id)) != 0 ? stream_bit(to.streams(id)) : 0;
    }
    // Rows whose stream's description was lost get stream 0.
    chunk.streams |= (own.streams & ~known_bits) != 0 ? stream_bit(0) : 0;
    return chunk;
}

} // namespace

Session::Session(File file, const std::string& name, const Job& job) {
    constexpr double for_the_index = 0.5;
    const ChunkReader& reader = reader_.emplace(std::move(file), name, job.part(0, for_the_index));
    const Job loading = job.part(for_the_index, 1);
    TableBuilder builder(32 * mib + 128 * reader.file_size());
    for (const ChunkEntry& chunk : reader.chunks()) {
        loading.step(chunk.offset, reader.file_size());
        try {
            if (!list_chunk({chunk})) {
                builder.load(reader, chunk);
            }
        } catch (const FormatError&) {
            note_damage({chunk});
        }
    }
    tables_ = builder.finish();
    find_start_and_end();
}

Session::Session(Tables tables, std::vector<JoinedFile> files) : files_(std::move(files)), tables_(std::move(tables)) {
    for (std::uint32_t file = 0; file < files_.size(); ++file) {
        for (const ChunkEntry& chunk : std::exchange(files_[file].chunks, {})) {
            list_chunk(in_session(chunk, file, files_[file].to));
        }
    }
    find_start_and_end();
}

bool Session::list_chunk(const StoredChunk& chunk) {
    if (holds_samples(chunk.kind)) {
        sample_chunks_.push_back(chunk);
        sample_count_ += chunk.rows;
    } else if (chunk.kind == ChunkKind::heap_events) {
        heap_chunks_.push_back(chunk);
    } else if (chunk.kind == ChunkKind::messages) {
        message_chunks_.push_back(chunk);
    } else if (chunk.kind == ChunkKind::excerpts) {
        excerpt_chunks_.push_back(chunk);
    }
    return is_read_on_demand(chunk.kind);
}

void Session::find_start_and_end() {
    const bool start_is_known = !tables_.run.run_id.empty();
    start_time_ = start_is_known || sample_chunks_.empty() ? tables_.run.start_time : sample_chunks_.front().first_time;
    end_time_ = tables_.ending ? tables_.ending->time : 0;
    for (const ChunkEntry& chunk : sample_chunks_) {
        start_time_ = std::min(start_time_, chunk.first_time);
        end_time_ = std::max(end_time_, chunk.last_time);
    }
    end_time_ = std::max(end_time_, start_time_);
}

std::uint64_t Session::file_bytes() const {
    std::uint64_t bytes = reader_ ? reader_->file_size() : 0;
    for (const JoinedFile& file : files_) {
        bytes += file.size;
    }
    return bytes;
}

Bytes Session::read_payload(const StoredChunk& chunk) const {
    if (reader_) {
        return reader_->read_payload(chunk);
    }
    const JoinedFile& joined = files_[chunk.file];
    if (joined.file) {
        return memsample::read_payload(joined.file, chunk);
    }
    return memsample::read_payload(File::try_open(joined.path), chunk);
}

const Translation* Session::translation_of(const StoredChunk& chunk) const {
    return reader_ ? nullptr : &files_[chunk.file].to;
}

template <class Record> std::vector<Record> Session::read_records(const StoredChunk& chunk) const {
    try {
        return decode_records<Record>(read_payload(chunk), chunk.rows);
    } catch (const FormatError&) {
        note_damage(chunk);
        return {};
    }
}

std::vector<HeapEvent> Session::read_heap_events(const StoredChunk& chunk) const {
    std::vector<HeapEvent> events = read_records<HeapEvent>(chunk);
    if (const Translation* const to = translation_of(chunk)) {
        for (HeapEvent& event : events) {
            event.call = to->calls(event.call);
            event.thread = to->threads(event.thread);
            event.microseconds = to->microseconds(event.microseconds);
        }
    }
    return events;
}

std::vector<Message> Session::read_messages(const StoredChunk& chunk) const {
    std::vector<Message> messages = read_records<Message>(chunk);
    const Translation* const to = translation_of(chunk);
    for (Message& message : messages) {
        if (to != nullptr) {
            message.thread = to->threads(message.thread);
            message.region = to->regions(message.region);
            message.site = to->sites(message.site);
            message.start = to->time(message.start);
        }
        message.thread = tables_.threads.checked(message.thread);
        message.region = tables_.regions.checked(message.region);
        message.site = tables_.sites.checked(message.site);
    }
    return messages;
}

std::vector<ExcerptRow> Session::read_excerpts(const StoredChunk& chunk) const {
    std::vector<ExcerptRow> rows = read_records<ExcerptRow>(chunk);
    const Translation* const to = translation_of(chunk);
    for (ExcerptRow& row : rows) {
        if (to != nullptr) {
            row = {to->bursts(row.burst), to->sites(row.site), to->regions(row.region), row.address};
        }
        row = {tables_.bursts.checked(row.burst), tables_.sites.checked(row.site), tables_.regions.checked(row.region),
               row.address};
    }
    return rows;
}

} // namespace memsample
