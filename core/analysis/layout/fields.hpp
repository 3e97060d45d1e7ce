#pragma once

#include "analysis/layout/sample_typer.hpp"
#include "profile/type_layout.hpp"
#include "stats/tally.hpp"

namespace memsample {

struct FieldTally {
    Id type = 0;
    std::uint64_t offset = 0; ///< as field_at gives it
    std::uint64_t widest = 0; ///< access, which may cover the next fields too
    Tally tally;
    Id top_site = 0;
    Id top_object = 0;
};

struct FieldBreakdown {
    StreamChoice streams;
    std::vector<FieldTally> fields; ///< heaviest first
    Tally total;                    ///< of the samples at an access
    Tally untyped;
};

FieldBreakdown tally_fields(const Profile& profile, const Selection& selection, const Job& job);

/// One type against cache lines.
struct TypeHeat {
    enum class State : std::uint8_t { hot, cold, padding };
    struct Part {
        LaidOutField field;
        State state = State::padding;
        std::uint64_t samples = 0;
    };

    Id type = 0;
    Tally tally;
    std::vector<Part> parts;
    std::array<std::uint64_t, 3> bytes{}; ///< by state
};
template <> struct EnumNames<TypeHeat::State> { static constexpr std::array names{"hot", "cold", "padding"}; };

/// The types with members, heaviest first. A field is hot if it has a hundredth of its type's samples.
std::vector<TypeHeat> heat_of_types(const Tables& tables, const FieldBreakdown& breakdown);

} // namespace memsample
