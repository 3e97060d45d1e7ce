#include "support/perf_bytes.hpp"

#include <sys/mman.h>

namespace memsample::test {
namespace {

std::uint64_t both(std::uint32_t pid) {
    return std::uint64_t{pid} << 32 | pid;
}

Bytes with_text(Bytes body, std::string_view text) {
    append_bytes(body, as_bytes(text));
    body.resize(body.size() / 8 * 8 + 8);
    return body;
}

} // namespace

Bytes words(std::initializer_list<std::uint64_t> values) {
    Bytes bytes;
    for (const std::uint64_t value : values) {
        append_value(bytes, value);
    }
    return bytes;
}

Bytes perf_record(std::uint32_t type, std::uint16_t misc, ByteSpan body) {
    const std::size_t size = (sizeof(perf_event_header) + body.size() + 7) / 8 * 8;
    Bytes record;
    append_value(record, perf_event_header{type, misc, static_cast<std::uint16_t>(size)});
    append_bytes(record, body);
    record.resize(size);
    return record;
}

Bytes sample_record(const perf_event_attr& attr, const RecordFields& fields) {
    constexpr std::uint64_t filler = 0x5555'5555'5555'5555;
    Bytes body;
    const auto put = [&](std::uint64_t field, const Bytes& bytes) {
        append_bytes(body, (attr.sample_type & field) != 0 ? bytes : Bytes());
    };
    const auto fill = [](std::size_t count) { return Bytes(8 * count, 0x55); };
    const auto joined = [](Bytes head, const Bytes& tail) { return append_bytes(head, tail), head; };
    put(PERF_SAMPLE_IDENTIFIER, words({fields.id}));
    put(PERF_SAMPLE_IP, words({fields.ip}));
    put(PERF_SAMPLE_TID, words({both(fields.pid)}));
    put(PERF_SAMPLE_TIME, words({fields.time}));
    put(PERF_SAMPLE_ADDR, words({fields.address}));
    put(PERF_SAMPLE_ID, words({fields.id}));
    put(PERF_SAMPLE_STREAM_ID, fill(1));
    put(PERF_SAMPLE_CPU, words({fields.cpu}));
    put(PERF_SAMPLE_PERIOD, words({fields.period}));
    const auto per_counter =
        1 + static_cast<std::size_t>(std::popcount(attr.read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
    const auto times = static_cast<std::size_t>(
        std::popcount(attr.read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
    put(PERF_SAMPLE_READ, (attr.read_format & PERF_FORMAT_GROUP) != 0
                              ? joined(words({2}), fill(times + 2 * per_counter))
                              : fill(times + per_counter));
    put(PERF_SAMPLE_CALLCHAIN, words({2, static_cast<std::uint64_t>(PERF_CONTEXT_USER), fields.ip}));
    put(PERF_SAMPLE_RAW, words({12, filler}));
    put(PERF_SAMPLE_BRANCH_STACK,
        joined(words({1}), fill((attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0 ? 4 : 3)));
    put(PERF_SAMPLE_REGS_USER,
        joined(words({PERF_SAMPLE_REGS_ABI_64}), fill(static_cast<std::size_t>(std::popcount(attr.sample_regs_user)))));
    put(PERF_SAMPLE_STACK_USER, words({16, filler, filler, 8}));
    put(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, words({fields.weight}));
    put(PERF_SAMPLE_DATA_SRC, words({fields.data_source}));
    put(PERF_SAMPLE_PHYS_ADDR, fill(1));
    return perf_record(PERF_RECORD_SAMPLE, fields.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, body);
}

Bytes side_record(const perf_event_attr& attr, const RecordFields& fields, std::uint32_t type, std::uint16_t misc,
                  Bytes body) {
    const std::array<std::pair<std::uint64_t, std::uint64_t>, 6> trailer{{{PERF_SAMPLE_TID, both(fields.pid)},
                                                                          {PERF_SAMPLE_TIME, fields.time},
                                                                          {PERF_SAMPLE_ID, fields.id},
                                                                          {PERF_SAMPLE_STREAM_ID, 0},
                                                                          {PERF_SAMPLE_CPU, fields.cpu},
                                                                          {PERF_SAMPLE_IDENTIFIER, fields.id}}};
    for (const auto& [field, value] : trailer) {
        if (attr.sample_id_all != 0 && (attr.sample_type & field) != 0) {
            append_value(body, value);
        }
    }
    return perf_record(type, misc, body);
}

Bytes comm_record(const perf_event_attr& attr, const RecordFields& fields, std::string_view name) {
    return side_record(attr, fields, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
                       with_text(words({both(fields.pid)}), name));
}

Bytes mmap_record(const perf_event_attr& attr, const RecordFields& fields, std::uint64_t start, std::uint64_t size,
                  std::string_view path) {
    return side_record(attr, fields, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
                       with_text(words({both(fields.pid), start, size, 0, 0, 0, 0, PROT_READ | PROT_WRITE}), path));
}

Bytes pipe_header(const std::vector<std::pair<perf_event_attr, std::string>>& events) {
    constexpr std::uint32_t header_attr = 64;
    constexpr std::uint32_t event_update = 78;
    Bytes bytes;
    append_bytes(bytes, as_bytes("PERFILE2"));
    append_bytes(bytes, words({16}));
    for (std::uint64_t id = 0; auto [attr, name] : events) {
        attr.size = sizeof attr;
        Bytes body;
        append_value(body, attr);
        append_value(body, ++id);
        append_bytes(bytes, perf_record(header_attr, 0, body));
        append_bytes(bytes, perf_record(event_update, 0, with_text(words({2, id}), name)));
    }
    return bytes;
}

} // namespace memsample::test
