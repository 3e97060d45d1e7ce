#pragma once

#include "model/records.hpp"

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

private:
    std::vector<Id> ids_;
};

/// What one file's rows need to take their place in the joined session.
struct Translation {
    std::uint64_t shift = 0; ///< from its clock to the session's, in whole microseconds' worth of nanoseconds
    IdMap streams;
    IdMap threads;
    IdMap sites;
    IdMap regions;
    IdMap calls;
    IdMap bursts;
    IdMap windows;

    /// 0 stands for no time, and stays so.
    std::uint64_t time(std::uint64_t own) const { return own != 0 ? own + shift : 0; }
    std::uint64_t microseconds(std::uint64_t own) const { return own != 0 ? own + shift / 1000 : 0; }
};

} // namespace memsample
