#pragma once

#include "represent/strips.hpp"

#include <bitset>
#include <optional>

namespace memsample {

/// An instruction or a byte of data that is touched seldom, and in step with some of a thread's accesses. To count its
/// touches is to count those accesses.
struct Marker {
    std::uint64_t address = 0;
    bool is_code = false;
    double rows_a_touch = 0;
    double doubt = 0;          ///< the relative error to expect of `rows_a_touch`
    bool is_by_chance = false; ///< its touches come at random, not once in a pass
};

/// Notes when a thread's rare instructions run, and when a few bytes of each array are touched.
class MarkerFinder {
public:
    /// `pcs` are the addresses of the sites, by number.
    void add(const SurveyedRows& rows, std::span<const std::uint64_t> pcs);
    /// The best marker for the rows of the strips that are `chosen`, if any will do.
    std::optional<Marker> find(const std::vector<char>& chosen, std::uint64_t busiest_code) const;

private:
    struct Candidate {
        std::uint64_t address = 0;
        std::uint64_t code = 0; ///< of an instruction; see SampleOrigin
        bool is_code = false;
        bool is_by_chance = false; ///< the next pass may not touch it
        bool is_too_busy = false;
        std::vector<std::uint64_t> touches; ///< rows

        void touch(std::uint64_t row);
    };
    /// The lines that one instruction was the first to touch.
    struct Discoveries {
        std::uint64_t count = 0;
        std::uint64_t address = 0;
        std::uint64_t step = 0;
        std::vector<std::size_t> by_chance; ///< the candidates among them that no stride led to
    };

    void note_rare_code(const SurveyedRows& rows, std::span<const std::uint64_t> pcs);
    void note_data(const SurveyedRows& rows, std::span<const std::uint64_t> pcs);
    void discover(Discoveries& discoveries, std::uint64_t address);
    void watch(const Candidate& candidate);
    void unwatch_the_busy();
    static double drawback_of(const Candidate& candidate, double rows_a_touch, std::uint64_t busiest_code);
    static std::optional<Marker> judge(const Candidate& candidate, const std::vector<char>& chosen,
                                       const std::vector<double>& rows_before);

    std::unordered_map<std::uint64_t, Candidate> code_;          ///< by pc
    std::unordered_map<std::uint64_t, Discoveries> discoveries_; ///< by pc
    std::vector<Candidate> data_;
    std::bitset<65'536> watched_lines_; ///< by their low bits
    std::uint64_t rows_ = 0;
};

} // namespace memsample
