#include "names/disassembly.hpp"

#include "elf/code_layout.hpp"
#include "names/module_names.hpp"
#include "profile/code_map.hpp"
#include "support/range.hpp"
#include "support/units.hpp"

#include <Zydis/Zydis.h>

#include <mutex>

namespace memsample {
namespace {

/// In Intel's syntax.
class InstructionPrinter {
public:
    struct Printed {
        std::string text = "(bad)";
        std::uint64_t length = 1;
        std::uint64_t callee = 0; ///< the address of a direct call's
    };

    explicit InstructionPrinter(bool is_64_bit) {
        ZydisDecoderInit(&decoder_, is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
                         is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
        ZydisFormatterInit(&formatter_, ZYDIS_FORMATTER_STYLE_INTEL);
        ZydisFormatterSetProperty(&formatter_, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
        for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                   ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
            ZydisFormatterSetProperty(&formatter_, padding, ZYDIS_PADDING_DISABLED);
        }
    }

    Printed print(ByteSpan bytes, std::uint64_t address) const {
        ZydisDecodedInstruction decoded;
        std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands{};
        std::array<char, 256> text{};
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder_, bytes.data(), bytes.size(), &decoded, operands.data())) ||
            !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter_, &decoded, operands.data(),
                                                          decoded.operand_count_visible, text.data(), text.size(),
                                                          address, nullptr))) {
            return {};
        }
        ZyanU64 callee = 0;
        if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            ZydisCalcAbsoluteAddress(&decoded, operands.data(), address, &callee);
        }
        return {text.data(), decoded.length, callee};
    }

private:
    ZydisDecoder decoder_{};
    ZydisFormatter formatter_{};
};

class OpenBinary {
public:
    OpenBinary(const Module& module, std::unique_ptr<ElfFile> elf, FileFinder& finder, const std::stop_token& stop)
        : elf_(std::move(elf)), layout_(*elf_), names_({module, elf_->file()}, finder, stop) {}

    CodeListing list(const std::vector<std::uint64_t>& offsets, const Job& job) {
        constexpr std::size_t most_instructions = 100'000;
        CodeListing listing;
        std::uint64_t listed_until = 0;
        for (const std::uint64_t offset : offsets) {
            if (offset >= listed_until && listing.instructions.size() < most_instructions) {
                const Range extent = extent_around(offset, listing.notes);
                add_instructions({std::max(extent.begin, listed_until), extent.end}, offsets, listing, job);
                listed_until = extent.end;
            }
        }
        return listing;
    }

private:
    void add_instructions(Range extent, const std::vector<std::uint64_t>& offsets, CodeListing& listing,
                          const Job& job) {
        const Bytes bytes = elf_->file()->read_at(extent.begin, extent.end - extent.begin);
        const InstructionPrinter printer(elf_->is_64_bit());
        for (std::uint64_t done = 0; done < bytes.size();) {
            job.step(0, 0);
            const std::uint64_t offset = extent.begin + done;
            const std::uint64_t address = elf_->code_address(offset).value_or(offset);
            const InstructionPrinter::Printed printed = printer.print(ByteSpan(bytes).subspan(done), address);
            const SourceFrame frame = charged_frame(offset);
            listing.instructions.push_back({offset, address,
                                            printed.text + callee_text(printed.callee, offset - address), frame.file,
                                            frame.line});
            // Data within code can put the decoder out of step, but a sample is always at an instruction's start.
            const auto next_sample = std::ranges::upper_bound(offsets, offset);
            done += next_sample != offsets.end() ? std::min(printed.length, *next_sample - offset) : printed.length;
        }
    }

    Range extent_around(std::uint64_t offset, std::vector<std::string>& notes) {
        constexpr std::uint64_t longest_function = 256 * kib;
        constexpr std::uint64_t past_a_sample = 128;
        const std::optional<FunctionExtent> function = layout_.function_at(offset);
        if (function && function->size <= longest_function) {
            return {function->address, function->address + function->size};
        }
        notes.push_back(
            function ? fmt::format("A function is longer than {}, so only the code from each sample on is listed.",
                                   format_size(longest_function))
                     : "The bounds of a function are not known, so only the code from each sample on is listed.");
        return {offset,
                offset + std::min(past_a_sample, elf_->file()->size() - std::min(offset, elf_->file()->size()))};
    }

    /// As with samples, library code that is inlined counts as its user's line.
    SourceFrame charged_frame(std::uint64_t offset) {
        const std::vector<SourceFrame> frames = names_.frames_at(offset);
        if (frames.empty()) {
            return {};
        }
        return *std::find_if(frames.begin(), frames.end() - 1,
                             [](const SourceFrame& frame) { return !is_library_header(frame.file); });
    }

    std::string callee_text(std::uint64_t callee, std::uint64_t to_offset) {
        const std::vector<SourceFrame> frames =
            callee != 0 ? names_.frames_at(callee + to_offset, false) : std::vector<SourceFrame>();
        return frames.empty() ? "" : fmt::format(" <{}>", short_name(frames.back().function));
    }

    std::unique_ptr<ElfFile> elf_;
    CodeLayout layout_;
    ModuleNames names_;
};

class Disassembler {
public:
    explicit Disassembler(SearchPaths paths) : finder_(std::move(paths)) {}

    CodeListing list(const Module& module, const std::vector<std::uint64_t>& offsets, const Job& job) {
        const std::lock_guard lock(mutex_);
        if (const std::tuple key(module.path, module.build_id, module.file_time);
            !binary_ || key != key_ || opened_for_.stop_requested()) {
            binary_.reset();
            std::unique_ptr<ElfFile> elf = finder_.find_binary(module);
            if (!elf || !elf->is_x86()) {
                return {.notes = {why_not(module, elf != nullptr)}};
            }
            binary_.emplace(module, std::move(elf), finder_, job.stop);
            key_ = key;
            opened_for_ = job.stop;
        }
        return binary_->list(offsets, job);
    }

private:
    static std::string why_not(const Module& module, bool was_found) {
        if (was_found) {
            return fmt::format("{} is not x86 code, which is all that can be listed.", module.path);
        }
        if (!module.path.starts_with('/')) {
            return fmt::format("The code of {} is in no file, and a session stores none.",
                               module.path.empty() ? "[unknown]" : module.path);
        }
        return fmt::format("{} is gone, or is not the build that was recorded{}, so its instructions are not listed. "
                           "--debug-dir names a folder that has it.",
                           module.path, module.build_id.empty() ? "" : fmt::format(" (build id {})", module.build_id));
    }

    std::mutex mutex_;
    FileFinder finder_;
    std::stop_token opened_for_; ///< Its stop may have cut the search for debug info short.
    std::tuple<std::string, std::string, std::uint64_t> key_;
    std::optional<OpenBinary> binary_;
};

} // namespace

CodeLister make_code_lister(SearchPaths paths) {
    return [disassembler = std::make_shared<Disassembler>(std::move(paths))](
               const Module& module, const std::vector<std::uint64_t>& offsets, const Job& job) {
        return disassembler->list(module, offsets, job);
    };
}

} // namespace memsample
