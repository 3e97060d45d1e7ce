#include "report/completeness.hpp"

#include "analysis/findings.hpp"

namespace memsample {
namespace {

std::vector<std::string> each_with_name(std::vector<std::string> warnings, const std::string& name) {
    for (std::string& warning : warnings) {
        warning = fmt::format("{}: {}", name, warning);
    }
    return warnings;
}

} // namespace

void check_chunks(const Session& session, const Job& job) {
    for (const auto* const chunks : {&session.sample_chunks(), &session.heap_chunks(), &session.message_chunks()}) {
        for (const ChunkEntry& chunk : *chunks) {
            job.step(0, 0);
            try {
                session.file().read_payload(chunk);
            } catch (const FormatError&) {
                session.note_damage(chunk);
            }
        }
    }
}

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
        warnings.push_back(untraced_text(untraced, has_exact_stream(tables)));
    }
    return each_with_name(std::move(warnings), name);
}

} // namespace memsample
