#include "base/clock.hpp"

#include "protocol/note.hpp"
#include "protocol/system.hpp"
#include "support/architecture.hpp"

#include <elf.h>
#include <sys/auxv.h>

#include <span>

namespace memsample::agent {

using ReadClock = int (*)(clockid_t, timespec*);

extern "C" [[gnu::visibility("hidden")]] void memsample_call_marked(clockid_t clock, timespec* time, ReadClock function,
                                                                    std::uint64_t mark);

namespace {

ReadClock read_in_vdso = nullptr;
constinit thread_local volatile bool is_reading = false;

/// The vDSO is mapped whole, with its section headers.
ReadClock find_in_vdso(std::string_view name) {
    const std::uint64_t start = ::getauxval(AT_SYSINFO_EHDR);
    if (start == 0) {
        return nullptr;
    }
    const auto& header = *std::bit_cast<const Elf64_Ehdr*>(start);
    const std::span sections(std::bit_cast<const Elf64_Shdr*>(start + header.e_shoff), header.e_shnum);
    for (const Elf64_Shdr& section : sections) {
        const std::size_t count = section.sh_type == SHT_DYNSYM ? section.sh_size / sizeof(Elf64_Sym) : 0;
        for (const Elf64_Sym& symbol : std::span(std::bit_cast<const Elf64_Sym*>(start + section.sh_offset), count)) {
            if (std::bit_cast<const char*>(start + sections[section.sh_link].sh_offset + symbol.st_name) == name) {
                return std::bit_cast<ReadClock>(start + symbol.st_value);
            }
        }
    }
    return nullptr;
}

std::uint64_t read_quietly(clockid_t clock) {
    if (read_in_vdso == nullptr) {
        return read_clock(CLOCK_MONOTONIC);
    }
    timespec time{};
    memsample_call_marked(clock, &time, read_in_vdso, own_call_mark);
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

} // namespace

void start_clock(bool is_traced) {
    read_in_vdso = is_traced ? nullptr : find_in_vdso(is_x86_64 ? "__vdso_clock_gettime" : "__kernel_clock_gettime");
}

std::uint64_t note_time() {
    is_reading = true;
    const std::uint64_t time = read_quietly(CLOCK_MONOTONIC);
    is_reading = false;
    return time;
}

std::uint64_t rough_time() {
    return read_quietly(CLOCK_MONOTONIC_COARSE);
}

bool is_reading_clock() {
    return is_reading;
}

} // namespace memsample::agent
