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
        thread.encoder->reserve(thread.last_rows + TraceEncoder::room);
        thread.serial = ++last_serial_;
    }
    return thread;
}

void TraceWriter::write(TracedThread& thread) {
    if (auto encoder = std::move(thread.encoder); encoder && encoder->rows() > 0) {
        thread.last_rows = encoder->rows();
        queue_.add(std::move(encoder), thread.id, thread.tid);
    }
    bytes_held_ -= std::exchange(thread.bytes_held, 0);
}

void TraceWriter::look_up(KnownPage& known, const Touches& touches, std::uint64_t address) {
    const std::uint32_t pid = touches.owner.pid;
    Converter::DataSpot spot = last_spot_;
    if (spot.image != nullptr || address - spot.start >= spot.end - spot.start ||
        last_spot_key_ != std::pair(pid, mappings_)) {
        spot = last_spot_ = converter_.region_at(pid, touches.end_time, address, piece_start_);
        last_spot_key_ = {pid, mappings_};
    }
    const std::uint64_t page = page_start(address);
    // Variables are named as their stretches are touched.
    for (std::uint64_t stretch = std::max(page, spot.start);
         spot.image != nullptr && stretch < std::min(page + smallest_page_bytes, spot.end);
         stretch += data_stretch_bytes) {
        converter_.region_at(pid, touches.end_time, stretch);
    }
    known = {address / smallest_page_bytes, 0, mappings_, pid, spot};
    if (chosen_data_ && spot.image != nullptr) {
        const auto ranges = chosen_data_->find(spot.image->path);
        known.chosen = ranges != chosen_data_->end() ? &ranges->second : nullptr;
    }
}

