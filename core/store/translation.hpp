#pragma once

#include "model/records.hpp"
#include "model/sample.hpp"

#include <algorithm>
#include <span>
#include <vector>

namespace memsample {

/// From one file's ids to the joined session's. An id that the file lacks becomes 0.
class IdMap {
public:
    Id operator()(std::uint64_t id) const { return id < ids_.size() ? ids_[id] : 0; }
    void set(Id from, Id to) {
        ids_.resize(std::max(ids_.size(), std::size_t{from} + 1));
        ids_[from] = to;
    }

    /// The session's ids, by the file's.
    std::span<const Id> all() const { return ids_; }

private:
    std::vector<Id> ids_;
};

/// What one file's rows need to take their place in a session. They are translated as they are read.
struct Translation {
    std::uint64_t shift = 0; ///< from its clock to the session's, in whole microseconds' worth of nanoseconds
    IdMap streams;
    IdMap threads;
    IdMap sites;
    IdMap regions;
    IdMap calls;
    IdMap bursts;
    IdMap windows;

    /// Null for a column that holds no ids.
    const IdMap* ids_of(Field field) const {
        switch (field) {
        case Field::stream:
            return &streams;
        case Field::thread:
            return &threads;
        case Field::site:
            return &sites;
        case Field::region:
            return &regions;
        case Field::call:
            return &calls;
        case Field::burst:
            return &bursts;
        default:
            return nullptr;
        }
    }

    /// 0 stands for no time, and stays so.
    std::uint64_t time(std::uint64_t own) const { return own != 0 ? own + shift : 0; }
    std::uint64_t microseconds(std::uint64_t own) const { return own != 0 ? own + shift / 1000 : 0; }
};

} // namespace memsample
