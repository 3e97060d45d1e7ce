#include "import/perf_reader.hpp"

#include "support/units.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>

namespace memsample {
namespace {

constexpr std::string_view magic = "PERFILE2";
constexpr std::string_view swapped_magic = "2ELIFREP";
constexpr std::string_view ancient_magic = "PERFFILE";
constexpr std::size_t pipe_header_size = 16;
constexpr std::size_t file_header_size = 104;
constexpr std::size_t max_events = 4096;

/// The records that perf itself writes.
enum UserRecord : std::uint8_t {
    header_attr = 64,
    tracing_data = 66,
    header_build_id = 67,
    finished_round = 68,
    auxtrace_info = 70,
    auxtrace = 71,
    event_update = 78,
    header_feature = 80,
    compressed = 81,
    finished_init = 82,
    compressed_with_size = 83,
};

std::string aux_data_note(std::uint32_t kind) {
    constexpr std::array names{"an unknown tracer", "Intel PT", "Intel BTS", "CoreSight", "Arm SPE"};
    return fmt::format("The AUX data of {} is not supported, and was left out; only SAMPLE records are imported.",
                       names.at(kind < names.size() ? kind : 0));
}

bool is_text(ByteSpan bytes) {
    return std::ranges::all_of(
        bytes, [](std::uint8_t byte) { return byte >= ' ' || byte == '\n' || byte == '\t' || byte == '\r'; });
}

/// `location` is a section's offset and size, unless it is cut off itself.
bool lies_within(ByteSpan location, std::uint64_t file_size) {
    if (location.size() < 2 * sizeof(std::uint64_t)) {
        return false;
    }
    const auto [offset, size] = ByteReader(location).read<std::array<std::uint64_t, 2>>("a section");
    return offset <= file_size && size <= file_size - offset;
}

} // namespace

PerfReader::PerfReader(File input, const std::string& name, const Job& job)
    : input_(std::move(input)), job_(job), input_size_(input_.size()), zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
    const bool has_header = fill(pipe_header_size);
    const std::string_view start = as_text(pending_);
    if (start.starts_with(swapped_magic)) {
        throw Error("{} was recorded on a big-endian machine, which is not supported", name);
    }
    if (start.starts_with(ancient_magic)) {
        throw Error("{} is in the format of perf before Linux 3.4, which is not supported", name);
    }
    if (!has_header || !start.starts_with(magic)) {
        throw Error("{} is {}", name,
                    start.empty()              ? "empty"
                    : start.starts_with(magic) ? "truncated within its header"
                                               : "not a perf.data file");
    }
    if (ByteReader(pending_.subspan(magic.size())).u64("header size") == pipe_header_size) {
        is_pipe_mode_ = true;
        skip(pipe_header_size);
        return;
    }
    if (::lseek(input_.descriptor(), 0, SEEK_CUR) < 0) {
        // File mode keeps its descriptions at the end, so all that is piped in has to be held.
        File copy(::memfd_create("perf.data", MFD_CLOEXEC));
        for (input_size_ = 0; fill(1); input_size_ += std::exchange(pending_, {}).size()) {
            if (!copy.write_at(input_size_, pending_)) {
                throw Error("cannot hold {} in memory: {}; name the file instead of piping it", name, errno_text());
            }
        }
        input_ = std::move(copy);
    }
    try {
        read_file_header(name);
    } catch (const FormatError& error) {
        throw Error("{} is damaged: {}", name, error.what());
    }
}

Bytes PerfReader::read_section(ByteReader& location, const char* what) const {
    const std::uint64_t offset = location.u64(what);
    const std::uint64_t size = location.u64(what);
    if (offset > input_size_ || size > input_size_ - offset || size > 256 * mib) {
        throw FormatError("{} lie outside the file", what);
    }
    return input_.read_at(offset, size);
}

void PerfReader::add_event(ByteSpan attr_bytes, ByteSpan ids) {
    if (decoder_.events().size() >= max_events) {
        throw FormatError("there are more than {} events", max_events);
    }
    // Fields that an older perf didn't have are zero, and those that we don't know are not needed.
    perf_event_attr attr{};
    std::ranges::copy(attr_bytes.first(std::min(attr_bytes.size(), sizeof attr)),
                      reinterpret_cast<std::uint8_t*>(&attr));
    const std::size_t event = decoder_.add_event(attr);
    for (ByteReader reader(ids); reader.rest().size() >= sizeof(std::uint64_t);) {
        decoder_.add_id(reader.u64("event id"), event);
    }
}

