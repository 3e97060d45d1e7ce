#include "support/corpus.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <thread>

namespace memsample::test {
namespace {

fs::path corpus_folder() {
    return source("tests/workloads/corpus");
}

bool file_has(const char* path, std::string_view text) {
    return run({"grep", "-qF", std::string(text), path}).status == 0;
}

} // namespace

std::string CorpusProgram::obstacle() const {
    const auto has_word = [this](const char* word) { return std::ranges::count(build_command, word) > 0; };
    if (!is_installed(build_command.front())) {
        return build_command.front() + " is not installed";
    }
    if (has_word("-mavx2") && !file_has("/proc/cpuinfo", "avx2")) {
        return "the processor lacks AVX2";
    }
    if ((has_word("-pthread") || has_word("-fopenmp")) && std::thread::hardware_concurrency() < 2) {
        return "there is only one CPU";
    }
    const bool needs_huge_pages = kind == "tlb" || kind == "hot-access" || has_word("-DHUGE=1");
    const char* const setting = "/sys/kernel/mm/transparent_hugepage/enabled";
    return needs_huge_pages && !file_has(setting, "[madvise]") && !file_has(setting, "[always]")
               ? "there are no huge pages"
               : "";
}

void CorpusProgram::build_in(const fs::path& folder) const {
    const Result result = run(build_command + Words{"-g", "-o", fs::absolute(folder / name)}, {corpus_folder()});
    if (result.status != 0) {
        throw Error("cannot build {}: {}", name, result.err);
    }
}

Words CorpusProgram::command(bool is_fixed) const {
    if (kind.empty()) {
        return {"./" + name, name};
    }
    return is_fixed ? Words{"./" + name, "fixed"} : Words{"./" + name};
}

std::vector<CorpusProgram> read_corpus() {
    std::vector<CorpusProgram> programs;
    for (const std::string& line : split(read_file(corpus_folder() / "programs.txt"), '\n')) {
        if (const Words words = line.starts_with('#') ? Words() : split_command(line); words.size() > 2) {
            programs.push_back({words[0], words[1] != "none" ? words[1] : "", {words.begin() + 2, words.end()}});
        }
    }
    return programs;
}

} // namespace memsample::test
