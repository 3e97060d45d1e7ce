#include "convert/thread_layout.hpp"

#include "model/glibc_files.hpp"
#include "protocol/channel.hpp"
#include "support/units.hpp"

namespace memsample {
namespace {

/// glibc describes a member by three 32-bit numbers: its bits, its count and its offset.
std::optional<std::uint32_t> described_member(const ElfFile& elf, std::uint64_t address) {
    constexpr std::size_t description_bytes = 12;
    for (const Segment& segment : elf.segments()) {
        if (address - segment.address >= segment.file_size) {
            continue;
        }
        const Bytes bytes = elf.file()->read_at(segment.offset + (address - segment.address), description_bytes);
        if (bytes.size() == description_bytes) {
            const auto numbers = ByteReader(bytes).read<std::array<std::uint32_t, 3>>("member");
            return numbers[0] == 64 ? std::optional(numbers[2]) : std::nullopt;
        }
    }
    return std::nullopt;
}

std::uint64_t load_bias_of(const Mapping& code) {
    return code.code_base() - static_cast<std::uint64_t>(code.code->files()->module.code_shift);
}

} // namespace

const ThreadLayoutReader::BinaryFacts& ThreadLayoutReader::facts_of(const std::shared_ptr<CodeFile>& code) {
    constexpr std::size_t most_remembered = 4096;
    if (facts_.size() > most_remembered) {
        facts_.clear();
    }
    const auto [known, is_new] = facts_.try_emplace(code);
    BinaryFacts& facts = known->second;
    const std::string_view name = base_name(code->files()->module.path);
    if (!is_new || code->elf() == nullptr || agent::is_agent_file(name)) {
        return facts;
    }
    facts.segment = thread_segment_of(*code->elf());
    if (is_glibc_core_file(name)) {
        const SymbolTable symbols({code->elf()});
        for (const Symbol& symbol : symbols.variables.between(0, UINT64_MAX)) {
            if (symbol.name == "_r_debug" || symbol.name == "_r_debug_extended") {
                facts.debugger_record = symbol.address;
            } else if (symbol.name == "_thread_db_link_map_l_tls_offset") {
                facts.distance_member = described_member(*code->elf(), symbol.address);
            } else if (symbol.name == "_thread_db_link_map_l_tls_modid") {
                facts.slot_member = described_member(*code->elf(), symbol.address);
            }
        }
    }
    return facts;
}

std::optional<std::uint64_t> ThreadLayoutReader::word_at(std::uint32_t pid, std::uint64_t address) {
    const Bytes bytes = surroundings_.read_memory(pid, address, 8);
    return bytes.size() == 8 ? std::optional(ByteReader(bytes).u64("word")) : std::nullopt;
}

/// The loader's records of its binaries, by their load bias.
std::map<std::uint64_t, std::uint64_t> ThreadLayoutReader::link_maps_of(std::uint32_t pid,
                                                                        std::uint64_t debugger_record) {
    constexpr std::uint64_t first_member = 8; // r_debug::r_map
    constexpr std::size_t next_word = 3;      // link_map::l_next
    constexpr int most_binaries = 8192;
    using PublicPart = std::array<std::uint64_t, next_word + 1>;
    std::map<std::uint64_t, std::uint64_t> maps;
    std::uint64_t address = word_at(pid, debugger_record + first_member).value_or(0);
    for (int count = 0; address != 0 && count < most_binaries; ++count) {
        const Bytes bytes = surroundings_.read_memory(pid, address, sizeof(PublicPart));
        if (bytes.size() != sizeof(PublicPart)) {
            break;
        }
        const auto words = ByteReader(bytes).read<PublicPart>("link map");
        maps.try_emplace(words.front(), address);
        address = words[next_word];
    }
    return maps;
}

std::vector<ThreadModule> ThreadLayoutReader::modules_of(LiveProcess& process) {
    constexpr std::uint64_t farthest = std::uint64_t{1} << 40;
    const std::uint32_t pid = process.record.pid;
    std::map<std::uint64_t, ThreadModule> by_bias;
    BinaryFacts library;
    for (const Mapping& mapping : process.space.binary_code_mappings()) {
        const BinaryFacts& facts = facts_of(mapping.code);
        if (facts.segment) {
            by_bias[load_bias_of(mapping)] = {mapping.code, facts.segment->size, facts.segment->distance};
        }
        if (facts.debugger_record != 0) {
            library.debugger_record = load_bias_of(mapping) + facts.debugger_record;
        }
        if (facts.distance_member && facts.slot_member) {
            library.distance_member = facts.distance_member;
            library.slot_member = facts.slot_member;
        }
    }
    const auto maps = library.debugger_record != 0 && library.slot_member ? link_maps_of(pid, library.debugger_record)
                                                                          : std::map<std::uint64_t, std::uint64_t>();
    std::vector<ThreadModule> modules;
    for (auto& [bias, module] : by_bias) {
        if (const auto map = maps.find(bias); map != maps.end() && module.distance == 0) {
            // glibc marks data that has no fixed place with 0 or a small negative number.
            const std::uint64_t distance = word_at(pid, map->second + *library.distance_member).value_or(0);
            module.distance = distance >= module.size && distance < farthest ? distance : 0;
            module.slot = word_at(pid, map->second + *library.slot_member).value_or(0);
        }
        modules.push_back(std::move(module));
    }
    return modules;
}

/// The nearest place below `end` that looks like a thread's control block; 0 if there is none.
std::uint64_t ThreadLayoutReader::own_address_below(std::uint32_t pid, std::uint64_t end, std::uint64_t reach) {
    // Its first and third words hold its own address.
    constexpr std::uint64_t alignment = 16;
    using Start = std::array<std::uint64_t, 3>;
    const std::uint64_t begin = (end - reach) / alignment * alignment;
    const Bytes bytes = surroundings_.read_memory(pid, begin, reach);
    std::uint64_t found = 0;
    for (std::size_t at = 0; at + sizeof(Start) <= bytes.size(); at += alignment) {
        const auto words = ByteReader(ByteSpan(bytes).subspan(at)).read<Start>("control block");
        found = words[0] == begin + at && words[2] == begin + at ? begin + at : found;
    }
    return found;
}

std::uint64_t ThreadLayoutReader::thread_pointer_of(LiveProcess& process, std::uint32_t tid,
                                                    std::uint64_t stack_pointer) {
    // glibc keeps the list of robust mutexes, which the kernel knows of, in the control block.
    constexpr std::uint64_t list_reach = 1 * kib;
    constexpr std::uint64_t stack_top_reach = 8 * kib;
    const std::uint32_t pid = process.record.pid;
    const std::uint64_t list = surroundings_.robust_list_of(tid);
    std::uint64_t pointer = list > list_reach ? own_address_below(pid, list, list_reach) : 0;
    if (const Mapping* const stack = process.space.find(stack_pointer);
        pointer == 0 && stack != nullptr && stack->kind == Mapping::Kind::thread_stack) {
        pointer = own_address_below(pid, stack->end, stack_top_reach);
    }
    // After an exec that the records have not reached, it would be the next program's.
    return process.space.find(pointer) != nullptr ? pointer : 0;
}

std::optional<std::uint64_t> ThreadLayoutReader::start_of(std::uint32_t pid, std::uint64_t thread_pointer,
                                                          const ThreadModule& module) {
    constexpr std::uint64_t slot_bytes = 16;
    if (module.distance != 0) {
        return thread_pointer - module.distance;
    }
    const auto slots = module.slot != 0 ? word_at(pid, thread_pointer + 8) : std::nullopt;
    // The vector's length comes before its first slot.
    const auto length = slots ? word_at(pid, *slots - slot_bytes) : std::nullopt;
    if (!length || module.slot > *length) {
        return length ? std::optional<std::uint64_t>(0) : std::nullopt;
    }
    const auto start = word_at(pid, *slots + slot_bytes * module.slot);
    return start == UINT64_MAX ? 0 : start;
}

} // namespace memsample
