#pragma once

#include "model/records.hpp"
#include "names/jit_dump.hpp"
#include "names/perf_map.hpp"

#include <functional>

namespace memsample {

/// The sites in one process's generated code that wait for their names, as code is often named after it first runs.
class JitNames {
public:
    explicit JitNames(PerfMapPlace place) : map_(std::move(place)) {}

    /// `dump` is null if the process has none.
    void add(Id site, JitSighting sighting, std::shared_ptr<JitDump> dump);

    using Writer = std::function<void(Id site, const SourceFrame& frame)>;
    /// Writes the names that have become known. A site is written again if its first name turns out to be wrong.
    void write_known(bool final, const Writer& write);

private:
    struct WaitingSite {
        Id site = 0;
        JitSighting sighting;
        std::uint64_t tried_serial = 0; ///< of the placement in the dump that was last looked at
        std::uint64_t written_serial = 0;
        bool is_named = false;
    };

    /// `is_settled` says that no record up to the site's time is still to come.
    void name_from_dump(WaitingSite& waiting, bool is_settled, bool final, const Writer& write) const;

    PerfMap map_;
    std::shared_ptr<JitDump> dump_;
    std::vector<WaitingSite> waiting_;
};

} // namespace memsample
