#include "convert/code_file.hpp"

#include "elf/symbol_search.hpp"
#include "profile/code_map.hpp"
#include "support/page_size.hpp"
#include "support/units.hpp"

namespace memsample {

CodeFile::CodeFile(ModuleFiles files)
    : files_(std::make_shared<ModuleFiles>(std::move(files))), elf_(ElfFile::open(files_->binary)) {
    if (elf_) {
        describe_module(files_->module, *elf_);
    }
}

std::shared_ptr<CodeFile> CodeFile::anonymous(std::uint32_t pid) {
    auto code = std::make_shared<CodeFile>(ModuleFiles{{.path = std::string(anonymous_code_module)}});
    code->anonymous_pid_ = pid;
    return code;
}

void CodeFile::number(std::uint64_t session, Id id) {
    if (std::exchange(session_, session) != 0) {
        files_ = std::make_shared<ModuleFiles>(*files_);
    }
    files_->module.id = id;
}

bool CodeFile::is_binary() const {
    const Segment* const last = elf_ && !elf_->segments().empty() ? &elf_->segments().back() : nullptr;
    return last != nullptr && last->offset + last->file_size <= files_->module.file_size;
}

CodeLayout* CodeFile::layout() {
    if (!layout_ && elf_) {
        layout_.emplace(*elf_, [this] {
            // Samples wait for this, so nothing is downloaded.
            std::stop_source no_downloads;
            no_downloads.request_stop();
            return finder_ ? finder_->find_debug_file(*files_, elf_.get(), no_downloads.get_token()) : nullptr;
        });
    }
    return layout_ ? &*layout_ : nullptr;
}

const std::optional<python::Exports>& CodeFile::python_exports() {
    if (!python_exports_) {
        std::optional<python::Exports> exports = elf_ ? python::Exports::of(*elf_) : std::nullopt;
        if (exports) {
            exports->cold_loop = python::find_cold_part(*elf_, *layout(), exports->loop);
        }
        python_exports_.emplace(exports);
    }
    return *python_exports_;
}

std::optional<std::uint64_t> CodeFile::standard_function_at(std::uint64_t offset) {
    const std::optional<std::uint64_t> address = elf_ ? elf_->code_address(offset) : std::nullopt;
    if (!address) {
        return std::nullopt;
    }
    if (is_standard_library(files_->module.path)) {
        return layout()->function_at(offset).value_or(FunctionExtent{offset}).address;
    }
    if (!standard_functions_) {
        standard_functions_ = find_standard_functions(files_->binary);
    }
    const FunctionExtent* const function = standard_functions_->find(*address);
    return function != nullptr ? std::optional(offset - (*address - function->address)) : std::nullopt;
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> CodeFile::image_at(std::uint64_t base) const {
    if (!elf_ || elf_->code_segment() == nullptr) {
        return std::nullopt;
    }
    const std::uint64_t bias = base - static_cast<std::uint64_t>(files_->module.code_shift);
    const Segment& last = elf_->segments().back();
    return std::pair((bias + elf_->segments().front().address) / smallest_page_bytes * smallest_page_bytes,
                     (bias + last.address + last.memory_size + smallest_page_bytes - 1) / smallest_page_bytes *
                         smallest_page_bytes);
}

} // namespace memsample
