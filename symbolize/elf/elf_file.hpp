#pragma once

#include "support/file.hpp"

#include <memory>
#include <optional>

struct Dwarf;
struct Elf;
struct Elf_Scn;

namespace memsample {

struct Segment {
    std::uint64_t address = 0;
    std::uint64_t memory_size = 0;
    std::uint64_t offset = 0;
    std::uint64_t file_size = 0;
    bool executable = false;
};

/// An ELF file, for one thread. It reads and never maps, so a file that shrinks can't crash the reader.
class ElfFile {
public:
    /// Null if the file isn't ELF. Several ElfFiles, on several threads, may share one File.
    static std::unique_ptr<ElfFile> open(std::shared_ptr<const File> file);
    static std::unique_ptr<ElfFile> open(const std::filesystem::path& path);
    /// A file that is only in memory, and so has no `file()`.
    static std::unique_ptr<ElfFile> from_image(Bytes image);

    ElfFile(std::shared_ptr<const File> file, Elf* elf);
    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;
    ~ElfFile();

    Elf* handle() const { return elf_; }
    const std::shared_ptr<const File>& file() const { return file_; }

    /// Hexadecimal; empty if there is none.
    std::string build_id() const;
    bool is_x86() const;
    bool is_64_bit() const;

    /// Null unless the section has contents in this file.
    Elf_Scn* section(std::string_view name) const;
    /// As they are in the file; empty if there is no such section.
    ByteSpan contents(std::string_view name) const;
    /// Likewise, but uncompressed, and also found under GNU's older name, `.zdebug_*`. Changes stay in memory.
    std::span<std::uint8_t> debug_contents(std::string_view name);
    /// For libdw's eyes. A null section is skipped.
    void replace_contents(Elf_Scn* section, Bytes bytes);
    /// The uncompressed size of .debug_info.
    std::uint64_t debug_info_size() const;
    /// Loads all debug sections. Null if there are none; otherwise it needs `dwarf_end`.
    Dwarf* begin_dwarf();

    const std::vector<Segment>& segments() const { return segments_; }
    /// The link-time address of a file offset in an executable segment.
    std::optional<std::uint64_t> code_address(std::uint64_t offset) const;
    /// The first executable segment; null if there is none.
    const Segment* code_segment() const;

private:
    void expand_section(Elf_Scn* section);

    Bytes image_;
    std::shared_ptr<const File> file_;
    Elf* elf_;
    std::vector<Segment> segments_;
    std::vector<Bytes> replaced_contents_;
};

/// Makes libdw throw std::bad_alloc, where its own handler would exit the process.
void throw_on_lack_of_memory(Dwarf* dwarf);

} // namespace memsample
