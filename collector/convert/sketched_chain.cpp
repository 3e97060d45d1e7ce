#include "convert/sketched_chain.hpp"

#include "convert/unwind.hpp"
#include "protocol/channel.hpp"
#include "protocol/stack_sketch.hpp"
#include "support/text.hpp"

namespace memsample {
namespace {

using agent::SketchedWord;

/// A sketch has no address of its own, so its stack is put where no program has code.
constexpr std::uint64_t sketched_stack_pointer = SketchedWord::value_limit;

bool is_sketched(std::uint64_t word) {
    return std::bit_cast<SketchedWord>(word).is_sketch != 0;
}

/// The stack with zeros for all that the sketch leaves out. It also sets the frame pointer.
Bytes stack_of(std::span<const std::uint64_t> sketch, x86::Registers& registers) {
    Bytes stack;
    for (const std::uint64_t packed : sketch) {
        const auto word = std::bit_cast<SketchedWord>(packed);
        const std::uint64_t value = word.value + (word.is_on_stack != 0 ? sketched_stack_pointer : 0);
        if (word.slot == SketchedWord::frame_pointer) {
            registers.values[x86::rbp] = value;
            continue;
        }
        const std::size_t offset = word.slot * sizeof value;
        stack.resize(std::max(stack.size(), offset + sizeof value));
        std::memcpy(&stack[offset], &value, sizeof value);
    }
    return stack;
}

} // namespace

std::vector<std::uint64_t> finish_sketched_chain(std::span<const std::uint64_t> chain, AddressSpace& space,
                                                 Catalogue& catalogue, CodeReader& reader) {
    std::vector<std::uint64_t> addresses(chain.begin(), std::ranges::find_if(chain, is_sketched));
    if (addresses.empty() || addresses.size() == chain.size()) {
        return addresses;
    }
    x86::Registers registers{.ip = addresses.back() - 1, .known = x86::set_of(x86::rsp) | x86::set_of(x86::rbp)};
    registers.values[x86::rsp] = sketched_stack_pointer;
    const Bytes stack = stack_of(chain.subspan(addresses.size()), registers);
    SampleRecord sample;
    sample.stack = stack;

    // Code with no rule ends the chain. Trusting its frame pointer could skip a caller, and so blame another.
    UnwindRule last_frame;
    last_frame.registers[UnwindRule::return_address].kind = UnwindRule::Place::Kind::undefined;
    const auto find_rule = [&](std::uint64_t address) -> const UnwindRule* {
        const Mapping* const mapping = space.find(address);
        if (mapping == nullptr || !mapping->code) {
            return &last_frame;
        }
        catalogue.module_id(*mapping->code);
        const std::optional<UnwindRule>& rule = reader.unwind_rule_at(*mapping->code, address - mapping->code_base());
        return rule ? &*rule : &last_frame;
    };
    for (const std::uint64_t caller : unwind(sample, registers, find_rule)) {
        const Mapping* const mapping = space.find(caller);
        if (mapping == nullptr || !mapping->code || addresses.size() == agent::max_chain_depth) {
            break;
        }
        if (!agent::is_agent_file(base_name(mapping->code->files()->module.path))) {
            addresses.push_back(caller + 1);
        }
    }
    return addresses;
}

} // namespace memsample
