#include "store/join/table_joiner.hpp"

#include "store/schema.hpp"

namespace memsample {
namespace {

template <class Record> void append_contents(std::string& key, const Record& row) {
    Schema<Record>::for_each_column([&]<class T>(std::uint32_t, T Record::*member) {
        if constexpr (std::is_same_v<T, std::string>) {
            key.append(row.*member).push_back('\0');
        } else {
            const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(row.*member);
            key.append(bytes.data(), bytes.size());
        }
    });
}

} // namespace

template <class Record> std::pair<Id, bool> TableJoiner::Numbering::id_of(const Record& row, std::string key) {
    append_contents(key, row);
    const auto [entry, is_new] = ids_.try_emplace(std::move(key));
    entry->second = is_new ? fresh() : entry->second;
    return {entry->second, is_new};
}

template <class Record> bool TableJoiner::enter(Numbering& numbering, Record& row, IdMap& map, std::string key) {
    const Id own = std::exchange(row.id, 0);
    if (own == 0) {
        return false;
    }
    const auto [id, is_new] = numbering.id_of(row, std::move(key));
    map.set(own, row.id = id);
    if (is_new) {
        joined_.add(row);
    }
    return is_new;
}

Translation TableJoiner::add(const Tables& tables, std::uint64_t shift) {
    Translation to{shift};
    Names names;
    for (Id id = 1; id < tables.texts.size(); ++id) {
        Text text{id, tables.texts[id]};
        enter(texts_, text, names.texts);
    }
    add_streams(tables, to);
    add_types(tables, names);
    add_code(tables, names, to);
    add_tasks(tables, names, to);
    add_data(tables, names, to);
    add_spans_of_time(tables, to);
    return to;
}

void TableJoiner::add_streams(const Tables& tables, Translation& to) {
    for (const Stream& own : tables.streams) {
        if (own.id == 0) {
            continue;
        }
        // Each recorder finds its own rate, and the samples' weights carry it.
        Stream kind = own;
        kind.id = 0;
        kind.period = kind.frequency = kind.sample_cost = 0;
        const Id id = streams_.id_of(kind).first;
        Stream& stream = known_streams_.try_emplace(id, own).first->second;
        stream.id = id;
        stream.period = stream.period == own.period ? own.period : 0;
        to.streams.set(own.id, id);
        joined_.add(stream);
    }
}

void TableJoiner::add_types(const Tables& tables, Names& names) {
    for (Type type : tables.types) {
        std::vector<Member> members = tables.members[type.id];
        std::string layout;
        for (Member& member : members) {
            member = {
                0, member.offset, member.size, names.texts(member.name), names.types(member.type), member.is_array};
            append_contents(layout, member);
        }
        type.name = names.texts(type.name);
        if (enter(types_, type, names.types, std::move(layout))) {
            for (Member& member : members) {
                member.owner = type.id;
                joined_.add(member);
            }
        }
    }
}

void TableJoiner::add_code(const Tables& tables, Names& names, Translation& to) {
    for (Module module : tables.modules) {
        // Anonymous code is one process's own, and a build id says all about a binary that its copies share.
        const bool is_shared = module.path.starts_with('/') || !module.build_id.empty();
        module.file_time = module.build_id.empty() ? module.file_time : 0;
        enter(modules_, module, names.modules, is_shared ? "" : tables.run.run_id);
    }
    Id next_call = 1;
    const auto enter_calls_before = [&](std::size_t end) {
        for (; next_call < std::min(end, tables.calls.size()); ++next_call) {
            Call call = tables.calls[next_call];
            call = {call.id, to.calls(call.caller), to.sites(call.site)};
            enter(calls_, call, to.calls);
        }
    };
    for (Site site : tables.sites) {
        const Id own = site.id;
        // The calls that a site refers to were made before it, and so were their own sites.
        enter_calls_before(std::size_t{site.called_from} + 1);
        site.called_from = to.calls(site.called_from);
        site.module = names.modules(site.module);
        enter(sites_, site, to.sites);
        frame_counts_.resize(std::max(frame_counts_.size(), std::size_t{site.id} + 1));
        if (own == 0) {
            continue;
        }
        if (tables.frames[own].size() > frame_counts_[site.id]) {
            frame_counts_[site.id] = tables.frames[own].size();
            for (const Frame& frame : tables.frames[own]) {
                joined_.add(
                    Frame{site.id, frame.depth, names.texts(frame.function), names.texts(frame.file), frame.line});
            }
        }
        if (Pattern pattern = tables.patterns[own]; pattern.id != 0 && pattern.steps > pattern_steps_[site.id]) {
            pattern_steps_[pattern.id = site.id] = pattern.steps;
            joined_.add(pattern);
        }
        if (const SiteType& typed = tables.site_types[own]; typed.id != 0) {
            joined_.add(SiteType{site.id, names.types(typed.type), typed.offset});
        }
        if (LoopShape shape = tables.loop_shapes[own]; shape.id != 0) {
            shape.id = site.id;
            joined_.add(shape);
        }
        if (Usage usage = tables.usages[own]; usage.id != 0) {
            usage.id = site.id;
            joined_.add(usage);
        }
    }
    enter_calls_before(tables.calls.size());
}

void TableJoiner::add_tasks(const Tables& tables, Names& names, Translation& to) {
    for (Process process : tables.processes) {
        if (const Id own = process.id; own != 0) {
            process.start_time = to.time(process.start_time);
            process.id =
                processes_
                    .id_of(Process{.pid = process.pid, .start_time = process.start_time, .command = process.command},
                           tables.run.run_id)
                    .first;
            process.parent = names.processes(process.parent);
            process.host = names_hosts_ ? tables.run.host : "";
            names.processes.set(own, process.id);
            joined_.add(process);
        }
    }
    for (Thread thread : tables.threads) {
        thread.process = names.processes(thread.process);
        enter(threads_, thread, to.threads);
    }
}

void TableJoiner::add_data(const Tables& tables, const Names& names, Translation& to) {
    for (Region region : tables.regions) {
        region.process = names.processes(region.process);
        region.module = names.modules(region.module);
        region.call = to.calls(region.call);
        region.birth = to.microseconds(region.birth);
        region.death = to.microseconds(region.death);
        enter(regions_, region, to.regions, region.kind == RegionKind::neighbourhood ? std::to_string(region.id) : "");
    }
    // Of two variables at one offset, the later holds.
    for (auto own = tables.variables.rbegin(); own != tables.variables.rend(); ++own) {
        if (variables_.emplace(names.modules(own->module), own->offset).second) {
            joined_.add(Variable{names.modules(own->module), own->offset, own->size, names.texts(own->name),
                                 names.texts(own->file), own->line, names.types(own->type), names.texts(own->type_name),
                                 own->element_bytes});
        }
    }
    for (Neighbour neighbour : tables.neighbours) {
        neighbour.region = to.regions(neighbour.region);
        neighbour.call = to.calls(neighbour.call);
        joined_.add(neighbour);
    }
    for (const BlockOwner& owner : tables.block_owners) {
        joined_.add(BlockOwner{owner.address, to.microseconds(owner.birth), names.modules(owner.module), owner.offset});
    }
    for (const BlockDescription& own : tables.block_descriptions) {
        joined_.add(BlockDescription{to.calls(own.call), names.texts(own.variable), names.texts(own.type_name),
                                     names.types(own.type), own.element_bytes, own.header_bytes,
                                     names.modules(own.module), names.texts(own.file), own.line});
    }
    for (const Residency& look : tables.resident_history) {
        if (const Id region = to.regions(look.id); region != 0) {
            joined_.add(Residency{region, look.resident_bytes, look.huge_bytes, to.time(look.time)});
        }
    }
    for (TouchedPages pages : tables.touched_pages) {
        pages.region = to.regions(pages.region);
        pages.since = to.time(pages.since);
        pages.time = to.time(pages.time);
        joined_.add(pages);
    }
}

void TableJoiner::add_spans_of_time(const Tables& tables, Translation& to) {
    const auto add_rows = [&]<class Record>(const IdTable<Record>& rows, Numbering& numbering, IdMap& map) {
        for (Record row : rows) {
            if (const Id own = row.id; own != 0) {
                map.set(own, row.id = numbering.fresh());
                row.thread = to.threads(row.thread);
                row.start = to.time(row.start);
                row.end = to.time(row.end);
                if constexpr (std::is_same_v<Record, DetailWindow>) {
                    row.stream = to.streams(row.stream);
                }
                joined_.add(row);
            }
        }
    };
    add_rows(tables.bursts, bursts_, to.bursts);
    add_rows(tables.windows, windows_, to.windows);
    for (AgreedWindow window : tables.agreed_windows) {
        window.start = to.time(window.start);
        window.end = to.time(window.end);
        joined_.add(window);
    }
    for (const Gap& gap : tables.gaps) {
        joined_.add(Gap{to.streams(gap.stream), gap.kind, to.time(gap.start), to.time(gap.end), gap.records});
    }
}

} // namespace memsample
