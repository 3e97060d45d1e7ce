#include "store/session_writer.hpp"

#include <algorithm>

namespace memsample {
namespace {

constexpr std::size_t sample_chunk_rows = 32768;

std::vector<Field> likely_keys(Field field) {
    switch (field) {
    case Field::time:
    case Field::cpu:
        return {Field::thread};
    case Field::code_base:
    case Field::region:
    case Field::call:
        return {Field::thread, Field::site};
    case Field::address:
    case Field::anchor:
        return {Field::region, Field::site};
    case Field::fate:
        return {Field::site};
    case Field::weight:
        return {Field::stream, Field::cpu};
    default:
        return {};
    }
}

Bytes encode_samples(const SampleColumns& samples) {
    Bytes payload;
    for (std::uint32_t index = 0; index < field_count; ++index) {
        std::vector<KeyColumn> keys;
        for (const Field key : likely_keys(static_cast<Field>(index))) {
            keys.push_back({static_cast<std::uint32_t>(key) + 1, &samples[key]});
        }
        encode_column(index + 1, samples.values.at(index), keys, payload);
    }
    return payload;
}

ChunkEntry summarise(const SampleColumns& samples) {
    const auto [first, last] = std::ranges::minmax(samples[Field::time]);
    ChunkEntry entry{.kind = ChunkKind::samples,
                     .rows = static_cast<std::uint32_t>(samples[Field::time].size()),
                     .first_time = first,
                     .last_time = last};
    for (const std::uint64_t stream : samples[Field::stream]) {
        entry.streams |= stream_bit(stream);
    }
    return entry;
}

} // namespace

void SessionWriter::add(const Sample& sample) {
    const std::lock_guard lock(mutex_);
    cut_gap_.end = std::max(cut_gap_.end, sample[Field::time]);
    if (chunks_.cut() != CutReason::none) {
        ++totals_.dropped;
        return;
    }
    SampleColumns& samples = sample[Field::burst] != 0 ? burst_samples_ : samples_;
    for (std::size_t index = 0; index < field_count; ++index) {
        samples.values[index].push_back(sample.values[index]);
    }
    if (samples[Field::time].size() >= sample_chunk_rows) {
        write_records();
        write_samples(samples);
    }
}

void SessionWriter::add(const Chunk& accesses) {
    const auto& [entry, payload] = accesses;
    const std::lock_guard lock(mutex_);
    write_records();
    cut_gap_.end = std::max(cut_gap_.end, entry.last_time);
    if (chunks_.cut() == CutReason::none && chunks_.append(entry, payload)) {
        totals_.accesses += entry.rows;
        cut_gap_.start = entry.last_time;
    } else {
        mark_cut();
        totals_.dropped += entry.rows;
    }
}

void SessionWriter::mark_cut() {
    chunks_.mark_cut(chunks_.write_error() != 0 ? CutReason::write_error : CutReason::size_limit);
}

void SessionWriter::write_records() {
    const auto write = [this]<class Record>(Rows<Record>& rows) {
        const ChunkEntry entry{.kind = Schema<Record>::kind, .rows = static_cast<std::uint32_t>(rows.size())};
        if (!rows.empty() && !chunks_.append(entry, encode_records<Record>(rows))) {
            mark_cut();
        }
        rows.clear();
    };
    std::apply([&](auto&... tables) { (write(tables), ...); }, pending_);
    pending_bytes_ = 0;
}

void SessionWriter::write_samples(SampleColumns& samples) {
    // Where the chunk doesn't fit, its start may.
    for (std::size_t rows = samples[Field::time].size(); rows > 0;) {
        if (chunks_.append(summarise(samples), encode_samples(samples))) {
            if (&samples == &burst_samples_) {
                totals_.burst_samples += rows;
            } else {
                totals_.samples += rows;
                totals_.with_address +=
                    rows - static_cast<std::size_t>(std::ranges::count(samples[Field::address], 0U));
            }
            break;
        }
        mark_cut();
        totals_.dropped += rows - rows * 2 / 3;
        rows = rows * 2 / 3;
        for (Column& column : samples.values) {
            column.resize(rows);
        }
    }
    if (!samples[Field::time].empty()) {
        cut_gap_.start = samples[Field::time].back();
    }
    for (Column& column : samples.values) {
        column.clear();
    }
}

void SessionWriter::write_all() {
    write_records();
    write_samples(samples_);
    write_samples(burst_samples_);
}

void SessionWriter::flush() {
    const std::lock_guard lock(mutex_);
    write_all();
}

void SessionWriter::close() {
    const std::lock_guard lock(mutex_);
    // The ending goes last: a file that has it has everything.
    Rows<Ending> ending = std::exchange(std::get<Rows<Ending>>(pending_), {});
    write_all();
    if (totals_.dropped > 0) {
        cut_gap_.records = totals_.dropped;
        std::get<Rows<Gap>>(pending_).push_back(cut_gap_);
    }
    std::get<Rows<Ending>>(pending_) = std::move(ending);
    write_records();
    chunks_.close();
}

WrittenTotals SessionWriter::totals() const {
    const std::lock_guard lock(mutex_);
    WrittenTotals totals = totals_;
    totals.file_size = chunks_.size();
    totals.cut = chunks_.cut();
    totals.write_error = chunks_.write_error();
    return totals;
}

} // namespace memsample
