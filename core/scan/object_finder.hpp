#pragma once

#include "profile/object_map.hpp"
#include "profile/row_cutter.hpp"

namespace memsample {

/// Finds the objects of rows. An instruction mostly touches what it touched last, so that is tried first.
class ObjectFinder {
public:
    static constexpr FieldSet fields{Field::site, Field::region, Field::address, Field::anchor};

    explicit ObjectFinder(const ObjectMap& objects) : objects_(objects) {}

    /// The result lasts until the next call.
    ColumnView find(const Rows& rows);

private:
    struct LastSpot {
        std::uint64_t site_and_region = 0;
        std::uint64_t start = 0;
        std::uint64_t size = 0;
        std::uint64_t object = 0;
    };

    const ObjectMap& objects_;
    std::vector<LastSpot> last_spots_; ///< by the low bits of the site
    Column found_;
};

} // namespace memsample
