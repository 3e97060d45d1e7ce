#include "perf/record_decoder.hpp"

#include "support/text.hpp"

#include <sys/mman.h>

namespace memsample {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);
constexpr std::uint64_t branch_counters = 1U << 19; // PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8

std::size_t bytes_for(std::uint64_t sample_type, std::uint64_t fields) {
    return word_size * static_cast<std::size_t>(std::popcount(sample_type & fields));
}

/// The fields that end every record other than a sample.
ByteSpan trailer_of(const perf_event_attr& attr, ByteSpan body) {
    const std::size_t size =
        attr.sample_id_all == 0
            ? 0
            : bytes_for(attr.sample_type, PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                              PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    return size <= body.size() ? body.last(size) : ByteSpan();
}

std::uint64_t word_at(ByteSpan bytes, std::size_t offset, const char* field) {
    ByteReader reader(bytes);
    reader.take(offset, field);
    return reader.u64(field);
}

void skip_counter_values(ByteReader& reader, std::uint64_t format) {
    const std::uint64_t members = (format & PERF_FORMAT_GROUP) != 0 ? reader.u64("group size") : 1;
    reader.take(bytes_for(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING), "counter times");
    reader.take_array(members, word_size + bytes_for(format, PERF_FORMAT_ID | read_format_lost), "counter values");
}

void skip_branches(ByteReader& reader, std::uint64_t branch_type) {
    const std::uint64_t count = reader.u64("branch count");
    reader.take(bytes_for(branch_type, PERF_SAMPLE_BRANCH_HW_INDEX), "branch index");
    reader.take_array(count, 3 * word_size + bytes_for(branch_type, branch_counters), "branches");
}

/// The fields come in the kernel's order, which is not the order of their bits.
SampleRecord decode_sample(const perf_event_attr& attr, const perf_event_header& header, ByteReader reader) {
    const auto has = [&](std::uint64_t field) { return (attr.sample_type & field) != 0; };
    const auto optional_word = [&](std::uint64_t field, const char* name) { return has(field) ? reader.u64(name) : 0; };
    const unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    SampleRecord sample{.in_kernel = mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN,
                        .exact_ip = (header.misc & PERF_RECORD_MISC_EXACT_IP) != 0};
    optional_word(PERF_SAMPLE_IDENTIFIER, "identifier");
    sample.ip = optional_word(PERF_SAMPLE_IP, "ip");
    if (has(PERF_SAMPLE_TID)) {
        sample.pid = reader.u32("pid");
        sample.tid = reader.u32("tid");
    }
    optional_word(PERF_SAMPLE_TIME, "time");
    sample.address = optional_word(PERF_SAMPLE_ADDR, "address");
    reader.take(bytes_for(attr.sample_type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID), "id");
    if (has(PERF_SAMPLE_CPU)) {
        sample.cpu = static_cast<std::uint32_t>(reader.u64("cpu"));
    }
    sample.period = has(PERF_SAMPLE_PERIOD) ? reader.u64("period") : attr.freq != 0 ? 1 : attr.sample_period;
    if (has(PERF_SAMPLE_READ)) {
        skip_counter_values(reader, attr.read_format);
    }
    if (has(PERF_SAMPLE_CALLCHAIN)) {
        sample.call_chain = reader.take_array(reader.u64("call chain length"), word_size, "call chain");
    }
    if (has(PERF_SAMPLE_RAW)) {
        reader.take(reader.u32("raw size"), "raw data");
    }
    if (has(PERF_SAMPLE_BRANCH_STACK)) {
        skip_branches(reader, attr.branch_sample_type);
    }
    sample.register_abi = optional_word(PERF_SAMPLE_REGS_USER, "register ABI");
    if (sample.register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
        sample.register_mask = attr.sample_regs_user;
        sample.registers = reader.take(bytes_for(attr.sample_regs_user, UINT64_MAX), "registers");
    }
    if (const std::uint64_t size = optional_word(PERF_SAMPLE_STACK_USER, "stack size"); size != 0) {
        sample.stack = reader.take(size, "stack");
        sample.stack = sample.stack.first(std::min(size, reader.u64("valid stack size")));
    }
    // The struct's upper half holds other latencies; a plain weight never needs it.
    sample.latency =
        static_cast<std::uint32_t>(optional_word(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "weight"));
    sample.data_source = optional_word(PERF_SAMPLE_DATA_SRC, "data source");
    return sample;
}

MmapRecord decode_mmap(const perf_event_header& header, ByteReader reader) {
    MmapRecord mmap{.pid = static_cast<std::uint32_t>(reader.u64("pid")),
                    .start = reader.u64("start"),
                    .size = reader.u64("length"),
                    .offset = reader.u64("file offset"),
                    .protection =
                        PROT_READ | ((header.misc & PERF_RECORD_MISC_MMAP_DATA) != 0 ? 0U + PROT_WRITE : PROT_EXEC),
                    .in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL};
    if (header.type == PERF_RECORD_MMAP2) {
        const ByteSpan identity = reader.take(24, "file identity");
        if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0) {
            mmap.build_id = to_hex(identity.subspan(4, std::min<std::size_t>(identity[0], 20)));
        } else {
            mmap.inode = word_at(identity, word_size, "inode");
        }
        mmap.protection = static_cast<std::uint32_t>(reader.u64("protection"));
    }
    mmap.path = reader.padded_text(reader.rest().size(), "path");
    return mmap;
}

} // namespace

