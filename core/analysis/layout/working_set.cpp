#include "analysis/layout/working_set.hpp"

#include "support/page_size.hpp"

namespace memsample {
namespace {

/// A damaged file may claim any size, and sums of these must not overflow.
std::uint64_t believable(std::uint64_t bytes) {
    return std::min(bytes, std::uint64_t{1} << 47);
}

bool is_nearly_all(std::uint64_t part, std::uint64_t whole) {
    return part >= whole - whole / 50;
}

/// A variable that fills the mapping, or else what the region as a whole belongs to.
Id object_of(const Profile& profile, const TouchedPages& row) {
    const Id region = profile.tables().regions.checked(row.region);
    const std::uint64_t size = row.end - row.start;
    const Id found = profile.objects().find(region, row.start + size / 2, 0);
    return is_nearly_all(profile.objects()[found].size, size) ? found : profile.objects().of_region(region);
}

/// One object's rows of one interval.
struct IntervalSums {
    std::uint64_t since = 0;
    std::uint64_t bytes = 0;
    std::uint32_t processes = 0;
    TouchedSize in_interval;
    TouchedSize so_far;

    /// Within one process, mappings lie apart.
    void add_mapping(const TouchedPages& row) {
        const auto add = [&row](TouchedSize& sum, std::uint64_t least, std::uint64_t most) {
            sum.resident_bytes += believable(row.resident_bytes);
            sum.bytes += believable(least);
            sum.most_bytes += believable(std::max(least, most));
        };
        since = row.since;
        bytes += believable(row.end - row.start);
        processes = std::max(processes, row.processes);
        add(in_interval, row.touched_bytes, row.most_touched_bytes);
        add(so_far, row.ever_touched_bytes, row.most_ever_touched_bytes);
    }

    /// Each process may have touched the same part of its copy, or another.
    void add_process(const IntervalSums& other) {
        const auto add = [](TouchedSize& sum, const TouchedSize& more) {
            sum = {std::max(sum.resident_bytes, more.resident_bytes), std::max(sum.bytes, more.bytes),
                   sum.most_bytes + more.most_bytes};
        };
        since = other.since;
        bytes = std::max(bytes, other.bytes);
        processes += other.processes;
        add(in_interval, other.in_interval);
        add(so_far, other.so_far);
    }
};

/// Successive blocks of one site add up to more than was ever there at once.
TouchedSize within(TouchedSize size, std::uint64_t most) {
    size.bytes = std::min(size.bytes, most);
    size.resident_bytes = std::clamp(size.resident_bytes, size.bytes, most);
    size.most_bytes = std::clamp(size.most_bytes, size.bytes, size.resident_bytes);
    return size;
}

/// For a part of a run, or several files, the recorder's own account of the whole is of no use.
TouchedSize bound_by_intervals(const std::vector<TouchedInterval>& intervals, Range time) {
    TouchedSize whole;
    std::map<std::uint64_t, std::uint64_t> most_by_start;
    for (const TouchedInterval& interval : intervals) {
        whole.resident_bytes = std::max(whole.resident_bytes, interval.touched.resident_bytes);
        // One that began earlier may have had its touches then.
        whole.bytes = std::max(whole.bytes, interval.time.begin >= time.begin ? interval.touched.bytes : 0);
        most_by_start[interval.time.begin] = std::max(most_by_start[interval.time.begin], interval.touched.most_bytes);
    }
    std::ranges::for_each(most_by_start, [&whole](const auto& entry) { whole.most_bytes += entry.second; });
    return whole;
}

/// By the time at which the interval ended, and by process.
using ObjectSums = std::map<std::uint64_t, std::map<Id, IntervalSums>>;

WatchedObject watched_object(const Profile& profile, const Selection& selection, Id id, const ObjectSums& sums) {
    const DataObject& object = profile.objects()[id];
    const Range time = selection.time.value_or(Range{});
    WatchedObject watched{id};
    for (const auto& [end, by_process] : sums) {
        IntervalSums all;
        std::ranges::for_each(by_process, [&all](const auto& entry) { all.add_process(entry.second); });
        if (profile.elapsed(end) <= time.begin || profile.elapsed(end) > time.end) {
            continue;
        }
        const std::uint64_t size =
            object.chain != 0 && object.size != 0 ? std::min(all.bytes, page_ceiling(object.size)) : all.bytes;
        watched.bytes = std::max(watched.bytes, size);
        watched.processes = std::max(watched.processes, all.processes);
        watched.intervals.push_back(
            {{profile.elapsed(all.since), profile.elapsed(end)}, within(all.in_interval, size)});
        watched.whole = {std::max(watched.whole.resident_bytes, all.so_far.resident_bytes),
                         std::max(watched.whole.bytes, all.so_far.bytes),
                         std::max(watched.whole.most_bytes, all.so_far.most_bytes)};
    }
    if (time.begin != 0 || profile.tables().parts.size() > 1) {
        watched.whole = bound_by_intervals(watched.intervals, time);
    }
    watched.whole = within(watched.whole, watched.bytes);
    return watched;
}

} // namespace

std::vector<WatchedObject> working_set_of(const Profile& profile, const Selection& selection) {
    const Tables& tables = profile.tables();
    if (tables.touched_pages.empty()) {
        return {};
    }
    const std::vector<char> processes = selected_processes(tables, selection);
    const bool has_all_processes =
        std::ranges::all_of(tables.processes, [&](const Process& one) { return processes[one.id] != 0; });
    const std::vector<char> objects = selection.object.empty() ? std::vector<char>(profile.objects().size(), 1)
                                                               : objects_named(profile, selection.object);
    std::map<Id, ObjectSums> sums;
    for (const TouchedPages& row : tables.touched_pages) {
        const Id process = tables.processes.checked(tables.regions[row.region].process);
        // What several processes touched between them can't be given to some of them.
        const bool is_selected = has_all_processes || (row.processes == 1 && processes[process] != 0);
        if (const Id object = object_of(profile, row); is_selected && objects[object] != 0) {
            // Rows that each stand for all their processes lie apart, whichever process their regions are of.
            sums[object][row.time][row.processes > 1 ? 0 : process].add_mapping(row);
        }
    }
    std::vector<WatchedObject> watched;
    watched.reserve(sums.size());
    for (const auto& [object, own] : sums) {
        watched.push_back(watched_object(profile, selection, object, own));
    }
    std::erase_if(watched, [](const WatchedObject& object) { return object.intervals.empty(); });
    std::ranges::stable_sort(watched, std::greater(),
                             [](const WatchedObject& object) { return object.whole.resident_bytes; });
    return watched;
}

std::map<Id, TouchedSize> touched_whole_objects(const Profile& profile, const Selection& selection) {
    std::map<Id, TouchedSize> touched;
    for (const WatchedObject& watched : working_set_of(profile, selection)) {
        if (is_nearly_all(watched.bytes, profile.objects()[watched.object].size)) {
            touched[watched.object] = watched.whole;
        }
    }
    return touched;
}

TouchedSize total_of(const std::vector<WatchedObject>& objects) {
    TouchedSize total;
    for (const WatchedObject& object : objects) {
        total.resident_bytes += object.whole.resident_bytes;
        total.bytes += object.whole.bytes;
        total.most_bytes += object.whole.most_bytes;
    }
    return total;
}

} // namespace memsample
