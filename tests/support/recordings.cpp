#include "support/recordings.hpp"

#include "support/subprocess.hpp"
#include "support/text.hpp"

#include <cstdlib>

namespace memsample::test {
namespace {

bool mentions(const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
}

/// perf prints both of the kernel's descriptions, as in `LVL L3 or L3 miss`.
std::string level_in(const std::string& text) {
    const std::vector<std::pair<std::string, std::string>> names{{"Remote RAM", "remote-RAM"},
                                                                 {"Remote", "remote-cache"},
                                                                 {"RAM", "RAM"},
                                                                 {"LFB", "LFB"},
                                                                 {"L1", "L1"},
                                                                 {"L2", "L2"},
                                                                 {"L3", "L3"},
                                                                 {"Uncached", "uncached"},
                                                                 {"I/O", "IO"}};
    for (const auto& [theirs, ours] : names) {
        if (mentions(text, theirs)) {
            return ours + (text.ends_with("miss") ? "-miss" : "");
        }
    }
    return "";
}

} // namespace

fs::path recordings_folder() {
    const char* const folder = std::getenv("MEMSAMPLE_RECORDINGS");
    return folder != nullptr ? folder : source("../shared/recordings");
}

std::vector<PerfScriptSample> read_perf_script(std::string_view recording) {
    std::vector<PerfScriptSample> samples;
    for (const std::string& line :
         split(read_file(recordings_folder() / fmt::format("{}.perf-script.txt", recording)), '\n')) {
        // TASK TIME: EVENT: ADDRESS DATA_SRC |OP ..|LVL ..|SNP ..|TLB ..|LCK ..|BLK .. WEIGHT IP
        const Words parts = split(line, '|');
        if (parts.size() == 7) {
            const Words head = split(trim(parts[0]), ' ');
            const Words tail = split(parts[6], ' ');
            const Words time = split(head.at(1).substr(0, head[1].size() - 1), '.');
            samples.push_back({*to_number(time.at(0) + time.at(1)), *to_number(head.at(3), 16),
                               *to_number(tail.back(), 16), *to_number(head.at(4), 16),
                               *to_number(tail.at(tail.size() - 2)), head[0],
                               mentions(parts[1], "LOAD")    ? "load"
                               : mentions(parts[1], "STORE") ? "store"
                                                             : "",
                               level_in(parts[2]),
                               mentions(parts[4], "miss")  ? "miss"
                               : mentions(parts[4], "hit") ? "hit"
                                                           : "",
                               mentions(parts[3], "HitM"), mentions(parts[5], "Yes")});
        }
    }
    return samples;
}

} // namespace memsample::test
