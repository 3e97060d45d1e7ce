#include "elf/elf_file.hpp"

#include "support/text.hpp"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

#include <algorithm>

namespace memsample {
namespace {

/// Empty if the section is damaged.
Bytes expand(const Elf64_Chdr& header, ByteSpan packed) {
    constexpr std::uint32_t zstd_type = 2;
    constexpr std::uint64_t best_possible_ratio = 1032; // of deflate
    if (header.ch_size / best_possible_ratio > packed.size()) {
        return {};
    }
    Bytes bytes(header.ch_size);
    if (header.ch_type == zstd_type) {
        return ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) == bytes.size()
                   ? std::move(bytes)
                   : Bytes();
    }
    const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    if (!inflater) {
        throw std::bad_alloc();
    }
    const auto result =
        libdeflate_zlib_decompress(inflater.get(), packed.data(), packed.size(), bytes.data(), bytes.size(), nullptr);
    return result == LIBDEFLATE_SUCCESS ? std::move(bytes) : Bytes();
}

bool libelf_is_ready() {
    static const bool is_ready = elf_version(EV_CURRENT) != EV_NONE;
    return is_ready;
}

std::span<std::uint8_t> bytes_of(Elf_Scn* section) {
    Elf_Data* const data = section != nullptr ? elf_getdata(section, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr) {
        return {};
    }
    return {static_cast<std::uint8_t*>(data->d_buf), data->d_size};
}

/// The type of libdw's handler carries GCC's own attribute.
__attribute__((noreturn)) void throw_out_of_memory() {
    throw std::bad_alloc();
}

} // namespace

void throw_on_lack_of_memory(Dwarf* dwarf) {
    dwarf_new_oom_handler(dwarf, throw_out_of_memory);
}

std::unique_ptr<ElfFile> ElfFile::open(std::shared_ptr<const File> file) {
    Elf* const elf = libelf_is_ready() && file && *file ? elf_begin(file->descriptor(), ELF_C_READ, nullptr) : nullptr;
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        return nullptr;
    }
    return std::make_unique<ElfFile>(std::move(file), elf);
}

std::unique_ptr<ElfFile> ElfFile::open(const std::filesystem::path& path) {
    return open(std::make_shared<const File>(File::try_open(path)));
}

std::unique_ptr<ElfFile> ElfFile::from_image(Bytes image) {
    Elf* const elf = libelf_is_ready() ? elf_memory(reinterpret_cast<char*>(image.data()), image.size()) : nullptr;
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        return nullptr;
    }
    auto file = std::make_unique<ElfFile>(nullptr, elf);
    file->image_ = std::move(image);
    return file;
}

ElfFile::ElfFile(std::shared_ptr<const File> file, Elf* elf) : file_(std::move(file)), elf_(elf) {
    std::size_t count = 0;
    elf_getphdrnum(elf_, &count);
    for (std::size_t index = 0; index < count; ++index) {
        GElf_Phdr header;
        if (gelf_getphdr(elf_, static_cast<int>(index), &header) != nullptr && header.p_type == PT_LOAD) {
            segments_.push_back(
                {header.p_vaddr, header.p_memsz, header.p_offset, header.p_filesz, (header.p_flags & PF_X) != 0});
        }
    }
}

ElfFile::~ElfFile() {
    elf_end(elf_);
}

std::string ElfFile::build_id() const {
    const void* bytes = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(elf_, &bytes);
    constexpr ssize_t longest = 64;
    return size > 0
               ? to_hex({static_cast<const std::uint8_t*>(bytes), static_cast<std::size_t>(std::min(size, longest))})
               : "";
}

bool ElfFile::is_x86() const {
    GElf_Ehdr header;
    return gelf_getehdr(elf_, &header) != nullptr && (header.e_machine == EM_X86_64 || header.e_machine == EM_386);
}

bool ElfFile::is_64_bit() const {
    return gelf_getclass(elf_) == ELFCLASS64;
}

Elf_Scn* ElfFile::section(std::string_view name) const {
    std::size_t names = 0;
    elf_getshdrstrndx(elf_, &names);
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) != nullptr && header.sh_type != SHT_NOBITS) {
            if (const char* const found = elf_strptr(elf_, names, header.sh_name); found != nullptr && name == found) {
                return section;
            }
        }
    }
    return nullptr;
}

std::uint64_t ElfFile::debug_info_size() const {
    Elf_Scn* info = section(".debug_info");
    info = info != nullptr ? info : section(".zdebug_info");
    GElf_Shdr header;
    if (gelf_getshdr(info, &header) == nullptr) {
        return 0;
    }
    if ((header.sh_flags & SHF_COMPRESSED) == 0 || !is_64_bit() || !file_) {
        return header.sh_size;
    }
    // gelf_getchdr would read the whole section for this.
    const Bytes start = file_->read_at(header.sh_offset, sizeof(Elf64_Chdr));
    return start.size() == sizeof(Elf64_Chdr) ? ByteReader(start).read<Elf64_Chdr>("compression header").ch_size : 0;
}

ByteSpan ElfFile::contents(std::string_view name) const {
    return bytes_of(section(name));
}

std::span<std::uint8_t> ElfFile::debug_contents(std::string_view name) {
    if (Elf_Scn* const found = section(name)) {
        expand_section(found);
        return bytes_of(found);
    }
    Elf_Scn* const older = section(std::string(".z").append(name.substr(1)));
    if (as_text(bytes_of(older)).starts_with("ZLIB") && elf_compress_gnu(older, 0, 0) < 0) {
        return {};
    }
    return bytes_of(older);
}

void ElfFile::replace_contents(Elf_Scn* section, Bytes bytes) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) {
        return;
    }
    Bytes& kept = replaced_contents_.emplace_back(std::move(bytes));
    // libelf has two descriptors of a section's data, and which one libdw asks for depends on its version.
    for (Elf_Data* const data : {elf_rawdata(section, nullptr), elf_getdata(section, nullptr)}) {
        if (data != nullptr) {
            data->d_buf = kept.data();
            data->d_type = ELF_T_BYTE;
            data->d_size = kept.size();
        }
    }
    header.sh_size = kept.size();
    header.sh_flags &= ~std::uint64_t{SHF_COMPRESSED};
    gelf_update_shdr(section, &header);
}

/// libelf can do this too, but three times slower, and not for zstd.
void ElfFile::expand_section(Elf_Scn* section) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_flags & SHF_COMPRESSED) == 0) {
        return;
    }
    if (!is_64_bit()) {
        elf_compress(section, 0, 0);
    } else if (ByteReader reader(bytes_of(section)); reader.rest().size() >= sizeof(Elf64_Chdr)) {
        const auto compression = reader.read<Elf64_Chdr>("compression header");
        if (Bytes bytes = expand(compression, reader.rest()); !bytes.empty()) {
            replace_contents(section, std::move(bytes));
        }
    }
}

Dwarf* ElfFile::begin_dwarf() {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
        expand_section(section);
    }
    Dwarf* const dwarf = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
    if (dwarf != nullptr) {
        throw_on_lack_of_memory(dwarf);
    }
    return dwarf;
}

std::optional<std::uint64_t> ElfFile::code_address(std::uint64_t offset) const {
    for (const Segment& segment : segments_) {
        if (segment.executable && offset - segment.offset < segment.file_size) {
            return segment.address + (offset - segment.offset);
        }
    }
    return std::nullopt;
}

const Segment* ElfFile::code_segment() const {
    const auto found = std::ranges::find_if(segments_, &Segment::executable);
    return found != segments_.end() ? &*found : nullptr;
}

} // namespace memsample
