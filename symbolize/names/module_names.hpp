#pragma once

#include "elf/symbol_table.hpp"
#include "names/code_search.hpp"
#include "names/file_finder.hpp"

namespace memsample {

class AllocationNamer;

/// Names within one module, from the best files that can be found for it. Offsets are a session's:
/// file offsets for code, and distances from a Region's base for data.
class ModuleNames {
public:
    ModuleNames(const ModuleFiles& files, FileFinder& finder, std::stop_token stop);

    std::vector<SourceFrame> frames_at(std::uint64_t offset, bool with_lines = true);
    /// What the instruction at `offset` accesses.
    TypedPlace type_access(std::uint64_t offset, std::vector<TypeClue> clues);
    /// Gives `namer` the frame of the call at `offset`, and returns what that does.
    bool add_call(AllocationNamer& namer, std::uint64_t offset, CallClues clues);
    /// The variables that overlap the range, with offsets in place of their addresses. The first range of thread-local
    /// data gives all the thread-local variables.
    std::vector<SourceVariable> variables_in(std::int64_t offset, std::uint64_t size);

    // As in code_search.hpp, but with offsets, and with the symbols that the DWARF leaves out.
    void for_each_function(const VisitFunction& visit);
    void for_each_variable(const VisitVariable& visit);
    void find_lines(const LineRange& lines, LineSearch& result, const VisitFile& other_file);

    /// A .dwo file that was needed and not found; empty if there was none.
    std::string missing_split_file() const { return dwarf_ ? dwarf_->missing_split_file() : ""; }

private:
    DwarfIndex* dwarf();
    void to_addresses(TypeClue& clue) const;
    const SourceVariable* global_at(std::uint64_t address);
    void add_variable(const Symbol& symbol, std::vector<SourceVariable>& variables);
    void to_offsets(std::vector<Extent>& code) const;
    const ExtentIndex<SourceVariable>* declarations_for(const Symbol& symbol);

    ModuleFiles files_;
    FileFinder& finder_;
    std::stop_token stop_;
    std::unique_ptr<ElfFile> binary_;
    std::unique_ptr<ElfFile> debug_file_;
    ElfFile* dwarf_file_;
    SymbolTable symbols_;
    std::uint64_t code_shift_;
    bool is_system_library_;
    bool has_given_thread_locals_ = false;
    std::optional<DwarfIndex> dwarf_;
    std::optional<ExtentIndex<SourceVariable>> declarations_;
};

} // namespace memsample
