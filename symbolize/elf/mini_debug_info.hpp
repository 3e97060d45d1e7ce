#pragma once

#include "elf/elf_file.hpp"
#include "support/units.hpp"

namespace memsample {

/// A browser's symbols take less than half of this.
inline constexpr std::size_t largest_mini_debug_info = 256 * mib;

/// The small ELF file in .gnu_debugdata, where Fedora and its kin keep the symbols that .dynsym lacks.
/// Null if there is none, if it is damaged, or if it unpacks to more than `most_bytes`.
std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& elf, std::size_t most_bytes = largest_mini_debug_info);

} // namespace memsample
