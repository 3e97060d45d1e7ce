#include "tracing/trace_writer.hpp"

namespace memsample {
namespace {

bool overlaps(const std::vector<Extent>& ranges, std::uint64_t offset, std::uint64_t size) {
    const auto next = std::ranges::upper_bound(ranges, offset, {}, &Extent::end);
    return next != ranges.end() && next->begin < offset + size;
}

} // namespace

TraceWriter::OpenChunk& TraceWriter::chunk_of(const Touches& touches) {
    const agent::Owner& owner = touches.owner;
    auto found = open_.find(owner.tid);
    if (found == open_.end()) {
        const Id thread = converter_.thread_at(owner.pid, owner.tid, touches.end_time);
        found = open_.emplace(owner.tid, OpenChunk{{stream_, thread}, ++last_serial_}).first;
    }
    return found->second;
}

void TraceWriter::write(OpenChunk& chunk) {
    if (chunk.builder.rows() > 0) {
        writer_.add(chunk.builder);
        chunk.serial = ++last_serial_;
    }
}

void TraceWriter::look_up(KnownPage& known, const Touches& touches, std::uint64_t address) {
    const std::uint32_t pid = touches.owner.pid;
    Converter::DataSpot spot = last_spot_;
    if (spot.image != nullptr || address - spot.start >= spot.end - spot.start ||
        last_spot_key_ != std::pair(pid, mappings_)) {
        spot = last_spot_ = converter_.region_at(pid, touches.end_time, address);
        last_spot_key_ = {pid, mappings_};
    }
    const std::uint64_t page_start = address / page_bytes * page_bytes;
    // Variables are named as their stretches are touched.
    for (std::uint64_t stretch = std::max(page_start, spot.start);
         spot.image != nullptr && stretch < std::min(page_start + page_bytes, spot.end);
         stretch += data_stretch_bytes) {
        converter_.region_at(pid, touches.end_time, stretch);
    }
    known = {address / page_bytes, 0, mappings_, pid, spot};
    if (chosen_data_ && spot.image != nullptr) {
        const auto ranges = chosen_data_->find(spot.image->path);
        known.chosen = ranges != chosen_data_->end() ? &ranges->second : nullptr;
    }
}

inline TraceWriter::KnownPage& TraceWriter::page_of(const Touches& touches, std::uint64_t address) {
    const std::uint64_t page = address / page_bytes;
    const auto is_current = [&](const KnownPage& known) {
        return known.page == page && known.mappings == mappings_ && known.pid == touches.owner.pid;
    };
    const auto holds = [&](const KnownPage& known) {
        return address - known.spot.start < known.spot.end - known.spot.start;
    };
    KnownPage& known = pages_[(page ^ page >> 11) % pages_.size()];
    if (is_current(known) && holds(known)) [[likely]] {
        return known;
    }
    KnownPage& place = is_current(known) ? fragments_[(address >> 6 ^ page) % fragments_.size()] : known;
    if (!is_current(place) || !holds(place)) {
        look_up(place, touches, address);
    }
    return place;
}

bool TraceWriter::add(const Touches& touches) {
    OpenChunk& chunk = chunk_of(touches);
    AccessChunkBuilder& builder = chunk.builder;
    if (builder.rows() + touches.all.size() > max_chunk_rows) {
        write(chunk);
    }
    builder.reserve(touches.all.size());
    bool has_start = false;
    for (const Touch& touch : touches.all) {
        KnownPage& known = page_of(touches, touch.address);
        if (chosen_data_ &&
            (known.chosen == nullptr || !overlaps(*known.chosen, touch.address - known.spot.base, touch.size))) {
            continue;
        }
        if (known.chunk != chunk.serial || !has_start) [[unlikely]] {
            if (!builder.add_window(known.spot.start, known.spot.end, known.spot.region)) {
                write(chunk);
                builder.add_window(known.spot.start, known.spot.end, known.spot.region);
                has_start = false;
            }
            if (!std::exchange(has_start, true)) {
                builder.mark_time(touches.start_time);
            }
            known.chunk = chunk.serial;
        }
        Operand& operand = touches.operands[touch.operand];
        std::uint32_t number = operand.number_in_chunk;
        if (operand.chunk != chunk.serial || operand.size != touch.size) [[unlikely]] {
            const Converter::CodeSpot code = site_of(converter_, touches, touch);
            number = operand.number_in_chunk = builder.number_of(code.site, code.base);
            operand.chunk = operand.size == touch.size ? chunk.serial : 0;
        }
        builder.add(number, touch.address);
    }
    if (has_start) {
        builder.mark_time(touches.end_time);
    }
    return true;
}

void TraceWriter::end_thread(std::uint32_t tid) {
    const auto end = tid != 0 ? open_.upper_bound(tid) : open_.end();
    for (auto chunk = open_.lower_bound(tid); chunk != end; chunk = open_.erase(chunk)) {
        write(chunk->second);
    }
}

} // namespace memsample
