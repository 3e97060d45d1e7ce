#pragma once

#include "convert/code_file.hpp"
#include "names/code_search.hpp"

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
    std::uint64_t inode = 0;
    std::uint64_t time = 0;         ///< when it was mapped or, once it has been, unmapped
    std::shared_ptr<CodeFile> code; ///< null unless it is executable
    bool grows = false;             ///< it was cut from a reservation, and may take more of it
    bool remnant = false;           ///< another mapping replaced a part of it, so the rest may be long gone
    bool may_be_stack = false;      ///< a thread was started just after it was mapped

    // How samples here are stored. These are filled in at the first one.
    std::uint32_t generation = 0; ///< of the address space that filled them in
    Id region = 0;
    bool region_is_current = false;
    std::uint64_t former_start = 0; ///< that its region still has, though that part was unmapped; 0 if it wasn't
    std::uint32_t stack_owner = 0;
    bool owner_has_ended = false;
    std::shared_ptr<CodeFile> image; ///< whose variables may lie here
    std::uint64_t image_base = 0;

    /// For code: an instruction's address minus its offset.
    std::uint64_t code_base() const { return kind == Kind::named ? start - offset : 0; }
};

/// Where a binary's code was mapped before something else took its place.
struct FormerCode {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t base = 0; ///< an address minus its offset
    std::string name;
    std::uint64_t inode = 0;
    std::weak_ptr<CodeFile> code; ///< it is at hand, and an unloaded library is not kept open for this
};

/// What `mapping` says of the addresses that it shares with `range`.
Mapping part_of(Mapping mapping, Extent range);

/// Whether the kernel's name for a mapping stands for plain memory.
bool is_anonymous(std::string_view path);

/// The record's path, but shared memory that has no file is named by its inode, which all its processes see.
std::string mapping_name(const MmapRecord& record);

} // namespace memsample
