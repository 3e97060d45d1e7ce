#include "protocol/admission.hpp"

#include "protocol/system.hpp"
#include "support/architecture.hpp"

#include <elf.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace memsample::agent {
namespace {

using namespace std::string_view_literals;

bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

/// Sanitizers must load first, and Go runs code on stacks too small for the agent's hooks.
Obstacle obstacle_in_names(std::string_view names) {
    for (const std::string_view sign : {"san_init\0"sv, "san.so"sv, "libclang_rt."sv}) {
        if (contains(names, sign)) {
            return Obstacle::sanitizer;
        }
    }
    return contains(names, "_cgo_topofstack") ? Obstacle::go_runtime : Obstacle::none;
}

/// An ELF file for this machine.
class ProgramImage {
public:
    ProgramImage(const RawFile& file, const Elf64_Ehdr& header) : file_(file), header_(header) {}

    Admission admission(const Settings& settings) const {
        const Elf64_Phdr loader = find([](const Elf64_Phdr& part) { return part.p_type == PT_INTERP; });
        if (loader.p_type == PT_NULL) {
            return {has_name("_rtld_global_ro\0"sv) ? Obstacle::started_by_loader : Obstacle::static_program};
        }
        std::array<char, 1024> path{};
        file_.read_at(loader.p_offset, path.data(), std::min<std::uint64_t>(loader.p_filesz, path.size() - 1));
        if (identity_of(path.data()) != settings.loader) {
            if (const Obstacle obstacle = judge_other_loader(path.data(), settings.mode); obstacle != Obstacle::none) {
                return {obstacle};
            }
        }
        const auto is_go_note = [this](const Elf64_Phdr& part) {
            std::array<char, 3> owner{};
            return part.p_type == PT_NOTE && file_.read_at(part.p_offset + sizeof(Elf64_Nhdr), &owner, 3) == 3 &&
                   std::string_view(owner.data(), 3) == "Go\0"sv;
        };
        if (find(is_go_note).p_type != PT_NULL) {
            return {Obstacle::go_runtime};
        }
        Admission all;
        read_names_until(
            [&](std::string_view names) { return (all += {obstacle_in_names(names)}).obstacle != Obstacle::none; });
        return all;
    }

private:
    /// A loader refuses to start the program at all if a preloaded library needs what it lacks.
    static Obstacle judge_other_loader(const char* path, Mode mode) {
        const RawFile file(path);
        Elf64_Ehdr header{};
        file.read_at(0, &header, sizeof header);
        const ProgramImage loader(file, header);
        if (!loader.has_name("GLIBC_PRIVATE\0"sv)) {
            return file ? Obstacle::other_c_library : Obstacle::unreadable;
        }
        // The loader does not tell its version. It has this function since glibc 2.27.
        if (!loader.has_name("_dl_exception_create\0"sv)) {
            return Obstacle::old_c_library;
        }
        // The tracer needs a decoder's library too, which this loader may not find.
        return mode == Mode::heap_only ? Obstacle::none : Obstacle::other_loader;
    }

    bool has_name(std::string_view name) const {
        return read_names_until([&](std::string_view names) { return contains(names, name); });
    }

    template <class Test> Elf64_Phdr find(Test test) const {
        Elf64_Phdr part{};
        for (unsigned index = 0; index < header_.e_phnum; ++index) {
            if (file_.read_at(header_.e_phoff + index * sizeof part, &part, sizeof part) == sizeof part && test(part)) {
                return part;
            }
        }
        return {};
    }

    /// Shows `is_found` the dynamic names, in overlapping pieces. Returns whether it found anything.
    template <class Test> bool read_names_until(Test is_found) const {
        const Elf64_Phdr dynamic = find([](const Elf64_Phdr& part) { return part.p_type == PT_DYNAMIC; });
        std::uint64_t address = 0;
        std::uint64_t size = 0;
        Elf64_Dyn entry{};
        for (std::uint64_t at = 0; at < dynamic.p_filesz && (address == 0 || size == 0) &&
                                   file_.read_at(dynamic.p_offset + at, &entry, sizeof entry) == sizeof entry;
             at += sizeof entry) {
            address = entry.d_tag == DT_STRTAB ? entry.d_un.d_ptr : address;
            size = entry.d_tag == DT_STRSZ ? entry.d_un.d_val : size;
        }
        const Elf64_Phdr holder = find(
            [&](const Elf64_Phdr& part) { return part.p_type == PT_LOAD && address - part.p_vaddr < part.p_filesz; });
        constexpr std::size_t overlap = 32;
        std::array<char, 2048> names{};
        for (std::uint64_t at = 0; holder.p_type != PT_NULL && at < size; at += names.size() - overlap) {
            const std::size_t count = file_.read_at(holder.p_offset + address - holder.p_vaddr + at, names.data(),
                                                    std::min<std::uint64_t>(names.size(), size - at));
            if (count == 0 || is_found(std::string_view(names.data(), count))) {
                return count != 0;
            }
        }
        return false;
    }

