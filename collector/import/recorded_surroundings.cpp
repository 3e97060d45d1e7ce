#include "import/recorded_surroundings.hpp"

#include "os/machine.hpp"
#include "support/units.hpp"

#include <sys/stat.h>

namespace memsample {

std::shared_ptr<const File> RecordedSurroundings::find_without_build_id(const MmapRecord& mapping) const {
    // With --symfs the user vouches for the file. Otherwise it must be the very one, unchanged.
    if (File given =
            symfs_.empty() ? File() : File::try_open(symfs_ / std::filesystem::path(mapping.path).relative_path())) {
        return std::make_shared<const File>(std::move(given));
    }
    struct stat status {};
    const bool is_unchanged = ::stat(mapping.path.c_str(), &status) == 0 && status.st_ino == mapping.inode &&
                              to_nanoseconds(status.st_ctim) <= recorded_by_;
    return is_unchanged ? std::make_shared<const File>(File::try_open(mapping.path)) : nullptr;
}

std::shared_ptr<CodeFile> RecordedSurroundings::code_file(const MmapRecord& mapping) {
    const auto listed = metadata_.build_ids.find(mapping.path);
    const std::string build_id =
        !mapping.build_id.empty() || listed == metadata_.build_ids.end() ? mapping.build_id : listed->second;
    std::shared_ptr<CodeFile>& code = files_[{mapping.path, build_id, mapping.build_id.empty() ? mapping.inode : 0}];
    if (!code) {
        ModuleFiles files{{.path = mapping.path, .build_id = build_id}};
        if (const auto elf = build_id.empty() ? nullptr : finder_.find_binary(files.module)) {
            files.binary = elf->file();
        } else if (build_id.empty() && mapping.path.starts_with('/')) {
            files.binary = find_without_build_id(mapping);
        }
        code = std::make_shared<CodeFile>(std::move(files));
    }
    return code;
}

PerfMapPlace RecordedSurroundings::perf_map_of(std::uint32_t pid) {
    // perf notes its clock only if `-k` chose one.
    const bool shares_clock = metadata_.wall_clock_offset.has_value();
    // Another machine's pids mean nothing here.
    if (symfs_.empty() && metadata_.run.host != host_name({})) {
        return {.shares_clock = shares_clock};
    }
    return {.path = (symfs_.empty() ? "/" : symfs_) / fmt::format("tmp/perf-{}.map", pid),
            .shares_clock = shares_clock};
}

std::vector<std::string> RecordedSurroundings::unverifiable_binaries() const {
    std::vector<std::string> names;
    for (const auto& [key, code] : files_) {
        if (const Module& module = code->files()->module;
            module.id != 0 && module.build_id.empty() && !module.was_read && module.path.starts_with('/')) {
            names.emplace_back(base_name(module.path));
        }
    }
    return names;
}

} // namespace memsample
