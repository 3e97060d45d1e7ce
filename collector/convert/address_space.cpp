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

/// Whether the kernel would report the two as one, were they adjacent.
bool can_merge(const Mapping& old, const Mapping& added) {
    const bool old_is_plain = old.kind == Kind::anonymous || old.kind == Kind::arena || old.kind == Kind::thread_stack;
    return !old.remnant && !old.code && (added.kind == Kind::reserved ? old.kind == Kind::reserved : old_is_plain);
}

} // namespace

bool is_anonymous(std::string_view path) {
    return path.empty() || path == "//anon" || path == "[heap]" || path == "[stack]" || path.starts_with("[anon") ||
           path.starts_with("/anon_hugepage") || path.starts_with("/dev/zero");
}

std::string mapping_name(const MmapRecord& record) {
    if ((record.protection & PROT_EXEC) != 0) {
        return record.path;
    }
    if (record.path.starts_with("/SYSV")) {
        return fmt::format("[System V shared memory {}]", record.inode);
    }
    if (record.inode != 0 && (record.path == "/dev/zero (deleted)" || record.path == "/anon_hugepage (deleted)")) {
        return fmt::format("[{} {}]", record.path.starts_with("/dev") ? "shared memory" : "huge pages", record.inode);
    }
    return record.path;
}

Mapping* AddressSpace::find(std::uint64_t address) {
    const auto after = mappings_.upper_bound(address);
    return after != mappings_.begin() && address < std::prev(after)->second.end ? &std::prev(after)->second : nullptr;
}

Mapping* AddressSpace::find_data(std::uint64_t address) {
    // The fault that grows a stack is sampled before the growth is reported.
    constexpr std::uint64_t stack_room = 64 * mib;
    if (Mapping* const mapping = find(address)) {
        return mapping;
    }
    const auto above = mappings_.upper_bound(address);
    return above != mappings_.end() && above->second.kind == Kind::main_stack && above->first - address < stack_room
               ? &above->second
               : nullptr;
}

void AddressSpace::split_at(std::uint64_t address) {
    if (Mapping* const lower = find(address); lower != nullptr && lower->start < address) {
        Mapping upper = *lower;
        upper.offset += address - upper.start;
        upper.start = lower->end = address;
        mappings_.emplace(address, std::move(upper));
    }
}

void AddressSpace::replace(Mapping mapping) {
    for (const std::uint64_t edge : {mapping.start, mapping.end}) {
        if (Mapping* const cut = find(edge); cut != nullptr && cut->start < edge) {
            cut->remnant = cut->kind == Kind::anonymous;
            split_at(edge);
        }
    }
    mappings_.erase(mappings_.lower_bound(mapping.start), mappings_.lower_bound(mapping.end));
    mappings_.emplace(mapping.start, std::move(mapping));
}

/// The kernel reports a new mapping together with the neighbours that it merged it with. This takes
/// those off both ends, so that two large blocks stay two objects. False if nothing new is left.
bool AddressSpace::keep_merged_neighbours(Mapping& mapping) {
    // A live stack has its guard below it, so one at the top of a mapping is a dead thread's.
    for (const Mapping* top = nullptr; mapping.start < mapping.end && (top = find(mapping.end - 1)) != nullptr &&
                                       top->end == mapping.end && top->start >= mapping.start &&
                                       can_merge(*top, mapping) && top->kind != Kind::thread_stack;) {
        mapping.end = top->start;
    }
    const Mapping* below = nullptr;
    for (const Mapping* bottom = nullptr; mapping.start < mapping.end && (bottom = find(mapping.start)) != nullptr &&
                                          bottom->start == mapping.start && bottom->end <= mapping.end &&
                                          can_merge(*bottom, mapping);) {
        mapping.start = bottom->end;
        below = bottom;
    }
    if (mapping.start == mapping.end) {
        return false;
    }
    if (const Mapping* const under = find(mapping.start);
        below != nullptr && below->grows && under != nullptr && under->kind == Kind::reserved) {
        const std::uint64_t end = mapping.end;
        mapping = *below;
        mapping.end = end;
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
        const auto above = mappings_.upper_bound(mapping.start);
        const Mapping* const below = above != mappings_.begin() ? &std::prev(above)->second : nullptr;
        const Mapping* const program = below != nullptr ? code_for_data(*below) : nullptr;
        if (program != nullptr && program->end == program_code_end_ &&
            mapping.start - below->end < heap_randomisation && find(mapping.end) == nullptr) {
            mapping.kind = Kind::heap;
        }
    }
}

void AddressSpace::add(const MmapRecord& record, std::shared_ptr<CodeFile> code) {
    Mapping mapping{record.start, record.start + record.size, record.offset, kind_of(record)};
    if (mapping.end <= mapping.start) {
        return;
    }
    mapping.name = mapping.kind == Kind::named || record.path.starts_with("[anon") ? record.path : "";
    mapping.code = std::move(code);
    if (mapping.code) {
        program_code_end_ = program_code_end_ != 0 ? program_code_end_ : mapping.end;
    } else if (mapping.kind == Kind::anonymous || mapping.kind == Kind::reserved) {
        if (!keep_merged_neighbours(mapping)) {
            return;
        }
        if (mapping.kind == Kind::anonymous && !mapping.grows) {
            recognise_allocator_patterns(mapping);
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
    replace(std::move(mapping));
}

const Mapping* AddressSpace::code_for_data(const Mapping& mapping) const {
    auto place = mappings_.find(mapping.start);
    if (mapping.kind != Kind::named) {
        // The part of .bss that the file doesn't back follows it directly.
        if (place == mappings_.begin() || (--place)->second.end != mapping.start || place->second.kind != Kind::named) {
            return nullptr;
        }
    }
    const std::string& name = place->second.name;
    constexpr int max_segments = 8;
    for (const bool downwards : {true, false}) {
        auto other = place;
        for (int step = 0; step < max_segments && other != mappings_.end() && other->second.name == name; ++step) {
            if (other->second.code) {
                return &other->second;
            }
            other = !downwards ? std::next(other) : other == mappings_.begin() ? mappings_.end() : std::prev(other);
        }
    }
    return nullptr;
}

std::vector<const Mapping*> AddressSpace::code_mappings() const {
    std::vector<const Mapping*> code;
    for (const auto& [start, mapping] : mappings_) {
        if (mapping.code) {
            code.push_back(&mapping);
        }
    }
    return code;
}

void AddressSpace::forget_regions() {
    for (auto& [start, mapping] : mappings_) {
        mapping.region = 0;
        mapping.region_is_current = false;
    }
}

AddressSpace AddressSpace::forked(const std::shared_ptr<CodeFile>& anonymous_code) const {
    AddressSpace copy = *this;
    copy.forget_regions();
    for (auto& [start, mapping] : copy.mappings_) {
        mapping.stack_owner = 0;
        if (mapping.code && mapping.code->anonymous_pid() != 0) {
            mapping.code = anonymous_code;
        }
    }
    return copy;
}

} // namespace memsample
