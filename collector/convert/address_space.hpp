#pragma once

#include "convert/address_set.hpp"
#include "convert/mapping.hpp"

namespace memsample {

/// One process's mappings, as of the last record or note. The kernel reports no munmap, so unless an agent does, a
/// mapping stays until another replaces it. Each change costs the logarithm of their number for each one that it ends.
class AddressSpace {
public:
    /// `code` is null unless the mapping is executable. Returns the parts of earlier mappings that it took the place
    /// of, where those were surely other memory.
    std::vector<Mapping> add(const MmapRecord& record, std::shared_ptr<CodeFile> code, std::uint64_t time = 0);
    /// Returns the parts that were in `range`. A note can come late, so what was mapped after `time` stays.
    std::vector<Mapping> remove(Extent range, std::uint64_t time);
    /// After an mremap, which the kernel doesn't report. `source` lay from `old_start` on, and now fills `range`.
    void add_moved(const std::vector<Mapping>& source, std::uint64_t old_start, Extent range, std::uint64_t time);
    /// For a block that has just been allocated. Where no mapping can be holding it, realloc has moved one there.
    void ensure_mapped(Extent range, std::uint64_t time);

    /// Null if nothing is known to be there. The result lasts until the mappings change, or are forked.
    Mapping* find(std::uint64_t address);
    /// As find, but the main stack also owns the room into which it may grow.
    Mapping* find_data(std::uint64_t address);
    /// What was still there at `time`, and has lately been removed. One thread's accesses can reach the recorder
    /// after another thread's munmap.
    Mapping* find_unmapped(std::uint64_t address, std::uint64_t time);
    /// The code mapping of the binary whose data `mapping` may hold; null if there is none.
    const Mapping* code_for_data(const Mapping& mapping) const;
    std::vector<Mapping> binary_code_mappings() const;
    void split_at(std::uint64_t address);

    /// From glibc 2.42 on, a stack's guard can be a mark in the page tables, so the stack looks like any other mapping.
    /// What hints at it is that its thread starts next.
    void note_start_of_thread();
    void note_end_of_thread(std::uint32_t tid, std::uint64_t stack_pointer);

    // For CopiedCode. A binary's code is remembered by itself when it is unmapped or replaced.
    std::vector<FormerCode> former_code_in(Extent range) const;
    void remember_code(FormerCode code);
    void forget_former_code(Extent range) { former_code_.clear(range); }
    /// Puts `code` in place of any other code in its range. What is not code stays.
    void change_code(const Mapping& code);

    /// The copy that a forked child starts with. It takes constant time.
    AddressSpace forked(const std::shared_ptr<CodeFile>& anonymous_code) const;

    /// Forgets how samples here were stored, for the next file of a rotation.
    void forget_regions() { ++generation_; }

private:
    Mapping* bring_up_to_date(Mapping* mapping) const;
    Mapping cut(const Mapping& mapping, Extent range);
    std::vector<Mapping> replace(Mapping mapping);
    void rename_if_start_is_taken(Extent range);
    bool keep_merged_neighbours(Mapping& mapping);
    void recognise_allocator_patterns(Mapping& mapping);

    RangeTree<Mapping> mappings_;
    RangeTree<Mapping> unmapped_; ///< it overlaps none of the above, and is emptied now and then
    std::uint64_t unmapped_count_ = 0;
    RangeTree<FormerCode> former_code_; ///< this is emptied now and then too
    std::uint64_t former_code_count_ = 0;

    // Where mappings of three sorts lie, so that a run of them is passed in one step.
    AddressSet mergeable_;
    AddressSet mergeable_reserved_;
    AddressSet binary_code_;

    // A fork or a rotation only starts a new generation. Each mapping catches up when it is next found.
    std::uint32_t generation_ = 0;
    std::uint32_t first_own_generation_ = 0;
    std::shared_ptr<CodeFile> forked_anonymous_code_;

    std::uint64_t program_code_end_ = 0;
    std::uint64_t newest_plain_ = 0; ///< where that mapping starts; 0 if a thread has started since
    bool has_heap_ = false;
};

} // namespace memsample
