#include "analysis/messages.hpp"

#include "analysis/phases/phases.hpp"
#include "profile/code_map.hpp"

#include <algorithm>

namespace memsample {

void for_each_message(const Profile& profile, const Selection& selection, const Job& job,
                      const std::function<void(const Message&, Id object)>& take) {
    const Tables& tables = profile.tables();
    const std::vector<char> threads = selected_threads(tables, selection);
    const std::vector<char> objects = objects_named(profile, selection.object);
    const Range time = selection.time.value_or(Range{});
    const Phases* const phases = selection.phase ? &phases_of(profile, job.quiet()) : nullptr;
    const auto is_in_function = [&](const Message& message) {
        return selection.function.empty() || name_matches(selection.function, message.function) ||
               name_matches(selection.function, place_of(tables, message.site).label());
    };
    const std::vector<StoredChunk>& chunks = profile.session().message_chunks();
    for (std::size_t done = 0; const StoredChunk& chunk : chunks) {
        job.step(done++, chunks.size());
        for (const Message& message : profile.session().read_messages(chunk)) {
            const std::uint64_t start = profile.elapsed(message.start);
            const Id object = profile.objects().find(message.region, message.buffer, message.site);
            if (threads[message.thread] != 0 && start < time.end && profile.elapsed(message.end()) >= time.begin &&
                (selection.object.empty() || objects[object] != 0) && is_in_function(message) &&
                (phases == nullptr || phases->stretches.empty() ||
                 phases->stretches[phases->stretch_at(start)].phase == selection.phase)) {
                take(message, object);
            }
        }
    }
}

std::vector<MessageGroup> group_messages(const Profile& profile, const Selection& selection, const Job& job) {
    std::map<std::tuple<Id, Id, MessageKind, std::uint32_t, Id, std::string>, MessageGroup> by_key;
    for_each_message(profile, selection, job, [&](const Message& message, Id object) {
        MessageGroup& group = by_key[{profile.tables().threads[message.thread].process, message.site, message.kind,
                                      message.peer_plus_one, object, message.function}];
        if (group.calls == 0) {
            group.example = message;
            group.object = object;
        }
        group.calls += message.calls();
        group.bytes += message.bytes;
        group.time += message.duration;
    });
    std::vector<MessageGroup> groups;
    groups.reserve(by_key.size());
    for (auto& [key, group] : by_key) {
        groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(groups, std::greater(), &MessageGroup::time);
    return groups;
}

MessageLanes message_lanes(const Profile& profile, const Selection& selection, std::size_t columns, const Job& job) {
    const Tables& tables = profile.tables();
    MessageLanes lanes{selected_time(profile, selection), columns};
    const auto place_in_columns = [&](std::uint64_t time) {
        const std::uint64_t within = std::clamp(profile.elapsed(time), lanes.time.begin, lanes.time.end);
        return static_cast<double>(within - lanes.time.begin) / lanes.column_time();
    };
    for_each_message(profile, selection, job, [&](const Message& message, Id /*object*/) {
        std::vector<MessageLanes::Slot>& lane =
            lanes.ranks.try_emplace(tables.processes[tables.threads[message.thread].process].rank_plus_one, columns)
                .first->second;
        const double from = place_in_columns(message.start);
        const double to = place_in_columns(message.end());
        std::size_t column = std::min(static_cast<std::size_t>(from), columns - 1);
        // Folded calls are spread evenly over their span.
        const double density = message.is_folded() ? ratio(message.duration, message.folded_span) : 1;
        lane[column].calls += message.calls();
        lane[column].bytes += message.bytes;
        for (; column < columns && static_cast<double>(column) < to; ++column) {
            auto& times = lane[column].time;
            times.at(std::min(static_cast<std::size_t>(message.kind), times.size() - 1)) +=
                (std::min(to, static_cast<double>(column + 1)) - std::max(from, static_cast<double>(column))) *
                lanes.column_time() * density;
        }
    });
    return lanes;
}

} // namespace memsample
