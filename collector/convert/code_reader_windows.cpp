// What CodeReader finds in code that has no known function or no unwind rules, such as a JIT's or a stripped Go
// program's.

#include "convert/code_reader.hpp"
#include "convert/frame_from_code.hpp"
#include "support/page_size.hpp"
#include "support/units.hpp"
#include "x86/loop_usage.hpp"

namespace memsample {

x86::CodeWindow CodeReader::window_around(CodeFile& code, std::uint64_t offset) {
    if (code.elf() != nullptr && !code.elf()->is_64_bit()) {
        return {{}, offset};
    }
    std::uint64_t start = offset - std::min<std::uint64_t>(offset, x86::CodeWindow::reach);
    Bytes bytes = read(code, start, 2 * x86::CodeWindow::reach);
    if (bytes.empty()) {
        // The page before generated code may be unmapped.
        start = std::max(start, page_start(offset));
        bytes = read(code, start, 2 * x86::CodeWindow::reach);
    }
    return {std::move(bytes), start};
}

Usage CodeReader::usage_in_window(CodeFile& code, std::uint64_t offset, const x86::Registers* registers) {
    if (registers != nullptr && !registers->is_64_bit) {
        return {};
    }
    const x86::ReadWord read_data = [&](std::uint64_t address) {
        const Bytes bytes = surroundings_.read_memory(code.anonymous_pid(), address, sizeof(std::uint64_t));
        return bytes.size() == sizeof(std::uint64_t) ? std::optional(ByteReader(bytes).u64("word")) : std::nullopt;
    };
    x86::CodeWindow window = window_around(code, offset);
    return x86::find_usage(window.finder(), offset, registers, code.anonymous_pid() != 0 ? read_data : nullptr);
}

std::optional<UnwindRule> CodeReader::unwind_rule_from_code(CodeFile& code, std::uint64_t offset) {
    constexpr std::size_t compared_bytes = 64;
    // Generated code can be rewritten, so its rule goes by its bytes.
    const Bytes bytes = code.anonymous_pid() != 0 ? read(code, offset, compared_bytes) : Bytes();
    const std::uint64_t version = std::hash<std::string_view>()(as_text(bytes)) << 32;
    return rules_from_code_.get({version | code.files()->module.id, offset}, [&] {
        x86::CodeWindow window = window_around(code, offset);
        return memsample::unwind_rule_from_code(window.finder(), offset);
    });
}

} // namespace memsample
