#include "calibrate/saved_calibration.hpp"

#include "os/machine.hpp"
#include "protocol/channel.hpp"
#include "store/session.hpp"
#include "store/session_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace memsample {

std::filesystem::path calibration_path(const SystemRoot& root, const std::vector<Cache>& caches) {
    const auto folder_in = [](const char* variable) {
        const char* const value = std::getenv(variable);
        return std::filesystem::path(value != nullptr && value[0] == '/' ? value : "");
    };
    std::filesystem::path folder = folder_in("XDG_CACHE_HOME");
    if (folder.empty() && folder_in("HOME").empty()) {
        return {};
    }
    folder = folder.empty() ? folder_in("HOME") / ".cache" : folder;
    std::string kind = fmt::format("{} {}", cpu_model(root), is_virtual_machine(root));
    for (const Cache& cache : caches) {
        kind += fmt::format(" {}", cache.size);
    }
    return folder / "memsample" / fmt::format("calibration-{:016x}", agent::hash_path(kind));
}

void save_calibration(const std::filesystem::path& path, const Calibration& calibration) {
    if (path.empty()) {
        throw Error("there is no folder to keep it in; set HOME or XDG_CACHE_HOME");
    }
    std::filesystem::create_directories(path.parent_path());
    // A recorder may read it at any time, so it appears whole.
    const std::filesystem::path unfinished = fmt::format("{}.{}", path.string(), ::getpid());
    File file(::open(unfinished.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    if (!file) {
        throw Error("cannot write {}: {}", path.string(), errno_text());
    }
    SessionWriter writer(ChunkWriter(std::move(file), no_size_limit));
    writer.add(calibration);
    writer.close();
    if (const int error = writer.totals().write_error; error != 0) {
        std::filesystem::remove(unfinished);
        throw Error("cannot write {}: {}", path.string(), errno_text(error));
    }
    std::filesystem::rename(unfinished, path);
}

std::optional<Calibration> load_calibration(const std::filesystem::path& path) try {
    return Session(File::open(path), path.string()).tables().calibration;
} catch (const Error&) {
    return std::nullopt;
}

} // namespace memsample
