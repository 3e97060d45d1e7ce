#include "names/add_names.hpp"

#include "names/namer.hpp"
#include "profile/spread_reader.hpp"
#include "store/output_file.hpp"
#include "store/session.hpp"

namespace memsample {
namespace {

/// What is worth looking up in one module.
struct Lookups {
    std::vector<Id> sites;
    std::set<std::int64_t> stretches;
};

/// 0 with no name, 1 with a function, and more with a line and with each inlined call.
template <class Chain> std::size_t detail_of(const Chain& chain) {
    return chain.size() + (!chain.empty() && chain.front().line != 0 ? 1 : 0);
}

std::map<Id, Lookups> plan_lookups(const Session& session, const Job& job) {
    const Tables& tables = session.tables();
    std::map<Id, Lookups> lookups;
    for (const Site& site : tables.sites) {
        lookups[site.module].sites.push_back(site.id);
    }
    const FieldSet fields{Field::region, Field::address, Field::anchor};
    read_spread(session, session.sample_chunks(), fields, all_rows, job, [&](const Rows& rows) {
        for (std::size_t row = 0; row < rows.size; ++row) {
            if (const Region& region = tables.regions[rows[Field::region][row]]; region.module != 0) {
                const std::uint64_t address = std::max(rows[Field::address][row], rows[Field::anchor][row]);
                lookups[region.module].stretches.insert(data_stretch_of(address - region.base));
            }
        }
    });
    for (const BlockOwner& owner : tables.block_owners) {
        lookups[owner.module].stretches.insert(data_stretch_of(owner.offset));
    }
    lookups.erase(0);
    return lookups;
}

} // namespace

AddedNames add_names(const std::filesystem::path& session_path, const SearchPaths& paths, const Job& job) {
    File input = File::open(session_path);
    File output = reopen_session_file(session_path);
    const Session session(std::move(input), session_path.string(), job);
    const Tables& tables = session.tables();
    std::map<std::pair<Id, std::uint64_t>, const Variable*> known;
    Id first_text = static_cast<Id>(tables.texts.size());
    // Where texts were lost to damage, rows still refer to their ids.
    for (const Variable& variable : tables.variables) {
        known[{variable.module, static_cast<std::uint64_t>(variable.offset)}] = &variable;
        first_text = std::max({first_text, variable.name + 1, variable.file + 1});
    }
    for (const std::vector<Frame>& chain : tables.frames) {
        for (const Frame& frame : chain) {
            first_text = std::max({first_text, frame.function + 1, frame.file + 1});
        }
    }

    SessionWriter writer(ChunkWriter(std::move(output), session.file().chunks()));
    Namer namer(writer, paths, first_text, static_cast<Id>(std::max(tables.types.size(), tables.members.size())),
                job.stop);
    AddedNames added;
    const std::map<Id, Lookups> lookups = plan_lookups(session, job);
    for (std::size_t done = 0; const auto& [id, wanted] : lookups) {
        job.step(done++, lookups.size());
        const ModuleFiles files{tables.modules[id]};
        bool has_lines = wanted.sites.empty();
        for (const Id site : wanted.sites) {
            const std::vector<SourceFrame> frames = namer.find_frames(files, tables.sites[site].offset);
            if (detail_of(frames) > detail_of(tables.frames[site])) {
                namer.write_frames(site, frames);
                ++added.sites;
            }
            has_lines = has_lines || std::max(detail_of(frames), detail_of(tables.frames[site])) > 1;
        }
        for (const std::int64_t stretch : wanted.stretches) {
            for (const SourceVariable& variable : namer.find_variables(files, stretch)) {
                if (const Variable* old = known[{id, variable.address}];
                    old == nullptr || (old->line == 0 && variable.line != 0)) {
                    namer.write_variable(id, variable);
                    ++added.variables;
                }
            }
        }
        if (!has_lines && files.module.path.starts_with('/')) {
            added.still_missing.push_back(files.module);
        }
    }
    added.notes = namer.take_notes();
    // An index would hide the bytes that walking a damaged file finds, and with them its warning.
    if (added.sites + added.variables > 0) {
        session.file().skipped_bytes() == 0 ? writer.close() : writer.flush();
    }
    if (const int error = writer.totals().write_error; error != 0) {
        throw Error("cannot add to {}: {}", session_path.string(), errno_text(error));
    }
    return added;
}

} // namespace memsample
