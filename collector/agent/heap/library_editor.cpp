#include "heap/library_editor.hpp"

#include "base/binary_finder.hpp"
#include "base/pages.hpp"
#include "base/process.hpp"

#include <sys/auxv.h>
#include <sys/mman.h>

namespace memsample::agent {
namespace {

/// Empty if they can't be found.
std::span<const Elf64_Phdr> program_headers(const link_map& map) {
    if (&map == ::_r_debug.r_map) {
        return {std::bit_cast<const Elf64_Phdr*>(::getauxval(AT_PHDR)), ::getauxval(AT_PHNUM)};
    }
    // The loader can't find a library until it has relocated it. Nearly all are linked to start at 0.
    LoadedBinary found;
    const std::uint64_t start = find_binary(word_of(map.l_ld), found) ? found.start : map.l_addr;
    return is_readable(start) ? program_headers_at(start) : std::span<const Elf64_Phdr>();
}

int protection_of(const Elf64_Phdr& part) {
    return PROT_READ | ((part.p_flags & PF_W) != 0 ? PROT_WRITE : 0) | ((part.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
}

} // namespace

/// A whole segment is opened at once, so that its mapping is not split.
LibraryEditor::Pages LibraryEditor::pages_around(std::uint64_t address) const {
    Pages pages;
    for (const Elf64_Phdr& part : program_headers(map_)) {
        const std::uint64_t start = own_page_start(map_.l_addr + part.p_vaddr);
        const std::uint64_t end = map_.l_addr + part.p_vaddr + part.p_memsz;
        if (part.p_type == PT_GNU_RELRO && address >= start && address < own_page_start(end)) {
            return is_relocated_ ? Pages{start, own_page_start(end), PROT_READ} : Pages{};
        }
        if (part.p_type == PT_LOAD && address >= start && address < end) {
            pages = {start, end, protection_of(part)};
        }
    }
    return pages;
}

bool LibraryEditor::write(std::uint64_t address, std::uint64_t value) {
    if (address < opened_.start || address >= opened_.end) {
        close();
        const Pages pages = pages_around(address);
        if (pages.start == pages.end) {
            return false;
        }
        if ((pages.protection & PROT_WRITE) == 0) {
            if (system_call(SYS_mprotect, pages.start, pages.end - pages.start, pages.protection | PROT_WRITE) != 0) {
                return false;
            }
            opened_ = pages;
        }
    }
    *std::bit_cast<volatile std::uint64_t*>(address) = value;
    return true;
}

void LibraryEditor::close() {
    if (opened_.start != opened_.end) {
        system_call(SYS_mprotect, opened_.start, opened_.end - opened_.start, opened_.protection);
        opened_ = {};
    }
}

} // namespace memsample::agent
