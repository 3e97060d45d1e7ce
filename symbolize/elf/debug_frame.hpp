#pragma once

#include "elf/elf_file.hpp"
#include "elf/extent_index.hpp"

struct Dwarf;
struct Dwarf_CFI_s;

namespace memsample {

struct FunctionExtent {
    std::uint64_t address = 0;
    std::uint64_t size = 0;
};

/// The unwind rules in an x86-64 file's .debug_frame. Go has them there, and so has code that is built without
/// unwind tables.
class DebugFrame {
public:
    /// Null if the file has none. It reads no other debug section, and keeps nothing of `elf`.
    static std::unique_ptr<DebugFrame> read(ElfFile& elf);

    DebugFrame(std::unique_ptr<ElfFile> image, ExtentIndex<FunctionExtent> functions);
    DebugFrame(const DebugFrame&) = delete;
    DebugFrame& operator=(const DebugFrame&) = delete;
    ~DebugFrame();

    /// By link-time address.
    const ExtentIndex<FunctionExtent>& functions() const { return functions_; }
    /// Null if libdw can't read them.
    Dwarf_CFI_s* rules() const;

private:
    std::unique_ptr<ElfFile> image_;
    ExtentIndex<FunctionExtent> functions_;
    Dwarf* dwarf_;
};

} // namespace memsample
