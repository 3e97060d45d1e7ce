#include "tracing/trace_writer.hpp"

namespace memsample {

TraceWriter::TraceWriter(TraceOutlet& outlet, Converter& converter, Id stream,
                         const std::optional<RangesByFile>& chosen_data, std::stop_token hurry)
    : outlet_(outlet), converter_(converter), stream_(stream), hurry_(std::move(hurry)) {
    if (chosen_data) {
        chosen_data_.emplace(converter, *chosen_data);
    }
}

void TraceWriter::write(TracedThread& thread) {
    if (const auto chunk = std::move(thread.chunk); chunk && chunk->encoder().rows() > 0) {
        thread.last_bytes = chunk->encoder().bytes_held();
        queue_.add(chunk->take_encoder(), thread.id, thread.tid);
    }
    bytes_held_ -= std::exchange(thread.bytes_held, 0);
}

std::uint32_t TraceWriter::number_of(const Progress& progress, std::uint32_t operand, std::uint32_t size) {
    const std::uint64_t time = progress.piece.header.end_time;
    std::vector<Operand>& operands = progress.book.operands();
    const Converter::CodeSpot code =
        site_of(converter_, {progress.piece.owner, {}, operands, time, time}, {0, operand, size});
    sites_.resize(std::max<std::size_t>(sites_.size(), code.site + 1));
    sites_[code.site] = {static_cast<std::uint16_t>(size), operands[operand].role};
    return progress.thread.chunk->encoder().number_of(code.site, code.base);
}

void TraceWriter::start_batch(Progress& progress) {
    const agent::Owner& owner = progress.piece.owner;
    const agent::Piece& header = progress.piece.header;
    TracedThread& thread = progress.thread;
    if (!thread.chunk) {
        thread.tid = owner.tid;
        thread.id = converter_.thread_at(owner.pid, owner.tid, header.end_time);
        thread.cache = owner.cache;
        thread.chunk = std::make_unique<OpenChunk>(stream_, thread.id, header.thread_pointer);
        thread.chunk->encoder().reserve(thread.last_bytes);
        thread.view = placer_.new_view();
    }
    placer_.turn_to(thread.view, {owner.pid, header.start_time, header.end_time, &thread.chunk->encoder()});
    copier_.start_batch(*thread.chunk, thread.view.number);
    progress.batch_start = progress.bytes_done;
}

void TraceWriter::end_batch(Progress& progress) {
    TracedThread& thread = progress.thread;
    if (copier_.rows() > 0) {
        if (!progress.rows_end) {
            thread.chunk->encoder().mark_time(progress.piece.time_at(progress.batch_start),
                                              std::exchange(thread.lapse, Lapse::ran));
        }
        progress.rows_end = progress.bytes_done;
        copier_.end_batch();
    }
    if (thread.chunk->is_full()) {
        mark_end(progress);
        write(thread);
    }
}

void TraceWriter::mark_end(Progress& progress) {
    if (const std::optional<std::size_t> end = std::exchange(progress.rows_end, std::nullopt)) {
        progress.thread.chunk->encoder().mark_time(progress.piece.time_at(*end));
    }
}

bool TraceWriter::make_room(Progress& progress) {
    if (!copier_.is_full()) {
        return true;
    }
    end_batch(progress);
    start_batch(progress);
    // A single string instruction can stand for billions of accesses.
    return !hurry_.stop_requested() && outlet_.is_open();
}

bool TraceWriter::add_run(Progress& progress, TouchRun& run) {
    while (run.count > 0) {
        if (!make_room(progress)) {
            return false;
        }
        copier_.copy_from_run(run, progress.number_of);
    }
    return true;
}

void TraceWriter::add_all(Progress& progress) {
    const ByteSpan records = progress.piece.body;
    while (progress.bytes_done < records.size() && make_room(progress)) {
        progress.bytes_done += copier_.copy_known(records.subspan(progress.bytes_done));
        const ByteSpan rest = records.subspan(progress.bytes_done);
        if (rest.empty() || copier_.is_full()) {
            continue;
        }
        const Entry* const last = last_entry(progress.book.entries(), rest.data(), rest.size());
        if (last == nullptr) {
            progress.result.is_whole = false;
            return;
        }
        runs_.clear();
        if (last->is_simple) {
            copier_.copy_simple(progress.book, *last, rest.data(), progress.number_of);
        } else {
            progress.result.unknown +=
                read_runs(progress.book, *last, rest.data(), progress.piece.header.thread_pointer, runs_);
        }
        if (!std::ranges::all_of(runs_, [&](TouchRun& run) { return add_run(progress, run); })) {
            break;
        }
        progress.bytes_done += last->record_bytes;
    }
    progress.result.dropped_bytes = hurry_.stop_requested() ? records.size() - progress.bytes_done : 0;
}

void TraceWriter::add_chosen(Progress& progress) {
    chosen_data_->turn_to(progress.piece.owner.pid, progress.piece.header.end_time);
    progress.result =
        expand_piece(progress.piece, progress.book, hurry_, [&](const Touches& touches, std::size_t bytes_done) {
            const bool is_wanted = std::ranges::all_of(touches.all, [&](const Touch& touch) {
                TouchRun run{touch};
                return !chosen_data_->holds(touch) || add_run(progress, run);
            });
            // Short batches keep the times close to those of the chosen accesses.
            progress.bytes_done = bytes_done;
            end_batch(progress);
            start_batch(progress);
            return is_wanted;
        });
}

void TraceWriter::mark(const ReadPiece& piece) {
    if (piece.header.kind == agent::PieceKind::entered) {
        threads_[piece.owner.tid].lapse = Lapse::untraced;
    }
}

Expansion TraceWriter::add(const ReadPiece& piece, RecipeBook& book) {
    constexpr std::size_t most_held = 64 * mib;
    if (!outlet_.is_open()) {
        return {};
    }
    TracedThread& thread = threads_[piece.owner.tid];
    if (thread.chunk &&
        (thread.cache != piece.owner.cache || thread.chunk->thread_pointer() != piece.header.thread_pointer)) {
        write(thread);
    }
    if (piece.header.follows_wait != 0) {
        thread.lapse = std::max(thread.lapse, Lapse::waited);
    }
    Progress progress{piece, book, thread};
    progress.number_of = [&](std::uint32_t operand, std::uint32_t size) { return number_of(progress, operand, size); };
    start_batch(progress);
    chosen_data_ ? add_chosen(progress) : add_all(progress);
    // A killed thread's records end long before its piece's room does.
    progress.bytes_done = piece.body.size();
    end_batch(progress);
    mark_end(progress);

    const std::size_t held = thread.chunk ? thread.chunk->encoder().bytes_held() : 0;
    bytes_held_ += held - std::exchange(thread.bytes_held, held);
    if (bytes_held_ > most_held) {
        write(
            std::ranges::max_element(threads_, {}, [](const auto& entry) { return entry.second.bytes_held; })->second);
    }
    return progress.result;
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
