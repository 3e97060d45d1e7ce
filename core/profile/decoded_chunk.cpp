#include "profile/decoded_chunk.hpp"

#include "store/columns.hpp"
#include "support/parallel.hpp"

namespace memsample {
namespace {

/// How many rows the table has that `field` refers to; 0 if it is not an id.
std::size_t id_limit(const Tables& tables, Field field) {
    switch (field) {
    case Field::stream:
        return tables.streams.size();
    case Field::thread:
        return tables.threads.size();
    case Field::site:
        return tables.sites.size();
    case Field::region:
        return tables.regions.size();
    case Field::call:
        return tables.calls.size();
    case Field::burst:
        return tables.bursts.size();
    default:
        return 0;
    }
}

void translate_column(Column& column, Field field, const Translation& to) {
    if (const IdMap* const ids = to.ids_of(field)) {
        std::ranges::transform(column, column.begin(), std::cref(*ids));
    } else if (field == Field::time) {
        std::ranges::transform(column, column.begin(), [&](std::uint64_t time) { return time + to.shift; });
    }
}

void decode_samples(DecodedChunk& chunk, const Session& session, FieldSet fields) {
    const Bytes payload = session.read_payload(chunk.stored);
    ColumnReader reader(payload, chunk.stored.rows, chunk.samples.values);
    // One column may be the key of another, so none is changed until all are decoded.
    const auto number_of = [](Field field) { return static_cast<std::uint32_t>(field) + 1; };
    fields.for_each([&](Field field) {
        if (!reader.constant(number_of(field))) {
            reader.integers(number_of(field));
        }
    });
    const Translation* const to = session.translation_of(chunk.stored);
    fields.for_each([&](Field field) {
        Column& column = chunk.samples[field];
        if (const std::optional<std::uint64_t> value = reader.constant(number_of(field))) {
            column.assign(1, *value);
            chunk.constant_fields |= {field};
        }
        if (to != nullptr) {
            translate_column(column, field, *to);
        } else if (const std::size_t limit = id_limit(session.tables(), field); limit != 0) {
            std::ranges::replace_if(
                column, [limit](std::uint64_t id) { return id >= limit; }, 0);
        }
    });
    chunk.rows = chunk.stored.rows;
}

/// Only the head of a trace's chunk has ids and times.
void translate_head(TraceHead& head, const Tables& tables, const Translation* to) {
    const auto translate = [to](Id& id, const IdMap Translation::*ids, const auto& table) {
        id = table.checked(to != nullptr ? (to->*ids)(id) : id);
    };
    translate(head.stream, &Translation::streams, tables.streams);
    translate(head.thread, &Translation::threads, tables.threads);
    translate(head.window, &Translation::windows, tables.windows);
    for (TraceSite& site : head.sites) {
        translate(site.id, &Translation::sites, tables.sites);
    }
    for (FirstTouches& touches : head.first_touches) {
        translate(touches.site, &Translation::sites, tables.sites);
    }
    for (Placement& placement : head.placements) {
        translate(placement.region, &Translation::regions, tables.regions);
    }
    for (Locality& locality : head.localities) {
        translate(locality.region, &Translation::regions, tables.regions);
    }
    for (TimeMark& mark : head.marks) {
        mark.time += to != nullptr ? to->shift : 0;
    }
}

void decode_trace(DecodedChunk& chunk, const Session& session, std::size_t most_rows) {
    DecodedChunk::Trace& trace = chunk.trace;
    TraceDecoder decoder(session.read_payload(chunk.stored), chunk.stored.rows);
    trace.head = decoder.head();
    translate_head(trace.head, session.tables(), session.translation_of(chunk.stored));
    trace.sizes.clear();
    for (const TraceSite& site : trace.head.sites) {
        trace.sizes.push_back(session.tables().sites[site.id].size);
    }

    const std::size_t wanted = std::min<std::size_t>(most_rows, chunk.stored.rows);
    const std::size_t room = std::min<std::size_t>(wanted + TraceDecoder::step_rows, chunk.stored.rows);
    trace.numbers.resize(std::max(trace.numbers.size(), room + 1));
    trace.addresses.resize(trace.numbers.size());
    std::size_t rows = 0;
    while (rows < wanted) {
        rows += decoder.next(&trace.numbers[rows], &trace.addresses[rows]);
    }
    // Loops may look one row ahead.
    trace.numbers[rows] = 0;
    chunk.rows = rows;
}

} // namespace

void DecodedChunk::decode(const Session& session, const StoredChunk& chunk, FieldSet fields, std::size_t most_rows) {
    stored = chunk;
    rows = 0;
    constant_fields = {};
    trace.distances.clear();
    trace.fates.clear();
    trace.made_up_regions.clear();
    try {
        if (is_trace()) {
            decode_trace(*this, session, most_rows);
        } else {
            decode_samples(*this, session, fields);
        }
    } catch (const FormatError&) {
        session.note_damage(chunk);
    }
}

std::vector<TraceOwner> find_trace_owners(const Session& session, const Job& job) {
    const std::vector<StoredChunk>& chunks = session.sample_chunks();
    std::vector<TraceOwner> owners(chunks.size());
    const auto find_owner = [&](std::size_t index) {
        job.step(0, 0);
        const StoredChunk& chunk = chunks[index];
        try {
            TraceOwner owner;
            if (chunk.kind == ChunkKind::accesses) {
                owner = owner_of_trace(session.read_payload(chunk));
            }
            if (const Translation* const to = session.translation_of(chunk)) {
                owner = {to->streams(owner.stream), to->threads(owner.thread)};
            }
            owners[index] = {session.tables().streams.checked(owner.stream),
                             session.tables().threads.checked(owner.thread)};
        } catch (const FormatError&) {
            session.note_damage(chunk);
        }
    };
    run_pipeline(chunks.size(), 2 * usable_cores(), {{Stage::Pace::parallel, find_owner}});
    return owners;
}

} // namespace memsample
