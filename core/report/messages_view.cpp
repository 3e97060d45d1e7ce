#include "report/messages_view.hpp"

#include "analysis/messages.hpp"
#include "profile/code_map.hpp"
#include "report/object_columns.hpp"
#include "report/views.hpp"

namespace memsample {

Report messages_view(const Profile& profile, const Query& query, const Job& job) {
    const Tables& tables = profile.tables();
    const auto rank = [](std::uint32_t plus_one) { return known_if(plus_one != 0, std::uint64_t{plus_one - 1}); };
    Report report{.title = "MPI calls"};
    report.table =
        Table::of(group_messages(profile, query.selection, job), [&](Table& table, const MessageGroup& group) {
            const Message& message = group.example;
            const CodePlace place = place_of(tables, message.site);
            table.put("time_s", "time", Style::seconds, to_seconds(group.time));
            table.put("rank", "rank", Style::number,
                      rank(tables.processes[tables.threads[message.thread].process].rank_plus_one));
            table.put("call", "call", Style::text, message.function);
            table.put("kind", "kind", Style::text, name_of(message.kind));
            table.put("peer", "peer", Style::number, rank(message.peer_plus_one));
            table.put("calls", "calls", Style::count, group.calls);
            table.put("bytes", "bytes", Style::bytes, group.bytes);
            put_object_name(table, "buffer", "buffer", profile.objects()[group.object]);
            table.put("buffer_id", "", Style::number, known(group.object));
            table.subject().set_code(place);
            table.put("function", "from", Style::symbol, known(place.function));
            table.put("file", "source", Style::place, known(place.file));
            table.put("line", "", Style::number, known(place.line));
        });
    report.notes.emplace_back(
        profile.session().message_chunks().empty()
            ? "There are no MPI calls here; `record --mpi` records them."
            : "Every call is counted, with the wall time that it took. A nonblocking receive has the size of its "
              "buffer, and a collective that of this rank's own part.");
    if (!tables.agreed_windows.empty() && (query.selection.time || query.selection.phase)) {
        report.notes.emplace_back("Outside the agreed windows, calls are stored as sums over a second or more. A sum "
                                  "counts in full if it reaches into the selected time.");
    }
    if (tables.heap.lost_events > 0 && !profile.session().message_chunks().empty()) {
        report.notes.push_back(fmt::format("Up to {} calls were lost, because the recorder fell behind.",
                                           format_count(tables.heap.lost_events)));
    }
    return report;
}

void dump_messages(std::ostream& out, const Profile& profile, const Selection& selection, const Job& job) {
    const Tables& tables = profile.tables();
    const auto rank = [](std::uint32_t plus_one) { return plus_one != 0 ? std::to_string(plus_one - 1) : ""; };
    out << "time_ns,duration_ns,pid,tid,rank,call,kind,peer,bytes,address,object,calls\n";
    for_each_message(profile, selection, job, [&](const Message& message, Id object) {
        const Thread& thread = tables.threads[message.thread];
        const Process& process = tables.processes[thread.process];
        out << fmt::format("{},{},{},{},{},{},{},{},{},{},{},{}\n", message.start, message.duration, process.pid,
                           thread.tid, rank(process.rank_plus_one), csv_text(message.function), name_of(message.kind),
                           rank(message.peer_plus_one), message.bytes,
                           message.buffer != 0 ? fmt::format("{:#x}", message.buffer) : "",
                           csv_text(profile.objects()[object].name), message.calls());
    });
}

} // namespace memsample