void PerfReader::read_file_header(const std::string& name) {
    constexpr std::size_t location_size = 16;
    const Bytes bytes = input_.read_at(0, file_header_size);
    ByteReader header(bytes);
    header.take(magic.size(), "the magic");
    const bool has_features = header.u64("the header's size") >= file_header_size;
    const std::uint64_t entry_size = header.u64("the size of an attr");
    const Bytes attrs = read_section(header, "the events");
    if (entry_size < PERF_ATTR_SIZE_VER0 + location_size) {
        throw FormatError("an attr has {} bytes", entry_size);
    }
    std::uint64_t id_bytes = 0;
    for (ByteReader entries(attrs); !entries.empty();) {
        ByteReader entry(entries.take(entry_size, "an event"));
        const ByteSpan attr = entry.take(entry_size - location_size, "an attr");
        const Bytes ids = read_section(entry, "an event's ids");
        if (id_bytes += ids.size(); id_bytes > input_size_) {
            throw FormatError("the events' ids overlap");
        }
        add_event(attr, ids);
    }
    const std::uint64_t data_offset = std::min(header.u64("the data's offset"), input_size_);
    data_left_ = header.u64("the data's size");
    if (data_left_ == 0 || data_left_ > input_size_ - data_offset) {
        note("The perf.data is truncated, or perf did not finish it. Its intact records were imported.");
        is_whole_ = false;
        data_left_ = input_size_ - data_offset;
    } else if (has_features) {
        header.take(location_size, "the event types");
        read_features(data_offset + data_left_, header.rest());
    }
    if (metadata_.is_directory_part) {
        throw Error("{} is part of a recording made with --threads, which is not supported; record without it", name);
    }
    pending_ = {};
    ::lseek(input_.descriptor(), static_cast<off_t>(data_offset), SEEK_SET);
}

void PerfReader::read_features(std::uint64_t table_offset, ByteSpan bitmap) {
    for (std::size_t number = 0; number < 8 * bitmap.size(); ++number) {
        if ((bitmap[number / 8] >> number % 8 & 1) == 0) {
            continue;
        }
        const Bytes entry = input_.read_at(std::exchange(table_offset, table_offset + 16), 16);
        if (!lies_within(entry, input_size_)) {
            note("The perf.data is truncated after its records, within perf's descriptions of the machine, its events "
                 "and its binaries.");
            is_whole_ = false;
            continue;
        }
        try {
            if (ByteReader location(entry); PerfMetadata::needs_feature(number)) {
                metadata_.add_feature(number, read_section(location, "a feature's bytes"));
            }
        } catch (const FormatError&) {
            note("Some of perf's descriptions of the machine, its events or its binaries are damaged.");
            is_whole_ = false;
        }
    }
}

void PerfReader::note(std::string text) {
    if (std::ranges::find(notes_, text) == notes_.end()) {
        notes_.push_back(std::move(text));
    }
}

bool PerfReader::fill(std::size_t size) {
    constexpr std::size_t read_size = 256 * kib;
    while (pending_.size() < size && data_left_ > 0) {
        job_.step(std::min(bytes_read_, input_size_), input_size_);
        Bytes joined(pending_.begin(), pending_.end());
        joined.resize(pending_.size() + std::min<std::uint64_t>(read_size, data_left_));
        const ssize_t count =
            ::read(input_.descriptor(), joined.data() + pending_.size(), joined.size() - pending_.size());
        if (count < 0) {
            throw Error("cannot read the perf.data: {}", errno_text());
        }
        if (count == 0) {
            break;
        }
        joined.resize(pending_.size() + static_cast<std::size_t>(count));
        data_left_ -= static_cast<std::uint64_t>(count);
        bytes_read_ += static_cast<std::uint64_t>(count);
        pending_ = buffer_ = std::move(joined);
    }
    return pending_.size() >= size;
}

void PerfReader::skip(std::uint64_t size) {
    while (size > 0) {
        if (!fill(1)) {
            throw FormatError("it ends within trace data");
        }
        const std::size_t count = std::min<std::uint64_t>(size, pending_.size());
        pending_ = pending_.subspan(count);
        size -= count;
    }
}

ByteSpan PerfReader::next_stored() {
    constexpr std::uint32_t highest_likely_type = 255;
    if (fill(sizeof(perf_event_header)) && header_of(pending_).type <= highest_likely_type &&
        fill(header_of(pending_).size)) {
        return take_record(pending_);
    }
    constexpr std::size_t longest_message = 64 * kib;
    // The first byte of a record may well be a tab or a letter, but the second is 0.
    if (!pending_.empty() && (fill(longest_message) || pending_.size() < sizeof(std::uint16_t) || !is_text(pending_))) {
        throw FormatError("it ends within a record, or holds bytes that are not one");
    }
    if (!pending_.empty()) {
        note("The perf.data ends in text, probably perf's own messages, which was ignored.");
    }
    return {};
}

