#include "elf/supplement.hpp"

#include "elf/elf_image.hpp"
#include "support/text.hpp"

#include <dwarf.h>

#include <algorithm>

namespace memsample {
namespace {

std::string take_terminated_text(ByteReader& reader) {
    const std::size_t length = std::min(as_text(reader.rest()).find('\0'), reader.rest().size());
    return reader.padded_text(length + 1, "path");
}

struct DebugSup {
    bool is_supplement = false;
    SupplementLink link;
};

std::optional<DebugSup> read_debug_sup(ElfFile& elf) {
    const ByteSpan contents = elf.debug_contents(".debug_sup");
    if (contents.empty()) {
        return std::nullopt;
    }
    try {
        ByteReader reader(contents);
        reader.read<std::uint16_t>("version");
        DebugSup sup{.is_supplement = reader.read<std::uint8_t>("role") != 0};
        sup.link.path = take_terminated_text(reader);
        sup.link.id = to_hex(reader.take(reader.varint("checksum's size"), "checksum"));
        return sup;
    } catch (const FormatError&) {
        return std::nullopt;
    }
}

/// GNU's form is a byte longer than DWARF's.
struct WidenedAbbreviations {
    Bytes bytes;
    std::vector<std::size_t> widened_at; ///< the old offsets of those forms, in order

    std::size_t new_offset(std::size_t old) const {
        return old + static_cast<std::size_t>(std::ranges::lower_bound(widened_at, old) - widened_at.begin());
    }
};

/// The offsets in .debug_abbrev of every DW_FORM_ref_sup4.
std::vector<std::size_t> find_supplement_forms(ByteSpan abbreviations) {
    std::vector<std::size_t> offsets;
    for (ByteReader reader(abbreviations); !reader.empty();) {
        // A code of 0 ends one unit's table.
        if (reader.varint("code") == 0) {
            continue;
        }
        reader.varint("tag");
        reader.take(1, "children");
        for (bool is_last = false; !is_last;) {
            const std::uint64_t attribute = reader.varint("attribute");
            const std::size_t offset = abbreviations.size() - reader.rest().size();
            const std::uint64_t form = reader.varint("form");
            if (abbreviations[offset] == DW_FORM_ref_sup4) {
                offsets.push_back(offset);
            } else if (form == DW_FORM_implicit_const) {
                reader.varint("constant");
            }
            is_last = attribute == 0 && form == 0;
        }
    }
    return offsets;
}

WidenedAbbreviations widen_abbreviations(ByteSpan old) {
    WidenedAbbreviations widened{.widened_at = find_supplement_forms(old)};
    std::size_t copied = 0;
    for (const std::size_t offset : widened.widened_at) {
        append_bytes(widened.bytes, old.subspan(copied, offset - copied));
        append_varint(widened.bytes, DW_FORM_GNU_ref_alt);
        copied = offset + 1;
    }
    append_bytes(widened.bytes, old.subspan(copied));
    return widened;
}

/// Points each unit's header at the new place of its abbreviations. dwz writes no 64-bit DWARF.
void follow_abbreviations(std::span<std::uint8_t> units, const WidenedAbbreviations& abbreviations) {
    for (ByteReader reader(units); !reader.empty();) {
        ByteReader unit(reader.take(reader.u32("unit's length"), "unit"));
        if (unit.read<std::uint16_t>("version") >= 5) {
            unit.take(2, "unit's type and size of an address");
        }
        std::uint8_t* const field = units.data() + (unit.rest().data() - units.data());
        const auto offset = static_cast<std::uint32_t>(abbreviations.new_offset(unit.u32("abbreviations")));
        std::memcpy(field, &offset, sizeof offset);
    }
}

} // namespace

std::optional<SupplementLink> supplement_link_of(ElfFile& elf) {
    if (const auto sup = read_debug_sup(elf)) {
        return sup->is_supplement ? std::nullopt : std::optional(sup->link);
    }
    const ByteSpan link = elf.debug_contents(".gnu_debugaltlink");
    const std::size_t path_end = as_text(link).find('\0');
    if (path_end == std::string_view::npos) {
        return std::nullopt;
    }
    return SupplementLink{std::string(as_text(link.first(path_end))), to_hex(link.subspan(path_end + 1))};
}

std::string debug_id_of(ElfFile& elf) {
    if (std::string build_id = elf.build_id(); !build_id.empty()) {
        return build_id;
    }
    const auto sup = read_debug_sup(elf);
    return sup && sup->is_supplement ? sup->link.id : "";
}

void use_gnu_supplement_forms(ElfFile& elf) {
    if (elf.debug_contents(".debug_sup").empty()) {
        return;
    }
    try {
        WidenedAbbreviations abbreviations = widen_abbreviations(elf.debug_contents(".debug_abbrev"));
        follow_abbreviations(elf.debug_contents(".debug_info"), abbreviations);
        follow_abbreviations(elf.debug_contents(".debug_types"), abbreviations);
        elf.replace_contents(elf.section(".debug_abbrev"), std::move(abbreviations.bytes));
    } catch (const FormatError&) {
        // With no abbreviations libdw reads no entries, where it would otherwise read wrong ones.
        elf.replace_contents(elf.section(".debug_abbrev"), {});
    }
}

std::unique_ptr<ElfFile> as_readable_supplement(std::unique_ptr<ElfFile> supplement) {
    if (!supplement || supplement->debug_info_size() > 0) {
        return supplement;
    }
    const Bytes placeholder(1);
    return make_elf_image({{".debug_str", supplement->debug_contents(".debug_str")}, {".debug_line", placeholder}});
}

} // namespace memsample
