#include "names/new_calls.hpp"

#include "names/demangle.hpp"
#include "profile/heap_chains.hpp"

#include <gelf.h>

namespace memsample {
namespace {

/// The standard library's functions that only end in a jump to `operator new`, and so hide that call too.
bool only_calls_new(std::string_view name) {
    const auto has = [name](std::string_view part) { return name.find(part) != std::string_view::npos; };
    if (name.starts_with("_ZNSt15__new_allocator") || name.starts_with("_ZN9__gnu_cxx13new_allocator")) {
        return has("8allocateE");
    }
    return name.starts_with("_ZNSt7__cxx1112basic_string") && has("SaI") && has("9_M_createE");
}

bool is_mangled_new(const char* text) {
    const std::string_view name = text != nullptr ? text : "";
    if (name.starts_with("_Znw") || name.starts_with("_Zna") || only_calls_new(name)) {
        return true;
    }
    // A member's code may also be the end of a plain name, such as `arena`.
    const bool may_be_member =
        name.starts_with("_ZN") && std::ranges::any_of(std::array{"nwEm", "naEm", "nwI", "naI"}, [&](const char* code) {
            return name.find(code) != std::string_view::npos;
        });
    return may_be_member && is_operator_new(demangle(name));
}

/// Where an instruction that ends at `end` points with its last four bytes.
std::uint64_t relative_target(std::uint64_t end, ByteSpan last_bytes) {
    return end + static_cast<std::uint64_t>(std::int64_t{ByteReader(last_bytes).read<std::int32_t>("displacement")});
}

} // namespace

NewCalls::NewCalls(const ElfFile& elf) {
    for (Elf_Scn* section = nullptr; elf.is_x86() && (section = ::elf_nextscn(elf.handle(), section)) != nullptr;) {
        GElf_Shdr header{};
        ::gelf_getshdr(section, &header);
        if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) {
            add_symbols(elf, section);
        } else if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC) != 0) {
            add_slots(elf, section);
        }
    }
}

void NewCalls::add_symbols(const ElfFile& elf, Elf_Scn* section) {
    GElf_Shdr header{};
    ::gelf_getshdr(section, &header);
    Elf_Data* const data = ::elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; ::gelf_getsym(data, index, &symbol) != nullptr; ++index) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
            is_mangled_new(::elf_strptr(elf.handle(), header.sh_link, symbol.st_name))) {
            functions_.insert(symbol.st_value);
        }
    }
}

void NewCalls::add_slots(const ElfFile& elf, Elf_Scn* section) {
    GElf_Shdr header{};
    GElf_Shdr table_header{};
    ::gelf_getshdr(section, &header);
    Elf_Scn* const table = ::elf_getscn(elf.handle(), header.sh_link);
    ::gelf_getshdr(table, &table_header);
    Elf_Data* const symbols = ::elf_getdata(table, nullptr);
    Elf_Data* const data = ::elf_getdata(section, nullptr);
    GElf_Rela relocation{};
    for (int index = 0; ::gelf_getrela(data, index, &relocation) != nullptr; ++index) {
        const std::uint64_t type = GELF_R_TYPE(relocation.r_info);
        if (GElf_Sym symbol{};
            (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
            ::gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) != nullptr &&
            is_mangled_new(::elf_strptr(elf.handle(), table_header.sh_link, symbol.st_name))) {
            slots_.insert(relocation.r_offset);
        }
    }
}

/// Linkers put up to two short instructions before a stub's jump through its slot.
bool NewCalls::is_stub_at(const ElfFile& elf, std::uint64_t address) const {
    using namespace std::string_view_literals;
    constexpr std::size_t stub_bytes = 16;
    constexpr std::size_t jump_bytes = 6;
    const auto segment = std::ranges::find_if(elf.segments(), [&](const Segment& part) {
        return part.executable && address - part.address < part.file_size;
    });
    if (segment == elf.segments().end()) {
        return false;
    }
    const Bytes code = elf.file()->read_at(address - segment->address + segment->offset, stub_bytes);
    std::size_t at = as_text(code).starts_with("\xf3\x0f\x1e\xfa"sv) ? 4 : 0; // endbr64
    at += as_text(code).substr(at).starts_with("\x41\xbb"sv) ? 6 : 0;         // mov $index, %r11d
    at += at < code.size() && code[at] == 0xf2 ? 1 : 0;                       // bnd
    return at + jump_bytes <= code.size() && as_text(code).substr(at).starts_with("\xff\x25"sv) &&
           slots_.contains(relative_target(address + at + jump_bytes, ByteSpan(code).subspan(at + 2)));
}

bool NewCalls::decode_call_before(const ElfFile& elf, std::uint64_t offset) const {
    constexpr std::size_t longest_call = 6;
    const std::optional<std::uint64_t> start =
        offset >= longest_call ? elf.code_address(offset - longest_call) : std::nullopt;
    const Bytes code = start ? elf.file()->read_at(offset - longest_call, longest_call) : Bytes();
    if (code.size() < longest_call) {
        return false;
    }
    const std::uint64_t target = relative_target(*start + longest_call, ByteSpan(code).subspan(2));
    const bool is_direct = code[1] == 0xe8;
    const bool is_through_slot = code[0] == 0xff && code[1] == 0x15;
    return is_direct ? functions_.contains(target) || is_stub_at(elf, target)
                     : is_through_slot && slots_.contains(target);
}

bool NewCalls::is_call_before(const ElfFile& elf, std::uint64_t offset) {
    if (functions_.empty() && slots_.empty()) {
        return false;
    }
    const auto [answer, added] = answers_.try_emplace(offset);
    if (added) {
        answer->second = decode_call_before(elf, offset);
    }
    return answer->second;
}

} // namespace memsample
