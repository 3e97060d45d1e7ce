#pragma once

// The misses that follow from strides and sizes alone, by the same rules as the model of the machine has.

#include "advice/studied_loop.hpp"

namespace memsample {

class RegularMisses {
public:
    explicit RegularMisses(const Tables& tables);

    /// For accesses in order that each move on by `stride`. `footprint` is all that comes between two passes.
    MissRates of_stream(double stride, double footprint) const;
    /// For accesses at random.
    MissRates of_scatter(double footprint, bool has_huge_pages) const;

    /// A walk that touches one line in each of its elements, and is then repeated.
    struct Walk {
        std::uint64_t stride = 0;
        std::uint64_t elements = 0;
        bool has_huge_pages = false;
        /// The part of a line by which each repeat moves on, as from one column to the next, and all the bytes that the
        /// repeats cover.
        double drift = 0;
        double footprint = 0;
    };
    MissRates of_walk(const Walk& walk) const;

    const Cache& l1() const { return l1_; }
    const Cache& l2() const { return l2_; }
    /// The bytes that the TLBs cover.
    double tlb_reach(bool has_huge_pages) const;

private:
    /// The share of a walk's lines that lie in sets with more of them than ways.
    static double overflow(const Cache& cache, const Walk& walk);
    void add_tlb_misses(MissRates& rates, double pages, double of_accesses, bool has_huge_pages, bool is_cyclic) const;

    const Tables& tables_;
    Cache l1_;
    Cache l2_;
};

} // namespace memsample
