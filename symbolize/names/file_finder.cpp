#include "names/file_finder.hpp"

#include "support/units.hpp"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>

#include <cstdlib>

namespace memsample {
namespace {

namespace fs = std::filesystem;

constexpr const char* system_debug_dir = "/usr/lib/debug";

fs::path under(const fs::path& root, const fs::path& path) {
    return root.empty() ? path : root / path.relative_path();
}

std::uint32_t crc_of(const File& file) {
    std::uint32_t crc = 0;
    for (std::uint64_t offset = 0; offset < file.size(); offset += mib) {
        const Bytes bytes = file.read_at(offset, mib);
        crc = libdeflate_crc32(crc, bytes.data(), bytes.size());
    }
    return crc;
}

/// Keys a build id so that zero padding makes no difference.
std::string_view unpadded(std::string_view build_id) {
    return build_id.substr(0, build_id.find_last_not_of('0') + 1);
}

std::multimap<std::string, fs::path> index_by_build_id(const std::vector<fs::path>& directories) {
    std::multimap<std::string, fs::path> files;
    for (const fs::path& directory : directories) {
        std::error_code error;
        for (fs::recursive_directory_iterator entry(directory, fs::directory_options::skip_permission_denied, error),
             end;
             !error && entry != end; entry.increment(error)) {
            if (const auto elf = ElfFile::open(entry->path())) {
                files.emplace(unpadded(debug_id_of(*elf)), entry->path());
            }
        }
    }
    return files;
}

bool is_same_binary(const Module& module, const ElfFile& elf) {
    Module found;
    describe_module(found, elf);
    if (!module.build_id.empty() || module.was_read) {
        return module.build_id.empty() ? found.file_size == module.file_size && found.file_time == module.file_time
                                       : same_build_id(found.build_id, module.build_id);
    }
    return false;
}

} // namespace

bool same_build_id(std::string_view left, std::string_view right) {
    return !left.empty() && !right.empty() && unpadded(left) == unpadded(right);
}

void describe_module(Module& module, const ElfFile& elf) {
    module.build_id = elf.build_id();
    module.file_size = elf.file()->size();
    module.file_time = elf.file()->change_time();
    if (const Segment* code = elf.code_segment()) {
        module.was_read = true;
        module.code_shift = static_cast<std::int64_t>(code->address - code->offset);
    }
}

fs::path FileFinder::root_of(const ModuleFiles& files) const {
    return files.root ? fs::path(fmt::format("/proc/self/fd/{}", files.root->descriptor())) : paths_.symfs;
}

FileFinder::Paths FileFinder::build_id_paths(const std::string& build_id, const fs::path& root) {
    Paths paths;
    if (build_id.size() < 4 || build_id.find_first_not_of("0123456789abcdef") != std::string::npos) {
        return paths;
    }
    if (!debug_dir_files_) {
        debug_dir_files_ = index_by_build_id(paths_.debug_dirs);
    }
    for (auto [entry, end] = debug_dir_files_->equal_range(std::string(unpadded(build_id))); entry != end; ++entry) {
        paths.push_back(entry->second);
    }
    const std::string stem = fmt::format(".build-id/{}/{}", build_id.substr(0, 2), build_id.substr(2));
    Paths directories = paths_.debug_dirs;
    directories.insert(directories.end(), {under(root, system_debug_dir), system_debug_dir});
    for (const fs::path& directory : directories) {
        paths.push_back(directory / (stem + ".debug"));
    }
    const char* const cache = std::getenv("PERF_BUILDID_DIR");
    if (const char* const home = std::getenv("HOME"); cache != nullptr || home != nullptr) {
        const fs::path entry = (cache != nullptr ? fs::path(cache) : fs::path(home) / ".debug") / stem;
        paths.insert(paths.end(), {entry / "debug", entry / "elf", entry / "vdso", entry});
    }
    return paths;
}

FileFinder::Paths FileFinder::named_paths(const fs::path& binary, const std::string& name, const fs::path& root) const {
    const fs::path folder = binary.parent_path();
    Paths paths{under(root, folder / name), under(root, folder / ".debug" / name),
                under(root, under(system_debug_dir, folder / name))};
    for (const fs::path& directory : paths_.debug_dirs) {
        paths.insert(paths.end(), {directory / name, under(directory, folder / name)});
    }
    return paths;
}

void FileFinder::reject(const fs::path& candidate, const Module& module) {
    if (rejected_.insert(candidate).second) {
        notes_.push_back(fmt::format("{} was not used: it is from another build than the {} that ran{}.",
                                     candidate.string(), base_name(module.path),
                                     module.build_id.empty() ? "" : ", whose build id is " + module.build_id));
    }
}

std::unique_ptr<ElfFile> FileFinder::download(const std::string& build_id, const std::stop_token& stop) {
    const bool timed_out_before = debuginfod_.timed_out();
    auto elf = ElfFile::open(std::make_shared<const File>(debuginfod_.fetch(build_id, stop)));
    if (debuginfod_.timed_out() && !timed_out_before) {
        notes_.emplace_back("debuginfod timed out, so some names may be missing; `memsample symbolize` tries again.");
    }
    return elf && same_build_id(debug_id_of(*elf), build_id) ? std::move(elf) : nullptr;
}

std::unique_ptr<ElfFile> FileFinder::find_binary(const Module& module) {
    Paths named;
    if (module.path.starts_with('/')) {
        named.push_back(under(paths_.symfs, module.path));
        if (!paths_.symfs.empty()) {
            named.insert(named.end(), {paths_.symfs / base_name(module.path), module.path});
        }
        for (const fs::path& directory : paths_.debug_dirs) {
            named.push_back(directory / base_name(module.path));
        }
    }
    const auto has_code = [](const ElfFile& elf) {
        return elf.code_segment() != nullptr && (elf.section(".text") != nullptr || elf.debug_info_size() == 0);
    };
    Paths mismatched;
    for (const fs::path& path : named) {
        if (auto elf = ElfFile::open(path); elf && has_code(*elf)) {
            if (is_same_binary(module, *elf)) {
                return elf;
            }
            mismatched.push_back(path);
        }
    }
    for (const fs::path& path : build_id_paths(module.build_id, paths_.symfs)) {
        if (auto elf = ElfFile::open(path); elf && has_code(*elf) && is_same_binary(module, *elf)) {
            return elf;
        }
    }
    if (!mismatched.empty() && (!module.build_id.empty() || module.was_read)) {
        reject(mismatched.front(), module);
    }
    return nullptr;
}

std::unique_ptr<ElfFile> FileFinder::find_debug_file(const ModuleFiles& files, const ElfFile* binary,
                                                     const std::stop_token& stop) {
    const Module& module = files.module;
    const fs::path root = root_of(files);
    Paths candidates = build_id_paths(module.build_id, root);
    GElf_Word crc = 0;
    const char* const link = binary != nullptr ? dwelf_elf_gnu_debuglink(binary->handle(), &crc) : nullptr;
    if (module.path.starts_with('/')) {
        const std::string name =
            link != nullptr ? std::string(base_name(link)) : std::string(base_name(module.path)) + ".debug";
        std::ranges::move(named_paths(module.path, name, root), std::back_inserter(candidates));
    }
    std::unique_ptr<ElfFile> symbols_only;
    for (const fs::path& path : candidates) {
        auto elf = ElfFile::open(path);
        if (!elf) {
            continue;
        }
        if (module.build_id.empty() ? link == nullptr || crc_of(*elf->file()) != crc
                                    : !same_build_id(elf->build_id(), module.build_id)) {
            reject(path, module);
        } else if (elf->debug_info_size() > 0) {
            return elf;
        } else if (elf->section(".symtab") != nullptr) {
            symbols_only = std::move(elf);
        }
    }
    auto downloaded = download(module.build_id, stop);
    return downloaded ? std::move(downloaded) : std::move(symbols_only);
}

std::unique_ptr<ElfFile> FileFinder::find_supplement(const ModuleFiles& files, const ElfFile& user,
                                                     const SupplementLink& link, const std::stop_token& stop) {
    const fs::path root = root_of(files);
    std::error_code ignored;
    const fs::path user_folder =
        fs::read_symlink(fmt::format("/proc/self/fd/{}", user.file()->descriptor()), ignored).parent_path();
    // A relative link was made before the debug info was split off or installed, so it may hold for either folder.
    // The files may also have been copied together, or into the folder where distributions keep supplements.
    const fs::path name = fs::path(link.path).filename();
    Paths candidates;
    for (const fs::path& path : {user_folder / link.path, fs::path(files.module.path).parent_path() / link.path,
                                 user_folder / name, fs::path(system_debug_dir) / ".dwz" / name}) {
        candidates.insert(candidates.end(), {under(root, path), path});
    }
    std::ranges::move(build_id_paths(link.id, root), std::back_inserter(candidates));
    for (const fs::path& path : candidates) {
        if (auto elf = ElfFile::open(path); elf && same_build_id(debug_id_of(*elf), link.id)) {
            return elf;
        }
    }
    auto downloaded = download(link.id, stop);
    if (!downloaded && rejected_.insert(link.path).second) {
        notes_.push_back(fmt::format("{}, which holds a part of the debug info of {}, was not found or is from another "
                                     "build, so inlined functions and types may lack names.",
                                     link.path, base_name(files.module.path)));
    }
    return downloaded;
}

} // namespace memsample
