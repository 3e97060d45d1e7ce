#include "store/table_builder.hpp"

#include "store/schema.hpp"

#include <map>

namespace memsample {
namespace {

/// One instruction can have several sites, as when it is called from several lines. How it moves may be stored for only
/// one.
template <class Row, class Test>
void share_among_sites(const Tables& tables, IdTable<Row>& rows, bool across_callers, Test is_known) {
    const auto instruction_of = [&](const Site& site) {
        // In generated code, another instruction may take an address over.
        const Id version = tables.modules[site.module].path == anonymous_code_module ? site.id : 0;
        return std::tuple(site.module, site.offset, site.kind, across_callers ? 0 : site.called_from, version);
    };
    std::map<decltype(instruction_of(Site())), Row> known;
    for (const Site& site : tables.sites) {
        if (is_known(rows[site.id])) {
            known.try_emplace(instruction_of(site), rows[site.id]);
        }
    }
    for (const Site& site : tables.sites) {
        if (const auto found = known.find(instruction_of(site));
            found != known.end() && site.id != 0 && !is_known(rows[site.id])) {
            (rows.slot(site.id) = found->second).id = site.id;
        }
    }
}

} // namespace

void TableBuilder::load(const ChunkReader& reader, const ChunkEntry& chunk) {
    const auto load_if_kind = [&]<class Record>(std::type_identity<Record>) {
        // Heap events, messages and excerpts are too many to keep, and have no table.
        if constexpr (!is_read_on_demand(Schema<Record>::kind)) {
            if (chunk.kind == Schema<Record>::kind) {
                charge(chunk.rows * sizeof(Record));
                for (Record& record : decode_records<Record>(reader.read_payload(chunk), chunk.rows)) {
                    charge(text_bytes(record));
                    add(std::move(record));
                }
            }
        }
    };
    std::apply([&](auto... types) { (load_if_kind(types), ...); }, ForAllRecords<std::type_identity>());
}

Tables TableBuilder::finish() {
    share_among_sites(tables_, tables_.patterns, true, [](const Pattern& pattern) { return pattern.id != 0; });
    share_among_sites(tables_, tables_.usages, false,
                      [](const Usage& usage) { return usage.stride != 0 || usage.follows_links; });
    std::ranges::sort(tables_.caches, {}, &Cache::level);
    std::ranges::sort(tables_.counters, {}, &Counters::time);
    std::ranges::stable_sort(tables_.phase_marks, {}, &PhaseMark::time);
    std::ranges::stable_sort(tables_.resident_history, {}, &Residency::time);
    std::ranges::stable_sort(tables_.touched_pages, {}, &TouchedPages::time);
    return std::move(tables_);
}

void TableBuilder::charge(std::uint64_t bytes) {
    if (bytes > bytes_left_) {
        throw FormatError("the tables are too large for a file of this size");
    }
    bytes_left_ -= bytes;
}

} // namespace memsample
