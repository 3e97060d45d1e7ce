#include "report/completeness.hpp"

#include "advice/blind_spots.hpp"
#include "report/blind_spot_words.hpp"

namespace memsample {
namespace {

std::vector<std::string> each_with_name(std::vector<std::string> warnings, const std::string& name) {
    for (std::string& warning : warnings) {
        warning = fmt::format("{}: {}", name, warning);
    }
    return warnings;
}

} // namespace

std::vector<std::string> flaw_warnings(const Session& session, const std::string& name) {
    return session.tables().parts.empty() ? each_with_name(session.warnings(), name) : session.warnings();
}

std::vector<std::string> loss_warnings(const Tables& tables, const std::string& name) {
    std::uint64_t lost = 0;
    std::uint64_t throttled = 0;
    for (const Gap& gap : tables.gaps) {
        lost += gap.kind == GapKind::lost ? gap.records : 0;
        throttled += gap.kind == GapKind::throttled ? gap.end - std::min(gap.start, gap.end) : 0;
    }
    std::vector<std::string> warnings;
    if (lost > 0) {
        warnings.push_back(fmt::format("{} records were lost while it was recorded.", format_count(lost)));
    }
    if (throttled > 0) {
        warnings.push_back(fmt::format("The kernel throttled sampling for {}.", format_seconds(to_seconds(throttled))));
    }
    if (tables.heap.lost_events > 0) {
        warnings.push_back(lost_heap_text(tables.heap.lost_events));
    }
    for (const Untraced& untraced : tables.untraced) {
        warnings.push_back(untraced_text(untraced, has_distances(tables)));
    }
    return each_with_name(std::move(warnings), name);
}

} // namespace memsample
