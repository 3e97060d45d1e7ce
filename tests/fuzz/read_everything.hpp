#pragma once

#include "export/exports.hpp"
#include "profile/spread_reader.hpp"
#include "report/dump.hpp"
#include "report/views.hpp"
#include "support/memory_budget.hpp"

#include <sys/mman.h>

#include <sstream>

namespace memsample::test {

inline File file_with(ByteSpan bytes) {
    File file(::memfd_create("fuzz", MFD_CLOEXEC));
    file.write_at(0, bytes);
    return file;
}

/// Folded stacks are rightly refused where no selected sample has any weight.
inline void write_stacks_if_weighed(std::ostream& out, const Profile& profile, const Selection& selection) {
    if (Breakdown::of(profile, selection, {}, {}).total().weight > 0) {
        write_folded(out, profile, selection, FoldedView::objects, {});
    }
}

/// Opens a session and draws every view in every format. Only opening it may fail, or the limit on memory be met.
inline void read_everything(File session) try {
    std::unique_ptr<Profile> profile;
    try {
        profile = std::make_unique<Profile>(std::move(session), "input");
    } catch (const Error&) {
        return;
    }
    // A few bytes can rightly hold many equal samples, which take their time and teach nothing.
    std::uint64_t samples = 0;
    for (const ChunkEntry& chunk : profile->session().sample_chunks()) {
        samples += chunk.rows;
    }
    const Selection selection{.time = samples > 20'000 ? std::optional(Range{0, 1}) : std::nullopt};
    const std::span<const StoredChunk> chunks = profile->session().sample_chunks();
    read_spread(profile->session(), chunks.first(std::min<std::size_t>(chunks.size(), 8)), FieldSet::all(),
                max_chunk_rows, {}, [](const Rows& /*rows*/) {});
    if (samples > 200'000) {
        // Some views read every sample, whatever the time.
        return;
    }
    std::ostringstream out;
    for (const View& view : all_views()) {
        const Query query{selection,
                          view.takes_keys ? view.name == "processes"
                                                ? std::vector{Key::process}
                                                : std::vector{Key::instruction, Key::thread, Key::caller}
                                          : std::vector<Key>(),
                          50,
                          {},
                          samples % 3 == 0 ? ChosenCache{32 * kib} : ChosenCache{},
                          true,
                          samples % 2 == 0 ? 0 : 0.1};
        const Report report = run_view(view, *profile, query, {});
        for (const Format format : {Format::text, Format::json, Format::csv}) {
            write_report(out, report, format, {.is_screen = true});
        }
        if (view.draw != nullptr) {
            view.draw(out, *profile, query, {}, {});
        }
    }
    draw_overview(out, *profile, {{.time = selection.time, .function = "*a*", .object = "*"}}, {}, {});
    if (samples <= 20'000) {
        dump_samples(out, *profile, selection, DumpFormat::csv, {});
        write_pprof(out, *profile, selection, {});
        write_stacks_if_weighed(out, *profile, selection);
        write_perfetto(out, *profile, selection, samples % 2 == 0, {});
        write_paraver({out, out, out}, *profile, selection, {});
    }
} catch (const MemoryBudget::TooLarge&) {
    return;
}

} // namespace memsample::test
