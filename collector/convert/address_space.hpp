#pragma once

#include "convert/code_file.hpp"

namespace memsample {

struct Mapping {
    enum class Kind : std::uint8_t {
        anonymous,
        reserved, ///< anonymous, and not accessible
        heap,
        arena, ///< a heap that glibc's malloc made for threads
        main_stack,
        thread_stack,
        named, ///< a file, or something like [vdso]
    };

    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    Kind kind = Kind::anonymous;
    std::string name;
    std::shared_ptr<CodeFile> code; ///< null unless it is executable
    bool grows = false;             ///< it was cut from a reservation, and may take more of it
    bool remnant = false;           ///< another mapping replaced a part of it, so the rest may be long gone

    // How samples here are stored. These are filled in at the first one.
    Id region = 0;
    bool region_is_current = false;
    std::uint32_t stack_owner = 0;
    std::shared_ptr<CodeFile> image; ///< whose variables may lie here
    std::uint64_t image_base = 0;

    /// For code: an instruction's address minus its offset.
    std::uint64_t code_base() const { return kind == Kind::named ? start - offset : 0; }
};

/// One process's mappings, as of the last record. The kernel reports no munmap, so a mapping
/// stays until another replaces it.
class AddressSpace {
public:
    /// `code` is null unless the mapping is executable.
    void add(const MmapRecord& record, std::shared_ptr<CodeFile> code);

    /// Null if nothing is known to be there. The result lasts until the next add or split.
    Mapping* find(std::uint64_t address);
    /// As find, but the main stack also owns the room into which it may grow.
    Mapping* find_data(std::uint64_t address);
    /// The code mapping of the binary whose data `mapping` may hold; null if there is none.
    const Mapping* code_for_data(const Mapping& mapping) const;
    std::vector<const Mapping*> code_mappings() const;
    void split_at(std::uint64_t address);

    /// The copy that a forked child starts with.
    AddressSpace forked(const std::shared_ptr<CodeFile>& anonymous_code) const;

    /// Forgets how samples here were stored, for the next file of a rotation.
    void forget_regions();

private:
    void replace(Mapping mapping);
    bool keep_merged_neighbours(Mapping& mapping);
    void recognise_allocator_patterns(Mapping& mapping);

    std::map<std::uint64_t, Mapping> mappings_; ///< by start
    std::uint64_t program_code_end_ = 0;
    bool has_heap_ = false;
};

/// Whether the kernel's name for a mapping stands for plain memory.
bool is_anonymous(std::string_view path);

/// The record's path, but shared memory that has no file is named by its inode, which all its processes see.
std::string mapping_name(const MmapRecord& record);

} // namespace memsample
