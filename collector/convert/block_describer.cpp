#include "convert/block_describer.hpp"

#include "profile/code_map.hpp"

namespace memsample {

AllocatingCall BlockDescriber::frame_at(CodeFile& code, std::uint64_t offset, std::uint64_t base, bool is_innermost) {
    const auto& clues = clues_.get({catalogue_.module_id(code), offset, is_innermost ? 1U : 0U}, [&] {
        return std::make_shared<const CallClues>(code_.call_clues(code, offset, is_innermost, base));
    });
    return {is_runtime_library(code.files()->module.path) ? nullptr : code.files(), offset - 1, clues};
}

void BlockDescriber::describe(LiveProcess& process, Id call, std::span<const std::uint64_t> return_addresses) {
    constexpr std::size_t most_calls = 50'000;
    // An unoptimised container is about ten frames deep, and twenty in Rust.
    constexpr std::size_t most_frames = 28;
    if (described_.size() >= most_calls || !described_.insert(call).second) {
        return;
    }
    NameWorker::BlockRequest request{call};
    const CodeFile* inner_code = nullptr;
    for (const std::uint64_t address : return_addresses.first(std::min(return_addresses.size(), most_frames))) {
        const Mapping* const mapping = process.space.find(address - 1);
        if (mapping == nullptr || !mapping->code || mapping->code->elf() == nullptr) {
            break;
        }
        CodeFile& code = *mapping->code;
        const std::uint64_t base = mapping->code_base();
        AllocatingCall frame = frame_at(code, address - base, base, request.frames.empty());
        // A function that ends in a jump to the next leaves no frame, though it may be the one that picks the member.
        const std::uint64_t callee = frame.clues->callee;
        const bool is_in_same_binary = std::exchange(inner_code, &code) == &code;
        const std::uint64_t inner = is_in_same_binary ? request.frames.back().clues->function : callee;
        const auto jumps = callee != 0 && callee != inner ? code_.tail_calls(code, callee, inner) : std::nullopt;
        if (jumps && jumps->size() == 1) {
            request.frames.push_back(frame_at(code, jumps->front(), base, false));
        } else if (jumps) {
            CallClues clues = *frame.clues;
            clues.first_argument.clear();
            frame.clues = std::make_shared<const CallClues>(std::move(clues));
        }
        request.frames.push_back(std::move(frame));
    }
    names_.add(std::move(request));
}

} // namespace memsample
