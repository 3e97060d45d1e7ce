#include "store/sample_reader.hpp"

#include "store/columns.hpp"
#include "support/hash.hpp"

#include <unistd.h>

namespace memsample {
namespace {

void decode_samples(ByteSpan payload, std::size_t rows, FieldSet fields, SampleColumns& columns) {
    ColumnReader reader(payload, rows, columns.values);
    for (std::uint32_t index = 0; index < field_count; ++index) {
        if (fields.has(static_cast<Field>(index))) {
            reader.integers(index + 1);
        }
    }
}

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

} // namespace

std::uint64_t analysis_memory(const Session& session) {
    // A true trace of a stream over many gigabytes needs about a thousand times its size.
    const auto memory = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
    return std::min(256 * mib + 2048 * session.file().file_size(), memory / 2);
}

SampleReader::SampleReader(const Session& session, FieldSet fields, std::uint64_t seed)
    : session_(session), fields_(fields), seed_(seed), budget_(analysis_memory(session)) {}

void SampleReader::open(const ChunkEntry& chunk) {
    chunk_ = chunk;
    is_done_ = false;
    trace_.reset();
    synthetic_.clear();
}

void SampleReader::start_trace(ByteSpan payload) {
    const Tables& tables = session_.tables();
    const TraceHead& head = trace_.emplace(payload, chunk_.rows).head();
    history_ = &histories_[head.thread];
    if (std::exchange(history_->window, head.window) != head.window) {
        history_->distances.reset();
    }
    if (fields_.has(Field::distance) && !history_->distances) {
        history_->distances.emplace(Keeps::distances, &budget_);
    }
    sizes_.clear();
    for (const TraceSite& site : head.sites) {
        sizes_.push_back(tables.sites[site.id].size);
    }
    first_touches_.clear();
    for (const FirstTouches& touches : head.first_touches) {
        first_touches_.try_emplace(touches.site, touches.distances, touches.site);
    }
    if (tables.streams[head.stream].reduction == Reduction::approximate) {
        if (!history_->synthesiser) {
            history_->synthesiser.emplace(seed_ + head.thread, &budget_);
        }
        history_->synthesiser->start(head, sizes_);
    }
}

void SampleReader::find_distances(SampleColumns& columns, std::size_t rows) {
    const std::span<const std::uint32_t> numbers = trace_->numbers();
    for (std::size_t row = 0; row < rows; ++row) {
        std::uint64_t lines = history_->distances->measure(columns[Field::address][row], sizes_[numbers[row]]);
        if (lines == Distance::infinite && !first_touches_.empty()) {
            const auto known = first_touches_.find(trace_->head().sites[numbers[row]].id);
            lines = known != first_touches_.end() ? known->second.draw() : lines;
        }
        columns[Field::distance][row] = Distance{lines}.pack();
    }
}

/// Weights are whole numbers, so the fraction is spread over the rows.
void SampleReader::weigh(Column& weights) const {
    const DetailWindow& window = session_.tables().windows[trace_->head().window];
    if (window.stands_for <= window.rows || window.rows == 0) {
        return;
    }
    const auto fraction = static_cast<std::uint64_t>(ratio(window.stands_for % window.rows, window.rows) * 0x1p63);
    for (std::uint64_t key = chunk_.offset << 20 | trace_->first_row(); std::uint64_t & weight : weights) {
        weight = window.stands_for / window.rows + (scramble(++key) >> 1 < fraction ? 1 : 0);
    }
}

std::size_t SampleReader::next_of_trace(SampleColumns& columns) {
    if (!trace_) {
        start_trace(session_.file().read_payload(chunk_));
    }
    const std::size_t rows = trace_->next(fields_, columns);
    if (history_->synthesiser && session_.tables().streams[trace_->head().stream].reduction == Reduction::approximate &&
        (fields_.has(Field::address) || fields_.has(Field::region) || fields_.has(Field::distance))) {
        history_->synthesiser->fill(trace_->numbers(), columns[Field::address],
                                    fields_.has(Field::region) ? &columns[Field::region] : nullptr, synthetic_);
    }
    if (fields_.has(Field::distance)) {
        find_distances(columns, rows);
    }
    if (fields_.has(Field::weight)) {
        weigh(columns[Field::weight]);
    }
    return rows;
}

std::size_t SampleReader::next(SampleColumns& columns) {
    if (is_done_) {
        return 0;
    }
    std::size_t rows = chunk_.rows;
    try {
        if (chunk_.kind == ChunkKind::accesses) {
            rows = next_of_trace(columns);
            is_done_ = rows == 0;
        } else {
            is_done_ = true;
            decode_samples(session_.file().read_payload(chunk_), rows, fields_, columns);
        }
    } catch (const FormatError&) {
        session_.note_damage(chunk_);
        is_done_ = true;
        return 0;
    }
    for (std::size_t index = 0; index < field_count; ++index) {
        const auto field = static_cast<Field>(index);
        if (const std::size_t limit = id_limit(session_.tables(), field); limit != 0 && fields_.has(field)) {
            for (std::uint64_t& id : columns[field]) {
                id = id < limit ? id : 0;
            }
        }
    }
    return rows;
}

} // namespace memsample
