#pragma once

#include "names/file_finder.hpp"
#include "names/source_names.hpp"
#include "names/type_clue.hpp"
#include "store/session_writer.hpp"

#include <list>
#include <unordered_map>

namespace memsample {

class ModuleNames;

/// Data is named a stretch at a time, so that a large array needs few lookups.
inline constexpr std::int64_t data_stretch_bytes = 1024;

constexpr std::int64_t data_stretch_of(std::uint64_t offset) {
    return static_cast<std::int64_t>(offset) & -data_stretch_bytes;
}

/// One frame of an allocation's call chain.
struct AllocatingCall {
    std::shared_ptr<const ModuleFiles> files; ///< null in a runtime library, whose debug info is slow to read
    std::uint64_t offset = 0;
    std::shared_ptr<const CallClues> clues;
};

/// Looks up names and writes them into a session. It can be slow, and is for one thread.
class Namer {
public:
    /// `first_text` and `first_type` are the first ids that the session doesn't use yet. A stop ends downloads.
    Namer(SessionWriter& writer, SearchPaths paths, Id first_text, Id first_type, std::stop_token stop);
    ~Namer();

    std::vector<SourceFrame> find_frames(const ModuleFiles& files, std::uint64_t offset, bool with_lines = true);
    void write_frames(Id site, const std::vector<SourceFrame>& frames);
    void write_site_type(const ModuleFiles& files, Id site, std::uint64_t offset, std::vector<TypeClue> clues);
    /// `frames` are those of `call`, innermost first. It writes nothing if the debug info tells nothing.
    void write_block_description(Id call, std::span<const AllocatingCall> frames);

    /// The variables in one stretch, but for those that it has already given.
    std::vector<SourceVariable> find_variables(const ModuleFiles& files, std::int64_t stretch);
    void write_variable(Id module, const SourceVariable& variable);

    /// What the user should know of the lookups since the last call.
    std::vector<std::string> take_notes();

private:
    struct OpenModule;

    OpenModule& open(const ModuleFiles& files);
    Id intern(const std::string& text);
    Id write_type(const SourceType* type);

    SessionWriter& writer_;
    FileFinder finder_;
    std::stop_token stop_;
    std::list<OpenModule> modules_; ///< the most recently used first
    std::unordered_map<std::string, Id> texts_;
    std::size_t text_bytes_ = 0;
    Id next_text_;
    Id next_type_;
    /// Every unit has a copy of a type. They are told apart by name, size and members.
    std::unordered_map<std::size_t, Id> types_;
    std::vector<std::string> notes_;
};

} // namespace memsample
