#pragma once

#include "analysis/breakdown.hpp"
#include "analysis/cursor.hpp"
#include "analysis/used_bytes.hpp"

namespace memsample {

/// Footprints by object and process: one variable lies at different addresses in different processes.
class ObjectFootprints {
public:
    ObjectFootprints(const Profile& profile, Source source) : profile_(profile), source_(source) {}

    /// The batch needs its objects.
    void add(const Batch& batch);
    /// Of the process that has the largest.
    std::map<Id, ObjectExtent> largest() const;

private:
    struct Recent {
        std::array<Id, 2> key{};
        UsedBytes* used = nullptr;
    };

    const Profile& profile_;
    Source source_;
    std::unordered_map<std::array<Id, 2>, UsedBytes, WordsHash> used_;
    std::array<Recent, 256> recent_;
};

} // namespace memsample
