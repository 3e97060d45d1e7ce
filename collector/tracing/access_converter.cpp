#include "tracing/access_converter.hpp"

#include "os/clock.hpp"
#include "protocol/newer_advice.hpp"
#include "tracing/burst_sampler.hpp"
#include "tracing/obstacles.hpp"
#include "tracing/trace_writer.hpp"

#include <sys/mman.h>

#include <cmath>

namespace memsample {

AccessConverter::AccessConverter(AgentLaunch& launch, SessionWriter& writer, Converter& converter, Id stream,
                                 const Topology& topology, TraceOutlet& outlet, std::stop_token hurry)
    : launch_(launch), writer_(writer), converter_(converter), hurry_(std::move(hurry)),
      reader_(*launch.channel(), launch.options().mode == agent::Mode::trace), notes_(writer, converter) {
    if (launch.options().mode == agent::Mode::bursts) {
        auto sampler = std::make_unique<BurstSampler>(writer, converter, stream, *launch.channel(), topology, hurry_);
        if (launch.options().reduction == Reduction::representative) {
            sampler->thin_out();
        }
        sampler_ = sampler.get();
        sink_ = std::move(sampler);
    } else {
        sink_ = std::make_unique<TraceWriter>(outlet, converter, stream, launch.filter().data, hurry_);
    }
    converter.set_original_place([this](std::uint32_t pid, std::uint64_t ip) { return original_place(pid, ip); });
}

std::uint64_t AccessConverter::bursts() const {
    return sampler_ != nullptr ? sampler_->bursts() : 0;
}

std::uint64_t AccessConverter::dropped_accesses() const {
    return static_cast<std::uint64_t>(std::ceil(ratio(dropped_bytes_, usual_bytes_per_access))) +
           (sampler_ != nullptr ? sampler_->dropped_samples() : 0);
}

/// Spares long bursts the cost of allocating their pages, a little ahead of their need.
void AccessConverter::back_more_segments() {
    if (backed_segments_ <
        std::min<std::uint64_t>({4 * bursts(), launch_.channel()->settings.backlog_limit, agent::segment_count})) {
        ::madvise(launch_.channel()->segment(backed_segments_), 4 * agent::segment_bytes, agent::populate_for_writing);
        backed_segments_ += 4;
    }
}

void AccessConverter::scan(std::uint64_t horizon) {
    back_more_segments();
    launch_.channel()->epoch = static_cast<std::uint32_t>(now() / (20 * millisecond));
    reader_.scan(horizon, [this](std::uint32_t cache, std::uint64_t first, ByteSpan recipes) {
        caches_[cache].book.add(first, recipes);
    });
}

void AccessConverter::advance(std::uint64_t time) {
    reader_.release(time, [this](const ReadPiece& piece) { convert(piece); });
}

void AccessConverter::drop(const ReadPiece& piece) {
    if (piece.header.kind == agent::PieceKind::note) {
        ++launch_.channel()->lost_notes;
    } else if (piece.header.kind == agent::PieceKind::records) {
        dropped_bytes_ += piece.body.size();
    }
}

void AccessConverter::read_note(const ReadPiece& piece) {
    if (piece.body.size() >= sizeof(agent::Note)) {
        // Code may be unmapped, or have something else mapped over it.
        const auto note = ByteReader(piece.body).read<agent::Note>("note");
        sink_->leave_code(piece.owner.pid, {note.address, note.address + note.size});
    }
    sink_->note_change(piece.owner.pid, notes_.addresses_changed_by(piece));
    damaged_pieces_ += notes_.read(piece) ? 0 : 1;
}

void AccessConverter::convert(const ReadPiece& piece) {
    if (hurry_.stop_requested()) {
        drop(piece);
        return;
    }
    const agent::Owner& owner = piece.owner;
    if (piece.header.kind == agent::PieceKind::note) {
        read_note(piece);
        return;
    }
    if (const auto known = cache_of_pid_.find(owner.pid);
        known == cache_of_pid_.end() || known->second != owner.cache) {
        leave_cache(owner.pid);
        cache_of_pid_[owner.pid] = owner.cache;
        caches_[owner.cache].pids.insert(owner.pid);
        caches_[owner.cache].address = owner.cache_address;
    }
    if (piece.header.kind != agent::PieceKind::records) {
        sink_->mark(piece);
        return;
    }
    converter_.note_thread_pointer(owner.pid, owner.tid, piece.header.thread_pointer, piece.header.end_time);
    LiveCache& cache = caches_[owner.cache];
    const Id last_site = converter_.catalogue().last_site();
    const Expansion expansion = sink_->add(piece, cache.book);
    cache.patterns.add(piece, cache.book, converter_.catalogue().last_site() - last_site,
                       sink_->pieces_a_pattern_look(), hurry_);
    dropped_bytes_ += expansion.dropped_bytes;
    unknown_accesses_ += expansion.unknown;
    damaged_pieces_ += expansion.is_whole || piece.is_unfinished ? 0 : 1;
}

void AccessConverter::end_thread(std::uint32_t tid, std::uint64_t time) {
    reader_.end_thread(tid, time, [this](const ReadPiece& piece) { convert(piece); });
    sink_->end_thread(tid);
}

void AccessConverter::leave_cache(std::uint32_t pid) {
    const auto known = cache_of_pid_.extract(pid);
    if (!known) {
        return;
    }
    sink_->leave_code(pid, {0, UINT64_MAX});
    LiveCache& cache = caches_[known.mapped()];
    cache.pids.erase(pid);
    if (cache.pids.empty()) {
        cache.patterns.write(cache.book.operands(), writer_, pattern_steps_);
        reader_.end_cache(known.mapped());
        caches_.erase(known.mapped());
    }
}

void AccessConverter::before(const PerfRecord& record) {
    if (const auto* const mapping = std::get_if<MmapRecord>(&record.body); mapping != nullptr) {
        sink_->leave_code(mapping->pid, {mapping->start, mapping->start + mapping->size});
    }
    if (const auto* const task = std::get_if<TaskRecord>(&record.body); task != nullptr && task->is_exit) {
        end_thread(task->tid, record.time);
    } else if (const auto* const name = std::get_if<CommRecord>(&record.body); name != nullptr && name->is_exec) {
        end_thread(name->tid, record.time);
        leave_cache(name->pid);
    } else if (const auto* const mapping = std::get_if<MmapRecord>(&record.body);
               mapping != nullptr && (mapping->protection & PROT_EXEC) != 0 && !is_anonymous(mapping->path)) {
        notes_.forget_chains();
    }
    if (!std::holds_alternative<SampleRecord>(record.body)) {
        const auto* const mapping = std::get_if<MmapRecord>(&record.body);
        sink_->note_change(mapping != nullptr ? mapping->pid : 0, {0, UINT64_MAX});
    }
}

void AccessConverter::after(const PerfRecord& record) {
    if (const auto* const task = std::get_if<TaskRecord>(&record.body);
        task != nullptr && task->is_exit && !converter_.is_running(task->pid)) {
        leave_cache(task->pid);
    }
}

std::optional<OriginalPlace> AccessConverter::original_place(std::uint32_t pid, std::uint64_t ip) const {
    const auto known = cache_of_pid_.find(pid);
    const LiveCache* const cache = known != cache_of_pid_.end() ? &caches_.at(known->second) : nullptr;
    if (cache == nullptr || ip - cache->address >= agent::cache_code_bytes) {
        return std::nullopt;
    }
    const OriginalPlace place = cache->book.original_place(ip - cache->address);
    return place.access_pc != 0 ? place : OriginalPlace{ip};
}

void AccessConverter::flush() {
    sink_->flush();
    for (auto& [id, cache] : caches_) {
        cache.patterns.write(cache.book.operands(), writer_, pattern_steps_);
    }
    if (writer_.totals().cut != CutReason::none) {
        // Nothing more can be stored, so the program need not be slowed.
        launch_.channel()->paused |= agent::paused_for_good;
    }
}

void AccessConverter::finish(Ending& ending) {
    scan(UINT64_MAX);
    advance(UINT64_MAX);
    end_thread(0, ending.time);
    flush();
    ending.was_traced = agent::is_trace(launch_.options().mode);
    HeapSetup heap = launch_.heap_setup();
    // A lost note looks like an unseen free, and has a warning of its own.
    const std::uint64_t unseen_frees = heap.lost_events == 0 ? converter_.heaps().unseen_frees() : 0;
    heap.has_unseen_calls = heap.has_unseen_calls || unseen_frees > 0;
    writer_.add(std::move(heap));
    ending.burst_time = sampler_ != nullptr ? sampler_->cost() : 0;
    untraced_ = launch_.channel().untraced();
    const bool never_started = launch_.channel()->agents_started == 0 && converter_.threads_started() > 0;
    untraced_.push_back({std::string(obstacle_text(agent::Obstacle::never_started)), never_started ? 1U : 0U});
    untraced_.push_back(
        {"an access was by xlat, enter or a tile instruction, whose address is not worked out", unknown_accesses_});
    untraced_.push_back({"the agent's records were damaged, perhaps by a stray write of the program",
                         damaged_pieces_ + reader_.damaged()});
    untraced_.push_back(
        {"a block went back to its allocator where no hook saw it, for another came to lie in its place",
         unseen_frees});
    std::erase_if(untraced_, [](const Untraced& row) { return row.count == 0; });
}

} // namespace memsample
