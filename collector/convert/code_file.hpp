#pragma once

#include "elf/code_layout.hpp"
#include "names/file_finder.hpp"
#include "names/jit_dump.hpp"
#include "names/kernel_symbols.hpp"
#include "names/perf_map.hpp"
#include "os/tasks.hpp"
#include "python/interpreter.hpp"

namespace memsample {

inline constexpr std::string_view kernel_module = "[kernel]";

/// A binary that some process mapped as code, or one process's anonymous code.
class CodeFile {
public:
    /// `files.binary` may be null, and `files.module.id` is 0 until a sample needs the module.
    explicit CodeFile(ModuleFiles files);

    /// Anonymous code. Its offsets are addresses, and its bytes are in the process.
    static std::shared_ptr<CodeFile> anonymous(std::uint32_t pid);

    const std::shared_ptr<ModuleFiles>& files() const { return files_; }
    /// Gives it its id in one session. Whoever still writes an earlier session keeps the `files` of that.
    void number(std::uint64_t session, Id id);
    bool is_numbered_in(std::uint64_t session) const { return session_ == session; }
    /// The process whose anonymous code this is; 0 for a binary.
    std::uint32_t anonymous_pid() const { return anonymous_pid_; }
    /// Null if the binary is not at hand.
    const ElfFile* elf() const { return elf_.get(); }
    /// False also for a file that holds only a copy of a binary's first pages.
    bool is_binary() const;
    CodeLayout* layout();
    /// With which the layout looks for a separate debug file, if it comes to need one.
    void set_finder(std::shared_ptr<FileFinder> finder) { finder_ = std::move(finder); }
    /// None unless CPython is in it.
    const std::optional<python::Exports>& python_exports();
    /// The start of the function at a file offset, if that is of a language's standard library, other than C's.
    std::optional<std::uint64_t> standard_function_at(std::uint64_t offset);

    /// Where the binary's segments lie if file offset 0 of its code is at `base`; none if that is not known.
    std::optional<std::pair<std::uint64_t, std::uint64_t>> image_at(std::uint64_t base) const;

    std::shared_ptr<JitDump> jit_dump; ///< that names anonymous code; null if there is none

private:
    std::shared_ptr<ModuleFiles> files_;
    std::uint64_t session_ = 0;
    std::uint32_t anonymous_pid_ = 0;
    std::unique_ptr<ElfFile> elf_;
    std::shared_ptr<FileFinder> finder_;
    std::optional<CodeLayout> layout_;
    std::optional<std::optional<python::Exports>> python_exports_;
    std::optional<ExtentIndex<FunctionExtent>> standard_functions_;
};

/// What a recording's records can't tell: a live machine knows much of it, and a file's reader little.
class Surroundings {
public:
    virtual ~Surroundings() = default;

    /// The binary behind an executable mapping. Never null.
    virtual std::shared_ptr<CodeFile> code_file(const MmapRecord& mapping) = 0;
    /// The process's mappings as they are now.
    virtual std::vector<MmapRecord> current_mappings(std::uint32_t /*pid*/) { return {}; }
    virtual std::vector<MappedPages> mapped_pages(std::uint32_t /*pid*/) { return {}; }
    /// Fewer bytes where they can't be read.
    virtual Bytes read_memory(std::uint32_t /*pid*/, std::uint64_t /*address*/, std::size_t /*size*/) { return {}; }
    /// Where the thread keeps its list of robust mutexes; 0 if that is not known.
    virtual std::uint64_t robust_list_of(std::uint32_t /*tid*/) { return 0; }
    virtual PerfMapPlace perf_map_of(std::uint32_t pid) = 0;
    /// As it is now; none if it has gone.
    virtual std::optional<TaskIdentity> identity(std::uint32_t /*tid*/) { return std::nullopt; }
    /// As it was just after the process's latest exec, if that was seen.
    virtual std::optional<TaskIdentity> identity_at_exec(std::uint32_t /*pid*/) { return std::nullopt; }
    virtual std::string user_name(std::uint32_t uid) { return std::to_string(uid); }
    virtual bool is_recorder(std::uint32_t /*pid*/) const { return false; }
    /// May be null.
    virtual std::shared_ptr<KernelSymbols> kernel_symbols() { return nullptr; }
};

} // namespace memsample
