#pragma once

#include "analysis/layout/heatmap.hpp"

namespace memsample {

/// Keeps the single samples of a heatmap's sparse bands.
class DotCollector {
public:
    /// With `columns_for_bursts`, the rows are those of bursts, and each burst keeps only as many as its width among so
    /// many columns can show. The map and `are_sparse`, which goes by band, must outlive it.
    DotCollector(const Profile& profile, const Heatmap& map, const std::vector<char>& are_sparse,
                 std::size_t columns_for_bursts);

    Needs needs() const;
    /// Beside a dense band, a dot need not be placed better than a cell is.
    bool takes_folded(TimeSpan times) const;
    void add(const Batch& batch);
    void merge(const DotCollector& other) { other.add_to(dots_); }

    void add_to(std::map<std::size_t, std::vector<HeatDot>>& dots) const;

private:
    bool keeps(const Burst& burst, std::uint64_t address) const;

    const Profile& profile_;
    const Heatmap& map_;
    bool has_dense_bands_;
    std::size_t columns_for_bursts_;
    std::vector<char> sparse_objects_; ///< by id: whether it may have samples in a sparse band
    std::map<std::size_t, std::vector<HeatDot>> dots_;
    std::size_t section_ = 0;
};

} // namespace memsample
