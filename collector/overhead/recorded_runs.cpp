#include "overhead/recorded_runs.hpp"

#include "os/clock.hpp"
#include "recorder/output_name.hpp"
#include "support/text.hpp"

#include <unistd.h>

namespace memsample {

std::vector<std::string> recording_command(const std::vector<std::string>& options, const std::string& session,
                                           const std::vector<std::string>& command) {
    std::vector<std::string> words{"/proc/self/exe", "record", "-q", "-o", literal_output_name(session)};
    words.insert(words.end(), options.begin(), options.end());
    words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

void check_output_folder(const std::string& output) {
    const auto folder = std::filesystem::absolute(output.empty() ? "file" : output).parent_path();
    if (::access(folder.c_str(), W_OK) != 0) {
        throw Error("cannot write in {}: {}; choose another place with -o", folder.string(), errno_text());
    }
}

void save_runs(File output, const ChunkReader* recording, const Run& run,
               const std::function<void(SessionWriter&)>& add_rows) {
    ChunkWriter chunks(std::move(output), no_size_limit);
    if (recording != nullptr) {
        for (const ChunkEntry& chunk : recording->chunks()) {
            chunks.append(chunk, recording->read_payload(chunk));
        }
        if (recording->cut() != CutReason::none) {
            chunks.mark_cut(recording->cut());
        }
    }
    SessionWriter writer(std::move(chunks));
    if (recording == nullptr) {
        writer.add(run);
        writer.add(Ending{.time = now()});
    }
    add_rows(writer);
    writer.close();
    if (const int error = writer.totals().write_error; error != 0) {
        throw Error("cannot write the session: {}", errno_text(error));
    }
}

Run run_starting_now(const std::vector<std::string>& command) {
    return {.run_id = new_run_id(),
            .command = shell_command(command),
            .start_time = now(),
            .wall_time = now(CLOCK_REALTIME)};
}

} // namespace memsample
