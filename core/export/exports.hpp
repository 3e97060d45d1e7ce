// Sessions in other tools' formats. docs/other-tools.md says what each holds.
#pragma once

#include "scan/selection.hpp"

#include <ostream>

namespace memsample {

enum class ExportFormat : std::uint8_t { pprof, folded, perfetto, paraver };
template <> struct EnumNames<ExportFormat> {
    static constexpr std::array names{"pprof", "folded", "perfetto", "paraver"};
};

/// What folded stacks count.
enum class FoldedView : std::uint8_t { code, objects, heap, calls };
template <> struct EnumNames<FoldedView> { static constexpr std::array names{"code", "objects", "heap", "calls"}; };

void write_pprof(std::ostream& out, const Profile& profile, const Selection& selection, const Job& job);
void write_folded(std::ostream& out, const Profile& profile, const Selection& selection, FoldedView view,
                  const Job& job);
/// As Perfetto's own protobuf, or as the JSON of trace events that it also reads.
void write_perfetto(std::ostream& out, const Profile& profile, const Selection& selection, bool as_json,
                    const Job& job);

struct ParaverFiles {
    std::ostream& trace;  ///< .prv
    std::ostream& labels; ///< .pcf
    std::ostream& rows;   ///< .row
};
void write_paraver(const ParaverFiles& files, const Profile& profile, const Selection& selection, const Job& job);

} // namespace memsample
