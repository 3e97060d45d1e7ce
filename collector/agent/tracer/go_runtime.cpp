#include "tracer/go_runtime.hpp"

#include "base/binary_finder.hpp"
#include "base/tracer_link.hpp"
#include "tracer/signal_stack.hpp"

#include <atomic>
#include <span>

namespace memsample::agent {
namespace {

/// Binaries that were found to be without it.
std::array<std::atomic<std::uint64_t>, 61> cleared_binaries;

/// The C library's functions would show up in a trace.
bool is_same_text(const char* text, const char* wanted) {
    for (; *text == *wanted; ++text, ++wanted) {
        if (*text == '\0') {
            return true;
        }
    }
    return false;
}

/// Where a binary has holes, the start that was found may be that of a later segment, which has no headers.
bool has_go_note(const LoadedBinary& binary) {
    for (const Elf64_Phdr& part : program_headers_at(binary.start)) {
        const std::uint64_t unit = part.p_align == 8 ? 8 : 4;
        const auto aligned = [unit](std::uint64_t bytes) { return (bytes + unit - 1) / unit * unit; };
        for (std::uint64_t at = 0; part.p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) + 4 <= part.p_filesz;) {
            const auto* const note = std::bit_cast<const Elf64_Nhdr*>(binary.map->l_addr + part.p_vaddr + at);
            if (is_same_text(reinterpret_cast<const char*>(note + 1), "Go")) {
                return true;
            }
            at += aligned(sizeof *note + note->n_namesz) + aligned(note->n_descsz);
        }
    }
    return false;
}

bool exports_go_name(const link_map& binary) {
    std::uint64_t names = 0;
    std::uint64_t size = 0;
    for (const Elf64_Dyn* entry = binary.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
        size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : size;
    }
    // The loader relocates the entry only where that is writable.
    names += names < binary.l_addr ? binary.l_addr : 0;
    for (std::uint64_t at = 0; at < size; ++at) {
        if (is_same_text(std::bit_cast<const char*>(names + at), "_cgo_topofstack")) {
            return true;
        }
    }
    return false;
}

[[gnu::noinline]] bool is_in_go_binary(std::uint64_t address) {
    LoadedBinary found;
    if (!find_binary(address, found)) {
        return false;
    }
    const std::uint64_t key = found.start * 31 + word_of(found.map->l_ld);
    std::atomic<std::uint64_t>& cleared = cleared_binaries[key % cleared_binaries.size()];
    if (cleared == key) {
        return false;
    }
    const bool is_go = has_go_note(found) || exports_go_name(*found.map);
    cleared = is_go ? 0 : key;
    return is_go;
}

} // namespace

void step_aside_if_go(std::uint64_t address) {
    if (tracer::is_running() && is_in_go_binary(address)) {
        // The other threads still have the agent's alternate stack, and Go relies on one that it finds.
        keep_frames_off_thread_stacks();
        tracer::step_aside(Obstacle::go_runtime);
    }
}

} // namespace memsample::agent
