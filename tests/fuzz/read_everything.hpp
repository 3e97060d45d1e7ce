#pragma once

#include "report/dump.hpp"
#include "report/views.hpp"

#include <sys/mman.h>

#include <sstream>

namespace memsample::test {

inline File file_with(ByteSpan bytes) {
    File file(::memfd_create("fuzz", MFD_CLOEXEC));
    file.write_at(0, bytes);
    return file;
}

/// Opens a session and draws every view in every format. Only opening it may fail.
inline void read_everything(File session) {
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
    std::ostringstream out;
    for (const View& view : all_views()) {
        const Query query{
            selection, view.takes_keys ? std::vector{Key::instruction, Key::thread, Key::caller} : std::vector<Key>(),
            50};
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
    }
}

} // namespace memsample::test
