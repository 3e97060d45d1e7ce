#include "tracing/trace_writer.hpp"

namespace memsample {
namespace {

bool overlaps(const std::vector<Extent>& ranges, std::uint64_t offset, std::uint64_t size) {
    const auto next = std::ranges::upper_bound(ranges, offset, {}, &Extent::end);
    return next != ranges.end() && next->begin < offset + size;
}

} // namespace

TraceWriter::TracedThread& TraceWriter::thread_of(const Touches& touches) {
    const agent::Owner& owner = touches.owner;
    TracedThread& thread = threads_[owner.tid];
    if (!thread.encoder) {
        thread.tid = owner.tid;
        thread.id = converter_.thread_at(owner.pid, owner.tid, touches.end_time);
        thread.encoder = std::make_unique<TraceEncoder>(stream_, thread.id);
        thread.serial = ++last_serial_;
    }
    return thread;
}

void TraceWriter::write(TracedThread& thread) {
    if (const auto encoder = std::move(thread.encoder); encoder && encoder->rows() > 0) {
        outlet_.take(encoder->finish(), thread.id, thread.tid, sites_);
    }
    bytes_held_ -= std::exchange(thread.bytes_held, 0);
}

std::uint32_t TraceWriter::number_of(TracedThread& thread, const Touches& touches, const Touch& touch) {
    Operand& operand = touches.operands[touch.operand];
    const Converter::CodeSpot code = site_of(converter_, touches, touch);
    sites_.resize(std::max<std::size_t>(sites_.size(), code.site + 1));
    sites_[code.site] = {static_cast<std::uint16_t>(touch.size), operand.role};
    operand.chunk = operand.size == touch.size ? thread.serial : 0;
    return operand.number_in_chunk = thread.encoder->number_of(code.site, code.base);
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

void TraceWriter::mark(const ReadPiece& piece) {
    if (piece.header.kind == agent::PieceKind::entered) {
        threads_[piece.owner.tid].lapse = Lapse::untraced;
    }
}

bool TraceWriter::add(const Touches& touches) {
    constexpr std::size_t most_held_by_one = 24 * mib;
    constexpr std::size_t most_held = 64 * mib;
    if (!outlet_.is_open()) {
        return false;
    }
    TracedThread& thread = thread_of(touches);
    TraceEncoder& encoder = *thread.encoder;
    const std::size_t rows_before = encoder.rows();
    const bool has_mark = thread.is_in_piece && rows_before > 0;
    if (touches.follows_wait && !thread.is_in_piece) {
        thread.lapse = std::max(thread.lapse, Lapse::waited);
    }
    bool needs_mark = !has_mark;
    for (const Touch& touch : touches.all) {
        KnownPage& known = page_of(touches, touch.address);
        if (chosen_data_ &&
            (known.chosen == nullptr || !overlaps(*known.chosen, touch.address - known.spot.base, touch.size))) {
            continue;
        }
        if (known.chunk != thread.serial || needs_mark) [[unlikely]] {
            if (std::exchange(needs_mark, false)) {
                encoder.mark_time(touches.start_time, std::exchange(thread.lapse, Lapse::ran));
            }
            encoder.place(known.spot.start, known.spot.end, known.spot.region);
            known.chunk = thread.serial;
        }
        const Operand& operand = touches.operands[touch.operand];
        const bool is_numbered = operand.chunk == thread.serial && operand.size == touch.size;
        encoder.add(is_numbered ? operand.number_in_chunk : number_of(thread, touches, touch), touch.address);
    }
    if (encoder.rows() > rows_before) {
        has_mark ? encoder.move_mark(touches.end_time) : encoder.mark_time(touches.end_time);
        thread.is_in_piece = true;
    }
    bytes_held_ += encoder.bytes_held() - std::exchange(thread.bytes_held, encoder.bytes_held());
    if (encoder.is_full() || thread.bytes_held > most_held_by_one) {
        write(thread);
    } else if (bytes_held_ > most_held) {
        flush();
    }
    return true;
}

void TraceWriter::end_piece(const agent::Owner& owner, const Expansion& /*expansion*/) {
    if (const auto thread = threads_.find(owner.tid); thread != threads_.end()) {
        thread->second.is_in_piece = false;
    }
}

void TraceWriter::flush() {
    for (auto& [tid, thread] : threads_) {
        write(thread);
    }
}

void TraceWriter::end_thread(std::uint32_t tid) {
    const auto end = tid != 0 ? threads_.upper_bound(tid) : threads_.end();
    for (auto thread = threads_.lower_bound(tid); thread != end; thread = threads_.erase(thread)) {
        write(thread->second);
        outlet_.end_thread(thread->second.id);
    }
}

} // namespace memsample
