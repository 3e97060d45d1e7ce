#pragma once

#include "store/table_builder.hpp"
#include "store/translation.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace memsample {

/// Merges the tables of several files. What they share, such as code, or a process that outlasts a file,
/// gets one row.
class TableJoiner {
public:
    TableJoiner(TableBuilder& joined, bool names_hosts) : joined_(joined), names_hosts_(names_hosts) {}

    Translation add(const Tables& tables, std::uint64_t shift);

private:
    /// Numbers rows by their contents.
    class Numbering {
    public:
        /// With whether it is new.
        template <class Record> std::pair<Id, bool> id_of(const Record& row, std::string key = {});
        Id fresh() { return ++last_; }

    private:
        std::unordered_map<std::string, Id> ids_;
        Id last_ = 0;
    };

    /// The ids that only tables refer to.
    struct Names {
        IdMap texts;
        IdMap types;
        IdMap modules;
        IdMap processes;
    };

    /// Gives the row its id, and adds it if it is new. `row.id` is the file's at first.
    template <class Record> bool enter(Numbering& numbering, Record& row, IdMap& map, std::string key = {});
    void add_streams(const Tables& tables, Translation& to);
    void add_types(const Tables& tables, Names& names);
    void add_code(const Tables& tables, Names& names, Translation& to);
    void add_tasks(const Tables& tables, Names& names, Translation& to);
    void add_data(const Tables& tables, const Names& names, Translation& to);
    void add_spans_of_time(const Tables& tables, Translation& to);

    TableBuilder& joined_;
    bool names_hosts_;
    Numbering streams_, texts_, types_, modules_, sites_, calls_, processes_, threads_, regions_, bursts_, windows_;
    std::map<Id, Stream> known_streams_;
    std::vector<std::size_t> frame_counts_; ///< by site
    std::map<Id, std::uint64_t> pattern_steps_;
    std::set<std::pair<Id, std::int64_t>> variables_;
};

} // namespace memsample
