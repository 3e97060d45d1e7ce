#pragma once

// A binary that the dynamic loader has mapped, read from its tables in memory. It need not be relocated yet.
// Nothing here allocates, takes a lock or makes a system call.

#include <link.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace memsample::agent {

/// A symbol's name, in two parts so that a family of names can share one table.
struct SymbolName {
    std::string_view prefix;
    std::string_view rest;
    bool is_variable = false;
};

class Library {
public:
    explicit Library(const link_map& map);

    const link_map& map() const { return map_; }

    /// A name's definition; null if there is none. Further versions of it are found by passing the last.
    Elf64_Sym* find(SymbolName name, const Elf64_Sym* after = nullptr) const;
    bool defines(std::string_view name) const { return find({name, ""}) != nullptr; }
    std::uint64_t address_of(const Elf64_Sym& symbol) const { return map_.l_addr + symbol.st_value; }
    /// Whether only programs that were linked against an older release get this version.
    bool is_outdated(const Elf64_Sym& symbol) const;
    /// Whether it names a library that starts with `name` among its dependencies.
    bool needs(std::string_view name) const;

    /// Of data and of calls. The first has none that are only relative, if the linker has counted those.
    std::array<std::span<const Elf64_Rela>, 2> relocations() const;

private:
    /// 0 if the dynamic section lacks it.
    std::uint64_t value_of(std::int64_t tag) const;
    std::uint64_t pointer_in(const Elf64_Dyn& entry) const;
    bool is_definition_of(std::uint32_t index, SymbolName name) const;
    Elf64_Sym* find_by_gnu_hash(SymbolName name, const Elf64_Sym* after) const;
    Elf64_Sym* find_by_old_hash(SymbolName name, const Elf64_Sym* after) const;

    const link_map& map_;
    Elf64_Sym* symbols_ = nullptr;
    const char* names_ = nullptr;
    const Elf64_Versym* versions_ = nullptr;
    const std::uint32_t* gnu_hash_ = nullptr;
    const std::uint32_t* old_hash_ = nullptr;
};

/// What `dlsym(RTLD_NEXT, ...)` would give the agent; null if there is none. Before glibc 2.34, `dlsym` is in a library
/// that the program may lack, and when it fails it allocates, and leaves an error for the program to find.
void* find_next_definition(SymbolName name);

} // namespace memsample::agent