/// All compressed records together are one stream, and a record may span two of them.
ByteSpan PerfReader::next_unpacked() {
    constexpr std::size_t piece_size = 128 * kib;
    ByteSpan record = take_record(unpacked_);
    while (record.empty() && (!packed_.empty() || zstd_has_more_)) {
        Bytes joined(unpacked_.begin(), unpacked_.end());
        joined.resize(joined.size() + piece_size);
        ZSTD_inBuffer input{packed_.data(), packed_.size(), 0};
        ZSTD_outBuffer output{joined.data(), joined.size(), unpacked_.size()};
        if (const std::size_t result = ZSTD_decompressStream(zstd_.get(), &output, &input); ZSTD_isError(result) != 0) {
            throw FormatError("a compressed record does not decode ({})", ZSTD_getErrorName(result));
        }
        packed_ = packed_.subspan(input.pos);
        zstd_has_more_ = output.pos == output.size;
        joined.resize(output.pos);
        unpacked_ = unpacked_buffer_ = std::move(joined);
        record = take_record(unpacked_);
    }
    return record;
}

void PerfReader::absorb(ByteSpan record) {
    ByteReader reader(record.subspan(sizeof(perf_event_header)));
    switch (header_of(record).type) {
    case header_attr: {
        const auto stated = ByteReader(reader.rest()).read<std::array<std::uint32_t, 2>>("an attr's size")[1];
        const ByteSpan attr = reader.take(stated != 0 ? stated : PERF_ATTR_SIZE_VER0, "an attr");
        add_event(attr, reader.rest());
        break;
    }
    case tracing_data:
        skip((std::uint64_t{reader.u32("the size of tracing data")} + 7) / 8 * 8);
        break;
    case header_build_id:
        metadata_.add_build_id(record);
        break;
    case auxtrace_info:
        note(aux_data_note(reader.u32("the kind of AUX data")));
        break;
    case auxtrace:
        skip(reader.u64("the size of AUX data"));
        break;
    case event_update: {
        constexpr std::uint64_t new_name = 2;
        const bool renames = reader.u64("the kind of update") == new_name;
        if (const auto event = decoder_.event_with_id(reader.u64("an event's id")); event && renames) {
            metadata_.event_names[*event] =
                reader.padded_text(std::min<std::size_t>(reader.rest().size(), kib), "an event's name");
        }
        break;
    }
    case header_feature:
        // Some features come with no bytes at all.
        if (const std::uint64_t number = reader.u64("a feature's number"); !reader.empty()) {
            metadata_.add_feature(number, reader.rest());
        }
        break;
    case compressed:
        packed_ = reader.rest();
        break;
    case compressed_with_size:
        packed_ = reader.take(reader.u64("a compressed size"), "compressed data");
        break;
    default:
        break;
    }
}

/// A pipe has no size to be checked against, but perf follows all its samples with the mark of a round's end.
void PerfReader::follow_rounds(std::uint32_t record_type) {
    has_rounds_ = has_rounds_ || record_type == finished_round || record_type == finished_init;
    was_reordered_ = was_reordered_ || record_type == header_build_id;
    is_within_round_ = record_type == PERF_RECORD_SAMPLE || (is_within_round_ && record_type != finished_round);
}

bool PerfReader::ends_round(ByteSpan record) {
    return header_of(record).type == finished_round;
}

ByteSpan PerfReader::next() {
    try {
        while (!has_ended_) {
            ByteSpan record = next_unpacked();
            const bool was_packed = !record.empty();
            record = was_packed ? record : next_stored();
            has_ended_ = record.empty();
            if (has_ended_ && !unpacked_.empty()) {
                throw FormatError("it ends within a compressed record");
            }
            if (!has_ended_) {
                follow_rounds(header_of(record).type);
            } else if (is_pipe_mode_ && has_rounds_ && is_within_round_ && !was_reordered_) {
                throw FormatError("it ends within one of perf's rounds");
            }
            if (has_ended_ || header_of(record).type < header_attr || ends_round(record)) {
                return record;
            }
            // Only the kernel's records are ever compressed.
            if (!was_packed) {
                absorb(record);
            }
        }
    } catch (const FormatError& error) {
        note(fmt::format("The perf.data is damaged or truncated: {}. The records before that were imported.",
                         error.what()));
        is_whole_ = false;
        has_ended_ = true;
    }
    return {};
}

} // namespace memsample
