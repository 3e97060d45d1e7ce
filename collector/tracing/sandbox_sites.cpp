#include "tracing/sandbox_sites.hpp"

#include "model/glibc_files.hpp"
#include "os/clock.hpp"
#include "protocol/inline_calls.hpp"
#include "support/file.hpp"
#include "support/text.hpp"
#include "support/units.hpp"
#include "x86/instruction.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>

namespace memsample {
namespace {

/// A decoder that starts anywhere falls into step long before so many bytes.
constexpr std::size_t run_up_bytes = 256;

using KnownConstants = std::array<std::optional<std::uint32_t>, x86::register_count>;

void follow_constants(KnownConstants& constants, const x86::Instruction& instruction) {
    const x86::Operand& source = instruction.right;
    const bool moves = instruction.operation == x86::Operation::move && instruction.destination.bits >= 32;
    const bool is_from_register = source.kind == x86::Operand::Kind::general_register && source.bits >= 32;
    std::optional<std::uint32_t> result;
    if (moves && source.kind == x86::Operand::Kind::constant) {
        result = static_cast<std::uint32_t>(source.value);
    } else if (moves && is_from_register) {
        result = constants.at(source.number);
    } else if (instruction.operation == x86::Operation::bit_xor && is_from_register &&
               source.number == instruction.destination.number) {
        result = 0;
    }
    // What follows a jump or a return may be another function.
    const bool falls_through = instruction.flow != x86::Flow::stop && instruction.flow != x86::Flow::jump;
    for (std::uint8_t number = 0; number < x86::register_count; ++number) {
        if (!falls_through || (instruction.writes & x86::set_of(number)) != 0) {
            constants.at(number).reset();
        }
    }
    if (result && instruction.destination.kind == x86::Operand::Kind::general_register) {
        constants.at(instruction.destination.number) = result;
    }
}

/// None if no instruction starts there.
std::optional<KnownConstants> constants_at(ByteSpan code, std::size_t place) {
    KnownConstants constants;
    std::size_t next = place - std::min(place, run_up_bytes);
    while (next < place) {
        const std::optional<x86::Instruction> instruction = x86::decode(code.subspan(next), next, true);
        instruction ? follow_constants(constants, *instruction) : constants.fill(std::nullopt);
        next += instruction ? instruction->length : 1;
    }
    return next == place ? std::optional(constants) : std::nullopt;
}

bool may_hide_system_calls(const MmapRecord& mapping) {
    // Reading more would cost more than most recordings.
    constexpr std::uint64_t most_bytes = 128 * mib;
    const std::string_view name = base_name(mapping.path);
    return (mapping.protection & PROT_EXEC) != 0 && mapping.inode != 0 && mapping.size <= most_bytes &&
           !is_loader_file(name) && !is_thread_library_file(name) && !name.starts_with("libmemsample-");
}

/// Small enough to stay in the processor's cache.
constexpr std::uint64_t piece_bytes = 96 * kib;

std::size_t run_up_at(std::uint64_t start) {
    return std::min<std::uint64_t>(start, run_up_bytes);
}

/// With a run-up before it, and what the last instruction needs behind it.
Bytes read_code_piece(const File& file, const MmapRecord& mapping, std::uint64_t start) {
    constexpr std::uint64_t overhang = 5;
    return file.read_at(mapping.offset + start - run_up_at(start),
                        run_up_at(start) + std::min(piece_bytes + overhang, mapping.size - start));
}

bool file_names_restricting_call(const File& file, const MmapRecord& mapping) {
    for (std::uint64_t start = 0; start < mapping.size; start += piece_bytes) {
        if (agent::names_restricting_call(read_code_piece(file, mapping, start))) {
            return true;
        }
    }
    return false;
}

} // namespace

std::vector<SandboxSite> find_sandbox_sites(ByteSpan code, std::size_t from) {
    std::vector<SandboxSite> sites;
    for (std::size_t place = from; (place = agent::find_system_call(code, place)) < code.size(); ++place) {
        const std::optional<KnownConstants> constants = constants_at(code, place);
        if (!constants) {
            continue;
        }
        const std::optional<std::uint32_t> number = constants->at(x86::rax);
        const std::uint32_t request = constants->at(x86::rdi).value_or(PR_SET_SECCOMP);
        if (!number || number == agent::x86_seccomp || (number == agent::x86_prctl && request == PR_SET_SECCOMP)) {
            sites.push_back({place, number.has_value()});
        } else if (number == agent::x86_execve) {
            sites.push_back({place, true, SandboxSite::Call::execve});
        } else if (number == agent::x86_execveat) {
            sites.push_back({place, true, SandboxSite::Call::execveat});
        }
    }
    return sites;
}

std::optional<std::vector<SandboxSite>> SandboxSites::in(const MmapRecord& mapping, std::uint64_t deadline) {
    const bool is_c_library = is_c_library_file(base_name(mapping.path));
    if (!may_hide_system_calls(mapping) || (is_c_library && !includes_execs_)) {
        return std::vector<SandboxSite>();
    }
    auto& [next, found] = readings_[{mapping.path, mapping.inode, mapping.offset, mapping.size}];
    if (const File file = next < mapping.size ? File::try_open(mapping.path) : File()) {
        for (; next < mapping.size; next += piece_bytes) {
            if (now() >= deadline) {
                return std::nullopt;
            }
            for (const SandboxSite& site : find_sandbox_sites(read_code_piece(file, mapping, next), run_up_at(next))) {
                // Breakpoints are few, and all but two of the C library's functions for an exec end in `execve`.
                const bool is_wanted = site.call == SandboxSite::Call::execve     ? includes_execs_
                                       : site.call == SandboxSite::Call::execveat ? includes_execs_ && !is_c_library
                                                                                  : !is_c_library;
                if (is_wanted) {
                    found.push_back({next - run_up_at(next) + site.place, site.is_certain, site.call});
                }
            }
        }
        // A function that makes any call that it is asked for is common, and harmless unless something asks for these.
        if (!std::ranges::all_of(found, &SandboxSite::is_exec) && !file_names_restricting_call(file, mapping)) {
            std::erase_if(found, [](const SandboxSite& site) { return !site.is_exec(); });
        }
    }
    std::vector<SandboxSite> sites = found;
    for (SandboxSite& site : sites) {
        site.place += mapping.start;
    }
    return sites;
}

} // namespace memsample
