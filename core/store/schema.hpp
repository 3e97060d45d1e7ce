#pragma once

// Which chunk kind and columns store each record. A column's number is its place in the list,
// from 1: add new ones at the end, and never remove one.

#include "model/excerpt.hpp"
#include "model/experiment_records.hpp"
#include "model/heap_records.hpp"
#include "model/message.hpp"
#include "model/type_records.hpp"
#include "store/columns.hpp"
#include "store/format.hpp"

#include <tuple>

namespace memsample {

template <ChunkKind Kind, auto... Members> struct Layout {
    static constexpr ChunkKind kind = Kind;
    static constexpr std::size_t column_count = sizeof...(Members);

    template <class Visit> static void for_each_column(Visit visit) {
        std::uint32_t number = 0;
        (visit(++number, Members), ...);
    }
};

template <class Record> struct Schema;

// clang-format off
template <> struct Schema<ChunkEntry> : Layout<ChunkKind::index,
    &ChunkEntry::offset, &ChunkEntry::kind, &ChunkEntry::rows, &ChunkEntry::payload_size, &ChunkEntry::streams,
    &ChunkEntry::first_time, &ChunkEntry::last_time> {};
template <> struct Schema<Run> : Layout<ChunkKind::run,
    &Run::run_id, &Run::command, &Run::directory, &Run::host, &Run::kernel, &Run::cpu_model, &Run::writer,
    &Run::start_time, &Run::wall_time, &Run::cpus, &Run::imported, &Run::target, &Run::rank_plus_one, &Run::ranks,
    &Run::job, &Run::sequence> {};
template <> struct Schema<Ending> : Layout<ChunkKind::ending,
    &Ending::time, &Ending::has_usage, &Ending::user_time, &Ending::system_time, &Ending::watched_time,
    &Ending::recorder_time, &Ending::has_status, &Ending::status, &Ending::threads, &Ending::sampling_time,
    &Ending::burst_time, &Ending::was_traced, &Ending::peak_bytes> {};
template <> struct Schema<Cache> : Layout<ChunkKind::caches, &Cache::level, &Cache::size, &Cache::line_size, &Cache::ways, &Cache::cpus> {};
template <> struct Schema<Note> : Layout<ChunkKind::notes, &Note::text> {};
template <> struct Schema<Stream> : Layout<ChunkKind::streams,
    &Stream::id, &Stream::source, &Stream::unit, &Stream::event, &Stream::period, &Stream::frequency,
    &Stream::sample_cost, &Stream::min_latency, &Stream::filter, &Stream::reduction, &Stream::has_kernel,
    &Stream::counts_cycles, &Stream::page_bytes> {};
template <> struct Schema<Gap> : Layout<ChunkKind::gaps,
    &Gap::stream, &Gap::kind, &Gap::start, &Gap::end, &Gap::records> {};
template <> struct Schema<Process> : Layout<ChunkKind::processes,
    &Process::id, &Process::pid, &Process::parent, &Process::start_time, &Process::command, &Process::user,
    &Process::cgroup, &Process::rank_plus_one, &Process::host> {};
template <> struct Schema<Thread> : Layout<ChunkKind::threads,
    &Thread::id, &Thread::process, &Thread::tid, &Thread::name> {};
template <> struct Schema<Module> : Layout<ChunkKind::modules,
    &Module::id, &Module::path, &Module::build_id, &Module::file_size, &Module::file_time, &Module::was_read,
    &Module::code_shift, &Module::runtime, &Module::is_python> {};
template <> struct Schema<Region> : Layout<ChunkKind::regions,
    &Region::id, &Region::process, &Region::kind, &Region::start, &Region::end, &Region::name, &Region::tid,
    &Region::module, &Region::base, &Region::call, &Region::birth, &Region::death, &Region::offset> {};
template <> struct Schema<Site> : Layout<ChunkKind::sites,
    &Site::id, &Site::module, &Site::offset, &Site::into_function, &Site::kind, &Site::size, &Site::inferred,
    &Site::in_tracer, &Site::role, &Site::called_from> {};
template <> struct Schema<Call> : Layout<ChunkKind::calls, &Call::id, &Call::caller, &Call::site> {};
template <> struct Schema<Text> : Layout<ChunkKind::texts, &Text::id, &Text::text> {};
template <> struct Schema<Frame> : Layout<ChunkKind::frames,
    &Frame::site, &Frame::depth, &Frame::function, &Frame::file, &Frame::line> {};
template <> struct Schema<Variable> : Layout<ChunkKind::variables,
    &Variable::module, &Variable::offset, &Variable::size, &Variable::name, &Variable::file, &Variable::line,
    &Variable::type, &Variable::type_name, &Variable::element_bytes> {};
template <> struct Schema<Counters> : Layout<ChunkKind::counters,
    &Counters::time, &Counters::faults, &Counters::cycles, &Counters::instructions> {};
template <> struct Schema<Trial> : Layout<ChunkKind::trials,
    &Trial::mode, &Trial::round, &Trial::time, &Trial::status, &Trial::peak_rss, &Trial::file_size, &Trial::source,
    &Trial::rate> {};
template <> struct Schema<Burst> : Layout<ChunkKind::bursts,
    &Burst::id, &Burst::thread, &Burst::start, &Burst::end, &Burst::accesses, &Burst::lines, &Burst::pace,
    &Burst::resident_bytes, &Burst::samples, &Burst::company,
    &Burst::counted_pace> {};
template <> struct Schema<Pattern> : Layout<ChunkKind::patterns,
    &Pattern::id, &Pattern::steps, &Pattern::matches, &Pattern::stride> {};
template <> struct Schema<Untraced> : Layout<ChunkKind::untraced,
    &Untraced::reason, &Untraced::count, &Untraced::first_time, &Untraced::first_name> {};
template <> struct Schema<HeapSetup> : Layout<ChunkKind::heap_setup,
    &HeapSetup::mode, &HeapSetup::lost_events, &HeapSetup::wrappers, &HeapSetup::has_unseen_calls> {};
template <> struct Schema<HeapEvent> : Layout<ChunkKind::heap_events,
    &HeapEvent::change, &HeapEvent::call, &HeapEvent::thread, &HeapEvent::size, &HeapEvent::interval,
    &HeapEvent::is_certain, &HeapEvent::is_mapping, &HeapEvent::is_odd, &HeapEvent::address, &HeapEvent::microseconds>
    {};
template <> struct Schema<Neighbour> : Layout<ChunkKind::neighbours,
    &Neighbour::region, &Neighbour::call, &Neighbour::blocks, &Neighbour::seen_bytes, &Neighbour::bytes> {};
template <> struct Schema<BlockOwner> : Layout<ChunkKind::block_owners,
    &BlockOwner::address, &BlockOwner::birth, &BlockOwner::module, &BlockOwner::offset> {};
template <> struct Schema<Residency> : Layout<ChunkKind::residencies,
    &Residency::id, &Residency::resident_bytes, &Residency::huge_bytes, &Residency::time> {};
template <> struct Schema<Type> : Layout<ChunkKind::types,
    &Type::id, &Type::name, &Type::size> {};
template <> struct Schema<Member> : Layout<ChunkKind::members,
    &Member::owner, &Member::offset, &Member::size, &Member::name, &Member::type, &Member::is_array> {};
template <> struct Schema<SiteType> : Layout<ChunkKind::site_types,
    &SiteType::id, &SiteType::type, &SiteType::offset> {};
template <> struct Schema<Usage> : Layout<ChunkKind::usages,
    &Usage::id, &Usage::stride, &Usage::used_bytes, &Usage::is_updated, &Usage::follows_links, &Usage::crosses_rows> {};
template <> struct Schema<PhaseMark> : Layout<ChunkKind::phase_marks,
    &PhaseMark::time, &PhaseMark::name> {};
template <> struct Schema<DetailWindow> : Layout<ChunkKind::detail_windows,
    &DetailWindow::id, &DetailWindow::stream, &DetailWindow::thread, &DetailWindow::behaviour, &DetailWindow::start,
    &DetailWindow::end, &DetailWindow::rows, &DetailWindow::iterations, &DetailWindow::period,
    &DetailWindow::stands_for, &DetailWindow::fewest, &DetailWindow::most, &DetailWindow::unlike,
    &DetailWindow::unseen, &DetailWindow::seen_lines, &DetailWindow::probe, &DetailWindow::rank_plus_one,
    &DetailWindow::first_iteration> {};
template <> struct Schema<SessionPart> : Layout<ChunkKind::parts,
    &SessionPart::name, &SessionPart::host, &SessionPart::rank_plus_one, &SessionPart::sequence, &SessionPart::start_time, &SessionPart::end_time,
    &SessionPart::warning> {};
template <> struct Schema<Message> : Layout<ChunkKind::messages,
    &Message::thread, &Message::kind, &Message::function, &Message::peer_plus_one, &Message::bytes, &Message::region,
    &Message::buffer, &Message::site, &Message::start, &Message::duration, &Message::folded_calls, &Message::folded_span> {};
template <> struct Schema<BlockDescription> : Layout<ChunkKind::block_descriptions,
    &BlockDescription::call, &BlockDescription::variable, &BlockDescription::type_name, &BlockDescription::type,
    &BlockDescription::element_bytes, &BlockDescription::header_bytes, &BlockDescription::module,
    &BlockDescription::file, &BlockDescription::line> {};
template <> struct Schema<Tlb> : Layout<ChunkKind::tlbs,
    &Tlb::level, &Tlb::page_bytes, &Tlb::entries, &Tlb::ways> {};
template <> struct Schema<Calibration> : Layout<ChunkKind::calibration,
    &Calibration::cycle, &Calibration::l2_latency, &Calibration::l3_latency, &Calibration::ram_latency,
    &Calibration::page_walk, &Calibration::split_access, &Calibration::page_fault, &Calibration::l2_bandwidth,
    &Calibration::l3_bandwidth, &Calibration::ram_bandwidth, &Calibration::usable_l3_bytes> {};
template <> struct Schema<LoopShape> : Layout<ChunkKind::loop_shapes,
    &LoopShape::id, &LoopShape::first, &LoopShape::last, &LoopShape::instructions, &LoopShape::accesses,
    &LoopShape::branches, &LoopShape::chained_cycles, &LoopShape::issue_cycles, &LoopShape::streamed_bytes,
    &LoopShape::written_bytes, &LoopShape::advance, &LoopShape::rounds, &LoopShape::lines_at_one_place,
    &LoopShape::calls, &LoopShape::prefetches, &LoopShape::spins, &LoopShape::stays> {};
template <> struct Schema<Experiment> : Layout<ChunkKind::experiments,
    &Experiment::id, &Experiment::change, &Experiment::end, &Experiment::most_pairs, &Experiment::sameness,
    &Experiment::remark, &Experiment::recipe> {};
template <> struct Schema<TimedPair> : Layout<ChunkKind::timed_pairs,
    &TimedPair::experiment, &TimedPair::control_time, &TimedPair::changed_time, &TimedPair::control_peak_bytes,
    &TimedPair::changed_peak_bytes> {};
template <> struct Schema<TouchedPages> : Layout<ChunkKind::touched_pages,
    &TouchedPages::region, &TouchedPages::start, &TouchedPages::end, &TouchedPages::since, &TouchedPages::time,
    &TouchedPages::processes, &TouchedPages::resident_bytes, &TouchedPages::touched_bytes,
    &TouchedPages::most_touched_bytes, &TouchedPages::ever_touched_bytes, &TouchedPages::most_ever_touched_bytes> {};
template <> struct Schema<ExcerptRow> : Layout<ChunkKind::excerpts,
    &ExcerptRow::burst, &ExcerptRow::site, &ExcerptRow::region, &ExcerptRow::address> {};
template <> struct Schema<AgreedWindow> : Layout<ChunkKind::agreed_windows,
    &AgreedWindow::choice, &AgreedWindow::rank, &AgreedWindow::leader, &AgreedWindow::cluster_size, &AgreedWindow::is_outlier,
    &AgreedWindow::counts_repeats, &AgreedWindow::first_iteration, &AgreedWindow::iterations, &AgreedWindow::start,
    &AgreedWindow::end> {};
// clang-format on

/// Every record type, in the order of writing: a row comes after the rows that it refers to.
template <template <class> class Holder>
using ForAllRecords =
    std::tuple<Holder<Run>, Holder<Cache>, Holder<Note>, Holder<Stream>, Holder<Gap>, Holder<Process>, Holder<Thread>,
               Holder<Module>, Holder<Region>, Holder<Site>, Holder<Call>, Holder<Text>, Holder<Frame>,
               Holder<Variable>, Holder<Counters>, Holder<Trial>, Holder<Burst>, Holder<Pattern>, Holder<Untraced>,
               Holder<HeapSetup>, Holder<HeapEvent>, Holder<Neighbour>, Holder<BlockOwner>, Holder<Residency>,
               Holder<Type>, Holder<Member>, Holder<SiteType>, Holder<Usage>, Holder<PhaseMark>, Holder<DetailWindow>,
               Holder<SessionPart>, Holder<Message>, Holder<BlockDescription>, Holder<Tlb>, Holder<Calibration>,
               Holder<LoopShape>, Holder<Experiment>, Holder<TimedPair>, Holder<TouchedPages>, Holder<ExcerptRow>,
               Holder<AgreedWindow>, Holder<Ending>>;

/// The bytes of text in a record.
template <class Record> std::size_t text_bytes(const Record& record) {
    std::size_t bytes = 0;
    Schema<Record>::for_each_column([&]<class T>(std::uint32_t, [[maybe_unused]] T Record::*member) {
        if constexpr (std::is_same_v<T, std::string>) {
            bytes += (record.*member).size();
        }
    });
    return bytes;
}

template <class Record> Bytes encode_records(std::span<const Record> records) {
    Bytes payload;
    std::array<Column, Schema<Record>::column_count> columns;
    std::vector<KeyColumn> keys;
    Schema<Record>::for_each_column([&]<class T>(std::uint32_t number, T Record::*member) {
        if constexpr (std::is_same_v<T, std::string>) {
            std::vector<std::string> texts;
            for (const Record& record : records) {
                texts.push_back(record.*member);
            }
            encode_column(number, texts, payload);
        } else {
            Column& column = columns.at(number - 1);
            for (const Record& record : records) {
                column.push_back(static_cast<std::uint64_t>(record.*member));
            }
            encode_column(number, column, keys, payload);
            keys.push_back({number, &column});
        }
    });
    return payload;
}

template <class Record> std::vector<Record> decode_records(ByteSpan payload, std::size_t rows) {
    std::array<Column, Schema<Record>::column_count> storage;
    ColumnReader columns(payload, rows, storage);
    std::vector<Record> records(rows);
    Schema<Record>::for_each_column([&]<class T>(std::uint32_t number, T Record::*member) {
        if constexpr (std::is_same_v<T, std::string>) {
            std::vector<std::string> texts = columns.texts(number);
            for (std::size_t row = 0; row < rows; ++row) {
                records[row].*member = std::move(texts[row]);
            }
        } else {
            const Column& values = columns.integers(number);
            for (std::size_t row = 0; row < rows; ++row) {
                records[row].*member = static_cast<T>(values[row]);
            }
        }
    });
    return records;
}

} // namespace memsample