    const RawFile& file_;
    const Elf64_Ehdr& header_;
};

/// The loader of such a program ignores LD_PRELOAD, and nothing would remove the agent's variables.
bool changes_privileges(const RawFile& file, const struct stat& status) {
    const long user = (status.st_mode & S_ISUID) != 0 ? long{status.st_uid} : system_call(SYS_geteuid);
    const long group = (status.st_mode & S_ISGID) != 0 ? long{status.st_gid} : system_call(SYS_getegid);
    return user != system_call(SYS_getuid) || group != system_call(SYS_getgid) ||
           (user != 0 && system_call(SYS_fgetxattr, file.descriptor(), "security.capability", nullptr, 0) > 0);
}

Admission judge_file(const Settings& settings, const char* path, int folder, int interpreters_left) {
    struct stat status {};
    if (system_call(SYS_newfstatat, folder, path, &status, 0) != 0 || !S_ISREG(status.st_mode) ||
        system_call(SYS_faccessat, folder, path, X_OK) != 0) {
        return {};
    }
    const RawFile file(path, O_RDONLY, folder);
    if (!file) {
        return {Obstacle::unreadable};
    }
    alignas(Elf64_Ehdr) std::array<char, 257> start{};
    const std::string_view text(start.data(), file.read_at(0, start.data(), start.size() - 1));
    if (text.starts_with("#!") && interpreters_left > 0) {
        const std::size_t begin = std::min(text.find_first_not_of(" \t", 2), text.size());
        start[std::min(text.find_first_of(" \t\n", begin), text.size())] = '\0';
        return judge_file(settings, &start[begin], AT_FDCWD, interpreters_left - 1);
    }
    if (!text.starts_with(ELFMAG)) {
        return {};
    }
    Elf64_Ehdr header{};
    std::copy_n(start.data(), sizeof header, reinterpret_cast<char*>(&header));
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != (is_x86_64 ? EM_X86_64 : EM_AARCH64)) {
        return {Obstacle::other_architecture};
    }
    return changes_privileges(file, status) ? Admission{Obstacle::privileged}
                                            : ProgramImage(file, header).admission(settings);
}

} // namespace

Admission judge_program(const Settings& settings, const char* path, int folder) {
    constexpr int most_interpreters = 4;
    return judge_file(settings, path, folder, most_interpreters);
}

const char* preloaded_libraries(const char* const* environment) {
    const char* libraries = nullptr;
    for (; *environment != nullptr; ++environment) {
        if (std::string_view(*environment).starts_with(preload_variable)) {
            libraries = *environment + preload_variable.size();
        }
    }
    return libraries;
}

Admission judge_environment(const char* const* environment) {
    for (const char* const* entry = environment; *entry != nullptr; ++entry) {
        const std::string_view text(*entry);
        if (text.starts_with("LD_TRACE_LOADED_OBJECTS=") || text.starts_with("LD_DEBUG=") ||
            text.starts_with(channel_variable)) {
            return {Obstacle::loader_request};
        }
    }
    const char* const libraries = preloaded_libraries(environment);
    return {libraries != nullptr ? obstacle_in_names(libraries) : Obstacle::none};
}

std::optional<std::uint32_t> count_seccomp_filters() {
    constexpr std::string_view count_label = "Seccomp_filters:\t";
    const RawFile status("/proc/thread-self/status", RawFile::Plainly{});
    std::uint32_t count = 0;
    // This runs on the program's stack.
    std::array<char, 128> buffer;
    status.for_each_line(buffer, [&](std::string_view line) {
        // Before Linux 5.9 there is only this line, and any number of filters counts as one.
        count = line == "Seccomp:\t2" ? 1 : count;
        if (line.starts_with(count_label)) {
            line.remove_prefix(count_label.size());
            count = static_cast<std::uint32_t>(take_number(line, 10));
        }
    });
    return status ? std::optional(count) : std::nullopt;
}

FileIdentity identity_of(const char* path) {
    struct stat status {};
    system_call(SYS_newfstatat, AT_FDCWD, path, &status, 0);
    return {status.st_dev, status.st_ino};
}

std::uint64_t own_pid_namespace() {
    return identity_of("/proc/self/ns/pid").inode;
}

bool limits_addresses() {
    return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](int resource) {
        rlimit limit{};
        return system_call(SYS_prlimit64, 0, resource, nullptr, &limit) == 0 && limit.rlim_cur < ample_addresses;
    });
}

Obstacle obstacle_in_process(std::uint64_t pid_namespace) {
    if (limits_addresses()) {
        return Obstacle::address_limit;
    }
    return own_pid_namespace() == pid_namespace ? Obstacle::none : Obstacle::pid_namespace;
}

} // namespace memsample::agent
