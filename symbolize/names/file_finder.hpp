#pragma once

#include "elf/supplement.hpp"
#include "model/records.hpp"
#include "names/debuginfod.hpp"

#include <map>
#include <set>

namespace memsample {

struct SearchPaths {
    /// Searched to any depth, by build id.
    std::vector<std::filesystem::path> debug_dirs;
    /// Where the recorded machine's files are, if not at `/`.
    std::filesystem::path symfs;
    /// Without, names come from symbol tables alone, which is quick.
    bool reads_dwarf = true;
};

/// A module, and what is at hand to name it.
struct ModuleFiles {
    Module module;
    std::shared_ptr<const File> binary; ///< may be null
    std::shared_ptr<const File> root;   ///< the process's root folder, if it is not ours; may be null
};

/// Whether two build ids are the same. Old versions of perf pad short ones with zeros.
bool same_build_id(std::string_view left, std::string_view right);

/// Finds the files that belong to a module, and never one from another build. For one thread.
class FileFinder {
public:
    explicit FileFinder(SearchPaths paths) : paths_(std::move(paths)) {}

    bool reads_dwarf() const { return paths_.reads_dwarf; }
    std::unique_ptr<ElfFile> find_binary(const Module& module);
    /// A separate file with DWARF, or failing that with symbols. `binary` may be null.
    std::unique_ptr<ElfFile> find_debug_file(const ModuleFiles& files, const ElfFile* binary,
                                             const std::stop_token& stop);
    /// The file that `link` names. `user` holds the link, and is the module's binary or its debug file.
    std::unique_ptr<ElfFile> find_supplement(const ModuleFiles& files, const ElfFile& user, const SupplementLink& link,
                                             const std::stop_token& stop);

    /// What the user should know of the searches since the last call.
    std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

private:
    using Paths = std::vector<std::filesystem::path>;

    std::filesystem::path root_of(const ModuleFiles& files) const;
    Paths build_id_paths(const std::string& build_id, const std::filesystem::path& root);
    Paths named_paths(const std::filesystem::path& binary, const std::string& name,
                      const std::filesystem::path& root) const;
    std::unique_ptr<ElfFile> download(const std::string& build_id, const std::stop_token& stop);
    void reject(const std::filesystem::path& candidate, const Module& module);

    SearchPaths paths_;
    std::optional<std::multimap<std::string, std::filesystem::path>> debug_dir_files_;
    Debuginfod debuginfod_;
    std::set<std::filesystem::path> rejected_;
    std::vector<std::string> notes_;
};

/// Fills in what identifies `elf`, and how its code is laid out.
void describe_module(Module& module, const ElfFile& elf);

} // namespace memsample