std::size_t RecordDecoder::add_event(const perf_event_attr& attr) {
    events_.push_back(attr);
    return events_.size() - 1;
}

std::optional<std::size_t> RecordDecoder::event_with_id(std::uint64_t id) const {
    const auto found = event_of_id_.find(id);
    return found != event_of_id_.end() ? std::optional(found->second) : std::nullopt;
}

std::size_t RecordDecoder::event_of(const perf_event_header& header, ByteSpan body) const {
    if (events_.empty()) {
        throw FormatError("a record comes before any event is described");
    }
    // Events that are recorded together agree on where the id is.
    const perf_event_attr& first = events_.front();
    const std::uint64_t type = first.sample_type;
    if (events_.size() == 1 || (type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)) == 0) {
        return 0;
    }
    const bool fixed_place = (type & PERF_SAMPLE_IDENTIFIER) != 0;
    std::uint64_t id = 0;
    if (header.type == PERF_RECORD_SAMPLE) {
        id = word_at(
            body,
            fixed_place ? 0 : bytes_for(type, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR),
            "id");
    } else if (const std::size_t from_end =
                   word_size + (fixed_place ? 0 : bytes_for(type, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
               first.sample_id_all != 0 && from_end <= body.size()) {
        id = word_at(body, body.size() - from_end, "id");
    }
    return event_with_id(id).value_or(0);
}

std::uint64_t RecordDecoder::time_of(ByteSpan bytes) const {
    const perf_event_header header = header_of(bytes);
    const ByteSpan body = bytes.subspan(sizeof header);
    const perf_event_attr& attr = events_[event_of(header, body)];
    if ((attr.sample_type & PERF_SAMPLE_TIME) == 0) {
        return 0;
    }
    if (header.type == PERF_RECORD_SAMPLE) {
        return word_at(body, bytes_for(attr.sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID),
                       "time");
    }
    const ByteSpan trailer = trailer_of(attr, body);
    return trailer.empty() ? 0 : word_at(trailer, bytes_for(attr.sample_type, PERF_SAMPLE_TID), "time");
}

PerfRecord RecordDecoder::decode(ByteSpan bytes) const {
    const perf_event_header header = header_of(bytes);
    const ByteSpan body = bytes.subspan(sizeof header);
    PerfRecord record{event_of(header, body), time_of(bytes)};
    const perf_event_attr& attr = events_[record.event];
    if (header.type == PERF_RECORD_SAMPLE) {
        record.cpu = record.body.emplace<SampleRecord>(decode_sample(attr, header, ByteReader(body))).cpu;
        return record;
    }
    if (const ByteSpan trailer = trailer_of(attr, body);
        !trailer.empty() && (attr.sample_type & PERF_SAMPLE_CPU) != 0) {
        record.cpu = static_cast<std::uint32_t>(
            word_at(trailer, trailer.size() - word_size - bytes_for(attr.sample_type, PERF_SAMPLE_IDENTIFIER), "cpu"));
    }
    ByteReader reader(body);
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        record.body = decode_mmap(header, reader);
        break;
    case PERF_RECORD_COMM:
        record.body = CommRecord{reader.u32("pid"), reader.u32("tid"), (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0,
                                 reader.padded_text(reader.rest().size(), "name")};
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        record.body = TaskRecord{
            reader.u32("pid"),        reader.u32("parent pid"),        reader.u32("tid"),
            reader.u32("parent tid"), header.type == PERF_RECORD_EXIT, (header.misc & PERF_RECORD_MISC_FORK_EXEC) != 0};
        break;
    case PERF_RECORD_LOST:
        record.event = event_with_id(reader.u64("id")).value_or(record.event);
        record.body = LostRecord{reader.u64("lost count")};
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record.body = LostRecord{reader.u64("lost count"), false};
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        reader.take(2 * word_size, "time and id");
        record.body = ThrottleRecord{reader.u64("stream id"), header.type == PERF_RECORD_THROTTLE};
        break;
    default:
        break;
    }
    return record;
}

ByteSpan take_record(ByteSpan& bytes) {
    if (bytes.size() < sizeof(perf_event_header)) {
        return {};
    }
    const std::size_t size = header_of(bytes).size;
    if (size < sizeof(perf_event_header)) {
        throw FormatError("a record claims a size of {} bytes", size);
    }
    return size <= bytes.size() ? std::exchange(bytes, bytes.subspan(size)).first(size) : ByteSpan();
}

} // namespace memsample
