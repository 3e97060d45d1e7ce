#pragma once

#include "codec/trace_head.hpp"
#include "locality/distance_bag.hpp"
#include "locality/distance_counter.hpp"
#include "model/sample.hpp"

namespace memsample {

inline constexpr std::uint64_t default_seed = 1;

/// Makes up addresses for one thread's localities. It keeps the thread's LRU stack, and for each access
/// picks the line of the locality's range that lies nearest to a depth drawn from its true distances.
class Synthesiser {
public:
    Synthesiser(std::uint64_t seed, MemoryBudget* budget);

    /// `sizes` are by the sites' numbers. Both must last until the chunk is done.
    void start(const TraceHead& head, std::span<const std::uint16_t> sizes, bool keeps_distances = false);
    /// Takes the chunk's rows, and replaces the addresses of the sites that have localities. If `regions` isn't empty,
    /// those rows get their regions there.
    void fill(std::span<const std::uint32_t> numbers, std::span<std::uint64_t> addresses, std::span<Id> regions);

    /// Of the rows since `start`, if it was asked to keep them.
    const DistanceHistogram& distances() const { return distances_; }

private:
    struct Model {
        const Locality* locality;
        DistanceBag distances;
        std::uint64_t first_touches_left = 0;
        std::vector<std::uint64_t> put_off; ///< distances that were drawn before the stack was so deep
        std::uint64_t next_unused = 0;      ///< where the search for an untouched line goes on, from the range's start
    };

    std::uint64_t random();
    std::uint64_t any_address(const Locality& locality);
    std::uint64_t address_in(const Locality& locality, std::uint64_t line, std::uint64_t size);
    std::optional<std::uint64_t> unused_line(Model& model);
    std::optional<std::uint64_t> line_at(const Locality& locality, std::uint64_t depth) const;
    std::optional<std::uint64_t> next_line(Model& model);
    std::uint64_t next_address(Model& model, std::uint64_t size);

    DistanceCounter stack_;
    std::uint64_t state_;
    std::span<const std::uint16_t> sizes_;
    std::vector<Model> models_;
    std::vector<std::vector<std::uint32_t>> turns_; ///< by number: a model's index for each access still to come
    std::uint64_t search_credit_ = 0;
    bool keeps_distances_ = false;
    DistanceHistogram distances_;
};

} // namespace memsample
