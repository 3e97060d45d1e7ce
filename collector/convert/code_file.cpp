#include "convert/code_file.hpp"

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

CodeLayout* CodeFile::layout() {
    if (!layout_ && elf_) {
        layout_.emplace(*elf_);
    }
    return layout_ ? &*layout_ : nullptr;
}

std::optional<std::pair<std::uint64_t, std::uint64_t>> CodeFile::image_at(std::uint64_t base) const {
    if (!elf_ || elf_->code_segment() == nullptr) {
        return std::nullopt;
    }
    constexpr std::uint64_t page = 4 * kib;
    const std::uint64_t bias = base - static_cast<std::uint64_t>(files_->module.code_shift);
    const Segment& last = elf_->segments().back();
    return std::pair((bias + elf_->segments().front().address) / page * page,
                     (bias + last.address + last.memory_size + page - 1) / page * page);
}

} // namespace memsample
