#include "convert/copied_code.hpp"

#include "support/page_size.hpp"
#include "support/units.hpp"

#include <sys/mman.h>

namespace memsample {
namespace {

enum class Likeness : std::uint8_t { blank, same, different };

/// A copy of just the code leaves zeros before its start and after its end.
Likeness compare_page(ByteSpan memory, ByteSpan original) {
    const std::size_t first = as_text(memory).find_first_not_of('\0');
    if (first == std::string_view::npos) {
        return Likeness::blank;
    }
    const std::size_t end = as_text(memory).find_last_not_of('\0') + 1;
    return end <= original.size() && std::memcmp(&memory[first], &original[first], end - first) == 0
               ? Likeness::same
               : Likeness::different;
}

struct PageRun {
    Extent range;
    Likeness likeness = Likeness::blank;
};

/// It ends where the process's memory can't be read.
std::vector<PageRun> compare_pages(const FormerCode& former, const File& binary, std::uint32_t pid,
                                   Surroundings& surroundings) {
    constexpr std::uint64_t step = 256 * kib;
    std::vector<PageRun> runs;
    for (std::uint64_t start = former.start; start < former.end; start += step) {
        const std::size_t size = std::min(step, former.end - start);
        const Bytes memory = surroundings.read_memory(pid, start, size);
        Bytes original = binary.read_at(start - former.base, memory.size());
        original.resize(memory.size());
        for (std::size_t at = 0; at + smallest_page_bytes <= memory.size(); at += smallest_page_bytes) {
            const Likeness likeness = compare_page(ByteSpan(memory).subspan(at, smallest_page_bytes),
                                                   ByteSpan(original).subspan(at, smallest_page_bytes));
            if (runs.empty() || runs.back().likeness != likeness) {
                runs.push_back({{start + at, start + at}, likeness});
            }
            runs.back().range.end += smallest_page_bytes;
        }
        if (memory.size() < size) {
            break;
        }
    }
    return runs;
}

/// Maps the pages of `former` as what they hold. Returns whether they are, or may yet become, a copy.
bool map_as_found(const FormerCode& former, AddressSpace& space, const std::shared_ptr<CodeFile>& anonymous_code,
                  Surroundings& surroundings) {
    const std::shared_ptr<CodeFile> code = former.code.lock();
    if (!code) {
        return false;
    }
    const std::vector<PageRun> runs =
        compare_pages(former, *code->elf()->file(), anonymous_code->anonymous_pid(), surroundings);
    const auto has_any = [&](Likeness likeness) {
        return std::ranges::find(runs, likeness, &PageRun::likeness) != runs.end();
    };
    const bool is_copy = has_any(Likeness::same);
    for (const auto& [range, likeness] : runs) {
        if (likeness == Likeness::same) {
            space.change_code({.start = range.begin,
                               .end = range.end,
                               .offset = range.begin - former.base,
                               .kind = Mapping::Kind::named,
                               .name = former.name,
                               .inode = former.inode,
                               .code = code});
        } else if (likeness == Likeness::different) {
            space.change_code({.start = range.begin, .end = range.end, .code = anonymous_code});
        }
    }
    if (!is_copy && has_any(Likeness::different)) {
        // A compiler that changes these pages' protection all the time must not have them read each time.
        space.forget_former_code({former.start, former.end});
        return false;
    }
    return !runs.empty();
}

/// The code that `neighbour`'s binary has in `range`, if `neighbour` is one of its segments.
std::optional<FormerCode> code_beside(const MmapRecord& neighbour, Extent range, Surroundings& surroundings) {
    const std::shared_ptr<CodeFile> code = surroundings.code_file(neighbour);
    const Segment* const text = code->elf() != nullptr ? code->elf()->code_segment() : nullptr;
    if (text == nullptr) {
        return std::nullopt;
    }
    for (const Segment& segment : code->elf()->segments()) {
        const Extent offsets = whole_pages({segment.offset, segment.offset + segment.file_size});
        const std::uint64_t bias = neighbour.start - (segment.address + neighbour.offset - segment.offset);
        const Extent pages = whole_pages({bias + text->address, bias + text->address + text->file_size});
        if (neighbour.offset >= offsets.begin && neighbour.offset < offsets.end && pages.begin < range.end &&
            range.begin < pages.end) {
            return part_of(FormerCode{pages.begin, pages.end, bias + text->address - text->offset, neighbour.path,
                                      neighbour.inode, code},
                           range);
        }
    }
    return std::nullopt;
}

} // namespace

void CopiedCode::suspect(const AddressSpace& space, Extent range, bool may_change) {
    forget(range);
    for (const FormerCode& former : space.former_code_in(range)) {
        suspects_.insert({former.start, former.end, may_change});
        next_due_ = 0;
    }
}

void CopiedCode::check(AddressSpace& space, const std::shared_ptr<CodeFile>& anonymous_code, Surroundings& surroundings,
                       std::uint64_t time) {
    // Comparing a page takes about 2 us, so it is kept to 1% of the time.
    constexpr std::uint64_t rest_for_a_page = 200 * microsecond;
    constexpr std::uint64_t shortest_rest = 5 * millisecond;
    if (time < next_due_) {
        return;
    }
    next_due_ = UINT64_MAX;
    suspects_.for_each_in({0, UINT64_MAX}, [&](Suspect suspect) {
        suspects_.erase(suspect.start);
        if (suspect.due <= time) {
            bool may_be_copy = false;
            for (const FormerCode& former : space.former_code_in({suspect.start, suspect.end})) {
                may_be_copy = map_as_found(former, space, anonymous_code, surroundings) || may_be_copy;
            }
            if (!may_be_copy || !suspect.may_change) {
                return;
            }
            suspect.due = time + shortest_rest + (suspect.end - suspect.start) / smallest_page_bytes * rest_for_a_page;
        }
        next_due_ = std::min(next_due_, suspect.due);
        suspects_.insert(suspect);
    });
}

void infer_former_code(std::span<const MmapRecord> mappings, AddressSpace& space, Surroundings& surroundings) {
    const auto is_lasting_file = [](const MmapRecord& mapping) {
        return mapping.path.starts_with('/') && !is_anonymous(mapping.path) && !mapping.path.ends_with(" (deleted)");
    };
    for (std::size_t index = 0; index < mappings.size(); ++index) {
        const MmapRecord& copy = mappings[index];
        if ((copy.protection & PROT_EXEC) == 0 || is_lasting_file(copy)) {
            continue;
        }
        // Before the first, the index wraps round.
        for (const std::size_t beside : {index - 1, index + 1}) {
            const auto former = beside < mappings.size() && is_lasting_file(mappings[beside])
                                    ? code_beside(mappings[beside], {copy.start, copy.start + copy.size}, surroundings)
                                    : std::nullopt;
            if (former) {
                space.remember_code(*former);
                break;
            }
        }
    }
}

} // namespace memsample
