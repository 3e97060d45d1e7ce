#include "convert/address_space.hpp"

#include "support/units.hpp"

#include <sys/mman.h>

namespace memsample {
namespace {

using Kind = Mapping::Kind;

Kind kind_of(const MmapRecord& record) {
    if (record.path == "[heap]") {
        return Kind::heap;
    }
    if (record.path == "[stack]") {
        return Kind::main_stack;
    }
    if (!is_anonymous(record.path)) {
        return Kind::named;
    }
    return record.protection == PROT_NONE ? Kind::reserved : Kind::anonymous;
}

/// Whether the kernel would report it as one with plain memory that is mapped beside it.
bool can_merge(const Mapping& mapping) {
    return !mapping.remnant && !mapping.code && (mapping.kind == Kind::anonymous || mapping.kind == Kind::arena);
}

bool is_in_use(const Mapping& stack) {
    return stack.stack_owner != 0 && !stack.owner_has_ended;
}

/// The same memory, as a mapping of which nothing has been learnt yet.
Mapping moved_by(const Mapping& old, std::uint64_t distance, std::uint64_t time) {
    return {.start = old.start + distance,
            .end = old.end + distance,
            .offset = old.offset,
            .kind = old.kind == Kind::named || old.kind == Kind::reserved ? old.kind : Kind::anonymous,
            .name = old.name,
            .inode = old.inode,
            .time = time,
            .code = old.code};
}

/// Plain memory that moves in one call is one mapping from then on, however it was put together.
bool continues(const Mapping& lower, const Mapping& upper) {
    return lower.end == upper.start && lower.kind == upper.kind && lower.kind != Kind::named &&
           lower.name == upper.name && lower.code == upper.code;
}

} // namespace

Mapping* AddressSpace::bring_up_to_date(Mapping* mapping) const {
    if (mapping == nullptr || mapping->generation == generation_) {
        return mapping;
    }
    if (mapping->generation < first_own_generation_) {
        mapping->stack_owner = 0;
        if (mapping->code && mapping->code->anonymous_pid() != 0) {
            mapping->code = forked_anonymous_code_;
        }
    }
    mapping->region = 0;
    mapping->region_is_current = false;
    mapping->generation = generation_;
    return mapping;
}

Mapping* AddressSpace::find(std::uint64_t address) {
    return bring_up_to_date(mappings_.edit(address));
}

Mapping* AddressSpace::find_data(std::uint64_t address) {
    // The fault that grows a stack is sampled before the growth is reported.
    constexpr std::uint64_t stack_room = 64 * mib;
    if (Mapping* const mapping = find(address)) {
        return mapping;
    }
    const Mapping* const above = mappings_.from(address);
    return above != nullptr && above->kind == Kind::main_stack && above->start - address < stack_room
               ? find(above->start)
               : nullptr;
}

Mapping* AddressSpace::find_unmapped(std::uint64_t address, std::uint64_t time) {
    const Mapping* const mapping = unmapped_.at(address);
    return mapping != nullptr && time <= mapping->time ? bring_up_to_date(unmapped_.edit(address)) : nullptr;
}

void AddressSpace::split_at(std::uint64_t address) {
    if (Mapping* const lower = find(address); lower != nullptr && lower->start < address) {
        Mapping upper = part_of(*lower, {address, lower->end});
        lower->end = address;
        mappings_.insert(std::move(upper));
    }
}

void AddressSpace::note_start_of_thread() {
    if (Mapping* const newest = find(std::exchange(newest_plain_, 0))) {
        newest->may_be_stack = true;
    }
}

void AddressSpace::note_end_of_thread(std::uint32_t tid, std::uint64_t stack_pointer) {
    if (Mapping* const stack = find(stack_pointer); stack != nullptr && stack->stack_owner == tid) {
        stack->owner_has_ended = true;
    }
}

Mapping AddressSpace::cut(const Mapping& mapping, Extent range) {
    Mapping part = mappings_.cut(mapping, range);
    bring_up_to_date(&part);
    if (part.code && part.code->is_binary() && part.kind == Kind::named) {
        remember_code({part.start, part.end, part.code_base(), part.name, part.inode, part.code});
    }
    for (AddressSet* const set : {&mergeable_, &mergeable_reserved_, &binary_code_}) {
        set->remove({part.start, part.end});
    }
    return part;
}

/// Plain memory is named by its start, and keeps that name when it is trimmed, until a newcomer could get the same.
void AddressSpace::rename_if_start_is_taken(Extent range) {
    if (const Mapping* const above = mappings_.from(range.end);
        above != nullptr && above->former_start != 0 && above->former_start < range.end) {
        Mapping& renamed = *find(above->start);
        renamed.region = 0;
        renamed.region_is_current = false;
        renamed.former_start = 0;
    }
}

std::vector<Mapping> AddressSpace::replace(Mapping mapping) {
    const Extent range{mapping.start, mapping.end};
    for (const std::uint64_t edge : {range.begin, range.end}) {
        if (Mapping* const old = find(edge); old != nullptr && old->start < edge && old->kind == Kind::anonymous) {
            old->remnant = true;
            mergeable_.remove({old->start, old->end});
        }
    }
    std::vector<Mapping> displaced;
    while (const Mapping* const next = mappings_.first_in(range)) {
        // A file's name changes when it is deleted, and an overlay's has two inodes. Neither alone is proof.
        if (Mapping old = cut(*next, range); old.inode != mapping.inode && old.name != mapping.name) {
            displaced.push_back(std::move(old));
        }
    }
    unmapped_.clear(range);
    rename_if_start_is_taken(range);
    if (can_merge(mapping)) {
        mergeable_.add(range);
    } else if (mapping.kind == Kind::reserved) {
        mergeable_reserved_.add(range);
    } else if (mapping.code && mapping.kind == Kind::named) {
        binary_code_.add(range);
    }
    mapping.generation = generation_;
    mappings_.insert(std::move(mapping));
    return displaced;
}

/// The kernel reports a new mapping together with the neighbours that it merged it with. This takes
/// those off both ends, so that two large blocks stay two objects. False if nothing new is left.
bool AddressSpace::keep_merged_neighbours(Mapping& mapping) {
    const AddressSet& neighbours = mapping.kind == Kind::reserved ? mergeable_reserved_ : mergeable_;
    // Only whole neighbours count: one that reaches beyond the new mapping was not merged with it.
    // A stack counts as the highest only while its thread lives: the C library unmaps it later, and no hook sees that.
    if (const Mapping* const top = find(mapping.end - 1);
        top != nullptr && top->end == mapping.end && (top->kind != Kind::thread_stack || is_in_use(*top))) {
        if (const Extent run = neighbours.run_at(top->start); run.begin < run.end) {
            const Mapping& lowest = *mappings_.at(std::max(run.begin, mapping.start));
            mapping.end = lowest.start >= mapping.start ? lowest.start : lowest.end;
        }
    }
    const std::uint64_t reported_start = mapping.start;
    if (const Mapping* const stack = mappings_.at(mapping.start);
        stack != nullptr && stack->kind == Kind::thread_stack && mapping.kind != Kind::reserved &&
        stack->start == mapping.start && stack->end <= mapping.end) {
        mapping.start = stack->end;
    }
    if (const Extent run = neighbours.run_at(mapping.start);
        mapping.start < std::min(run.end, mapping.end) && mappings_.at(mapping.start)->start == mapping.start) {
        const Mapping& highest = *mappings_.at(std::min(run.end, mapping.end) - 1);
        mapping.start = highest.end <= mapping.end ? highest.end : highest.start;
    }
    if (mapping.start == mapping.end) {
        return false;
    }
    const Mapping* const below = mapping.start > reported_start ? find(mapping.start - 1) : nullptr;
    if (const Mapping* const under = mappings_.at(mapping.start);
        below != nullptr && below->grows && under != nullptr && under->kind == Kind::reserved) {
        const Mapping added = std::exchange(mapping, *below);
        mapping.end = added.end;
        mapping.time = added.time;
        mapping.region_is_current = false;
    }
    return true;
}

void AddressSpace::recognise_allocator_patterns(Mapping& mapping) {
    constexpr std::uint64_t largest_guard = 64 * kib;
    constexpr std::uint64_t arena_size = 64 * mib;
    constexpr std::uint64_t heap_randomisation = 1056 * mib;
    const Mapping* const under = find(mapping.start);
    if (under != nullptr && under->kind == Kind::reserved) {
        const std::uint64_t guard = mapping.start - under->start;
        if (guard > 0 && guard <= largest_guard && under->end == mapping.end) {
            mapping.kind = Kind::thread_stack;
            return;
        }
        mapping.grows = true;
        const std::uint64_t reservation = under->end - under->start;
        if (mapping.start % arena_size == 0 && (reservation == arena_size || reservation == 2 * arena_size)) {
            mapping.kind = Kind::arena;
        }
    } else if (!has_heap_ && program_code_end_ != 0 && find(mapping.start - 1) == nullptr && under == nullptr) {
        // Newer kernels call the heap anonymous until it has grown once. It is the first
        // mapping that stands alone, a short random way above the program.
        const Mapping* const below = mappings_.before(mapping.start);
        const Mapping* const program = below != nullptr ? code_for_data(*below) : nullptr;
        if (program != nullptr && program->end == program_code_end_ &&
            mapping.start - below->end < heap_randomisation && find(mapping.end) == nullptr) {
            mapping.kind = Kind::heap;
        }
    }
}

std::vector<Mapping> AddressSpace::add(const MmapRecord& record, std::shared_ptr<CodeFile> code, std::uint64_t time) {
    Mapping mapping{record.start, record.start + record.size, record.offset, kind_of(record)};
    if (mapping.end <= mapping.start) {
        return {};
    }
    mapping.inode = record.inode;
    mapping.time = time;
    mapping.name = mapping.kind == Kind::named || record.path.starts_with("[anon") ? record.path : "";
    mapping.code = std::move(code);
    if (mapping.code) {
        program_code_end_ = program_code_end_ != 0 ? program_code_end_ : mapping.end;
    } else if (mapping.kind == Kind::anonymous || mapping.kind == Kind::reserved) {
        if (!keep_merged_neighbours(mapping)) {
            return {};
        }
        if (mapping.kind == Kind::anonymous && !mapping.grows) {
            recognise_allocator_patterns(mapping);
            newest_plain_ = mapping.grows ? newest_plain_ : mapping.start;
        }
    }
    // A heap or a stack that has grown is still the same region.
    if (const Mapping* const old = find(mapping.kind == Kind::heap ? mapping.start : mapping.end - 1);
        old != nullptr && !old->image &&
        (mapping.kind == Kind::heap ? old->kind != Kind::named
                                    : mapping.kind == Kind::main_stack && old->kind == mapping.kind)) {
        mapping.region = old->region;
    }
    has_heap_ = has_heap_ || mapping.kind == Kind::heap;
    return replace(std::move(mapping));
}

std::vector<Mapping> AddressSpace::remove(Extent range, std::uint64_t time) {
    constexpr std::size_t most_remembered = 4096;
    std::vector<Mapping> removed;
    mappings_.for_each_in(range, [&](const Mapping& mapping) {
        if (mapping.time > time) {
            return;
        }
        removed.push_back(cut(mapping, range));
        if (Mapping* const rest = mapping.end > range.end ? find(range.end) : nullptr;
            rest != nullptr && rest->kind == Kind::anonymous && rest->region != 0 && rest->former_start == 0) {
            rest->former_start = mapping.start < range.begin ? 0 : mapping.start;
        }
        if (++unmapped_count_ % most_remembered == 0) {
            unmapped_ = {};
        }
        Mapping gone = removed.back();
        gone.time = time;
        unmapped_.insert(std::move(gone));
    });
    return removed;
}

void AddressSpace::add_moved(const std::vector<Mapping>& source, std::uint64_t old_start, Extent range,
                             std::uint64_t time) {
    std::vector<Mapping> pieces;
    for (const Mapping& old : source) {
        Mapping piece = part_of(moved_by(old, range.begin - old_start, time), range);
        if (piece.start >= piece.end) {
            break;
        }
        if (!pieces.empty() && continues(pieces.back(), piece)) {
            pieces.back().end = piece.end;
        } else {
            pieces.push_back(std::move(piece));
        }
    }
    if (!pieces.empty()) {
        pieces.back().end = range.end;
    }
    for (Mapping& piece : pieces) {
        replace(std::move(piece));
    }
}

std::vector<FormerCode> AddressSpace::former_code_in(Extent range) const {
    std::vector<FormerCode> parts;
    former_code_.for_each_in(range, [&](const FormerCode& code) { parts.push_back(part_of(code, range)); });
    return parts;
}

void AddressSpace::remember_code(FormerCode code) {
    constexpr std::size_t most_remembered = 4096;
    if (former_code_.at(code.start) == nullptr && ++former_code_count_ % most_remembered == 0) {
        former_code_ = {};
    }
    former_code_.clear({code.start, code.end});
    former_code_.insert(std::move(code));
}

void AddressSpace::change_code(const Mapping& code) {
    mappings_.for_each_in({code.start, code.end}, [&](const Mapping& old) {
        if (old.code && old.code != code.code) {
            Mapping part = part_of(code, {old.start, old.end});
            part.time = old.time;
            replace(std::move(part));
        }
    });
}

void AddressSpace::ensure_mapped(Extent range, std::uint64_t time) {
    if (mergeable_.run_at(range.begin).end >= range.end) {
        return;
    }
    const Mapping* const first = mappings_.at(range.begin);
    const Mapping* const last = mappings_.at(range.end - 1);
    if (first != nullptr && last != nullptr &&
        (first == last ? first->kind != Kind::reserved : first->kind == Kind::heap && last->kind == Kind::heap)) {
        return;
    }
    // The note of a mapping can come after the records that made it code.
    if (first != nullptr && first->code) {
        return;
    }
    const Extent pages = whole_pages(range);
    replace({.start = pages.begin, .end = pages.end, .time = time});
}

const Mapping* AddressSpace::code_for_data(const Mapping& mapping) const {
    const Mapping* place = mappings_.at(mapping.start);
    if (place != nullptr && mapping.kind != Kind::named) {
        // The part of .bss that the file doesn't back follows it directly.
        place = mappings_.at(mapping.start - 1);
    }
    if (place == nullptr || place->kind != Kind::named) {
        return nullptr;
    }
    constexpr int max_segments = 8;
    for (const bool downwards : {true, false}) {
        const Mapping* other = place;
        for (int step = 0; step < max_segments && other != nullptr; ++step) {
            if (other->name == place->name && other->code) {
                return other;
            }
            // Other code may have taken the place of a part of the binary's.
            const FormerCode* const former = former_code_.at(other->start);
            if (other->name != place->name && (former == nullptr || former->name != place->name)) {
                break;
            }
            other = downwards ? mappings_.before(other->start) : mappings_.from(other->end);
        }
    }
    return nullptr;
}

std::vector<Mapping> AddressSpace::binary_code_mappings() const {
    std::vector<Mapping> code;
    binary_code_.for_each_run(
        [&](Extent run) { mappings_.for_each_in(run, [&](const Mapping& mapping) { code.push_back(mapping); }); });
    return code;
}

AddressSpace AddressSpace::forked(const std::shared_ptr<CodeFile>& anonymous_code) const {
    AddressSpace copy = *this;
    copy.first_own_generation_ = ++copy.generation_;
    copy.forked_anonymous_code_ = anonymous_code;
    copy.unmapped_ = {};
    return copy;
}

} // namespace memsample