inline TraceWriter::KnownPage& TraceWriter::page_of(const Touches& touches, std::uint64_t address) {
    const std::uint64_t page = address / smallest_page_bytes;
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

void TraceWriter::drop_stale_shortcuts(const TracedThread& thread, const Touches& touches) {
    const std::pair key(thread.serial, touches.owner.cache);
    const bool is_other_chunk = std::exchange(shortcuts_key_, key) != key;
    if (std::exchange(shortcuts_mappings_, mappings_) != mappings_ || is_other_chunk) {
        std::ranges::for_each(placed_, [this](std::uint32_t operand) { shortcuts_[operand].bytes = 0; });
        placed_.clear();
        ready_pages_.fill(UINT64_MAX);
    }
    if (is_other_chunk) {
        std::ranges::for_each(numbered_, [this](std::uint32_t operand) { shortcuts_[operand].size = 0; });
        numbered_.clear();
    }
    shortcuts_.resize(std::max(shortcuts_.size(), touches.operands.size()));
}

std::size_t TraceWriter::add_by_shortcuts(TraceEncoder& encoder, std::span<const Touch> touches) {
    const auto [numbers, addresses] = encoder.free_rows(touches.size());
    const Shortcut* const shortcuts = shortcuts_.data();
    std::size_t count = 0;
    for (const Touch touch : touches) {
        const Shortcut& shortcut = shortcuts[touch.operand];
        const std::uint64_t page = touch.address / smallest_page_bytes;
        if (shortcut.size != touch.size || (touch.address - shortcut.start >= shortcut.bytes &&
                                            ready_pages_[page % ready_pages_.size()] != page)) [[unlikely]] {
            break;
        }
        numbers[count] = shortcut.number;
        addresses[count++] = touch.address;
    }
    encoder.add_filled(count);
    return count;
}

void TraceWriter::add_by_search(TraceEncoder& encoder, const Touches& touches, const Touch& touch,
                                const KnownPage& known) {
    Shortcut& shortcut = shortcuts_[touch.operand];
    if (shortcut.size == 0) {
        numbered_.push_back(touch.operand);
    }
    if (shortcut.size != touch.size) {
        const Converter::CodeSpot code = site_of(converter_, touches, touch);
        sites_.resize(std::max<std::size_t>(sites_.size(), code.site + 1));
        sites_[code.site] = {static_cast<std::uint16_t>(touch.size), touches.operands[touch.operand].role};
        shortcut.size = touch.size;
        shortcut.number = encoder.number_of(code.site, code.base);
    }
    encoder.add(shortcut.number, touch.address);
    if (chosen_data_) {
        return;
    }
    if (shortcut.bytes == 0) {
        placed_.push_back(touch.operand);
    }
    // A binary's variables are named a page at a time.
    const std::uint64_t reach = known.spot.image != nullptr ? smallest_page_bytes : 2048 * mib;
    const std::uint64_t aligned = touch.address / reach * reach;
    shortcut.start = std::max(known.spot.start, aligned);
    shortcut.bytes = std::min(known.spot.end - aligned, reach) - (shortcut.start - aligned);
    if (const std::uint64_t page = touch.address / smallest_page_bytes;
        known.spot.start <= page * smallest_page_bytes &&
        known.spot.end - page * smallest_page_bytes >= smallest_page_bytes) {
        ready_pages_[page % ready_pages_.size()] = page;
    }
}

void TraceWriter::mark(const ReadPiece& piece) {
    if (piece.header.kind == agent::PieceKind::entered) {
        threads_[piece.owner.tid].lapse = Lapse::untraced;
    }
}

bool TraceWriter::add(const Touches& touches) {
    constexpr std::size_t most_held = 64 * mib;
    if (!outlet_.is_open()) {
        return false;
    }
    piece_start_ = std::min(piece_start_, touches.start_time);
    TracedThread& thread = thread_of(touches);
    TraceEncoder& encoder = *thread.encoder;
    const std::size_t rows_before = encoder.rows();
    const bool has_mark = thread.is_in_piece && rows_before > 0;
    if (touches.follows_wait && !thread.is_in_piece) {
        thread.lapse = std::max(thread.lapse, Lapse::waited);
    }
    bool needs_mark = !has_mark;
    drop_stale_shortcuts(thread, touches);
    for (std::size_t next = 0; next < touches.all.size();) {
        next += needs_mark ? 0 : add_by_shortcuts(encoder, touches.all.subspan(next));
        if (next == touches.all.size()) {
            break;
        }
        const Touch& touch = touches.all[next++];
        KnownPage& known = page_of(touches, touch.address);
        if (chosen_data_ &&
            (known.chosen == nullptr || !overlaps(*known.chosen, touch.address - known.spot.base, touch.size))) {
            continue;
        }
        if (std::exchange(needs_mark, false)) {
            encoder.mark_time(touches.start_time, std::exchange(thread.lapse, Lapse::ran));
        }
        if (std::exchange(known.chunk, thread.serial) != thread.serial) {
            encoder.place(known.spot.start, known.spot.end, known.spot.region);
        }
        add_by_search(encoder, touches, touch, known);
    }
    if (encoder.rows() > rows_before) {
        has_mark ? encoder.move_mark(touches.end_time) : encoder.mark_time(touches.end_time);
        thread.is_in_piece = true;
    }
    bytes_held_ += encoder.bytes_held() - std::exchange(thread.bytes_held, encoder.bytes_held());
    if (encoder.is_full()) {
        write(thread);
    } else if (bytes_held_ > most_held) {
        write(
            std::ranges::max_element(threads_, {}, [](const auto& entry) { return entry.second.bytes_held; })->second);
    }
    return true;
}

void TraceWriter::end_piece(const agent::Owner& owner, const Expansion& /*expansion*/) {
    piece_start_ = UINT64_MAX;
    if (const auto thread = threads_.find(owner.tid); thread != threads_.end()) {
        thread->second.is_in_piece = false;
    }
}

void TraceWriter::flush() {
    for (auto& [tid, thread] : threads_) {
        write(thread);
    }
    queue_.drain();
}

void TraceWriter::end_thread(std::uint32_t tid) {
    const auto end = tid != 0 ? threads_.upper_bound(tid) : threads_.end();
    for (auto thread = threads_.lower_bound(tid); thread != end; thread = threads_.erase(thread)) {
        write(thread->second);
        queue_.drain();
        outlet_.end_thread(thread->second.id);
    }
}

} // namespace memsample
