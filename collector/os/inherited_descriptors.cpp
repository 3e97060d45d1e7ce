#include "os/inherited_descriptors.hpp"

#include "os/clock.hpp"
#include "os/limits.hpp"
#include "os/system_root.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

namespace memsample {
namespace {

std::string own_descriptor_path(int descriptor) {
    return fmt::format("/proc/self/fd/{}", descriptor);
}

bool has_lock(int descriptor, std::string_view kind) {
    const std::string details = SystemRoot().text(fmt::format("proc/self/fdinfo/{}", descriptor)).value_or("");
    return details.find(kind) != std::string::npos;
}

bool can_be_waited_for(int descriptor) {
    struct stat status {};
    return ::fstat(descriptor, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || has_lock(descriptor, "lock:"));
}

/// A file that took a standard descriptor's number would receive what is meant for that.
void replace_with_null(int descriptor) {
    const File null(::open("/dev/null", O_RDWR | O_CLOEXEC));
    ::dup3(null.descriptor(), descriptor, O_CLOEXEC);
}

void give_up_descriptor(int descriptor) {
    // The recorder uses neither stdin nor stdout, and under a low limit it needs their numbers.
    constexpr std::uint64_t low_limit = 64;
    if (descriptor > STDERR_FILENO || descriptor_limit() < low_limit) {
        ::close(descriptor);
    } else {
        replace_with_null(descriptor);
    }
}

} // namespace

std::vector<int> descriptors_in(const std::filesystem::path& folder, std::error_code& error) {
    std::vector<int> descriptors;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        descriptors.push_back(static_cast<int>(to_number(entry->path().filename().string()).value_or(0)));
    }
    return descriptors;
}

InheritedDescriptors::InheritedDescriptors(const std::set<int>& kept) {
    std::error_code ignored;
    std::vector<int> inherited = descriptors_in("/proc/self/fd", ignored);
    // All of this process's own descriptors close at an exec, and none that came through one does.
    std::erase_if(inherited, [&](int descriptor) {
        return kept.contains(descriptor) || (::fcntl(descriptor, F_GETFD) & FD_CLOEXEC) != 0;
    });
    // Closing any descriptor of a file frees all the POSIX locks on it.
    std::set<std::optional<FileId>> locked;
    for (const int descriptor : inherited) {
        if (has_lock(descriptor, " POSIX ")) {
            locked.insert(id_of(own_descriptor_path(descriptor)));
        }
    }
    for (const int descriptor : inherited) {
        const std::optional<FileId> file = id_of(own_descriptor_path(descriptor));
        const bool is_stderr = descriptor == STDERR_FILENO;
        if (file && (locked.contains(file) || (is_stderr && can_be_waited_for(descriptor)))) {
            held_.push_back({descriptor, *file, descriptor});
        } else if (!is_stderr) {
            give_up_descriptor(descriptor);
        }
    }
}

std::optional<InheritedDescriptors::FileId> InheritedDescriptors::id_of(const std::filesystem::path& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        return std::nullopt;
    }
    return FileId(status.st_dev, status.st_ino);
}

/// True also where that can't be seen.
bool InheritedDescriptors::is_open_in(pid_t program, Held& held) {
    const std::filesystem::path process = fmt::format("/proc/{}", program);
    const auto is_at = [&](int descriptor) { return id_of(process / "fd" / std::to_string(descriptor)) == held.file; };
    if (is_at(held.in_program)) {
        return true;
    }
    std::error_code error;
    const std::vector<int> descriptors = descriptors_in(process / "fd", error);
    if (const auto found = std::ranges::find_if(descriptors, is_at); found != descriptors.end()) {
        held.in_program = *found;
        return true;
    }
    // A process that is exiting, or that may not be looked into, shows no executable.
    return error || !id_of(process / "exe");
}

void InheritedDescriptors::follow(pid_t program) {
    // Many programs close stderr just before they exit, and the closing lines should still be read then.
    constexpr std::uint64_t look_interval = 40 * millisecond;
    constexpr int misses_to_give_up = 3;
    const std::lock_guard lock(mutex_);
    if (now() < next_look_) {
        return;
    }
    next_look_ = now() + look_interval;
    for (Held& held : held_) {
        held.times_missed = is_open_in(program, held) ? 0 : held.times_missed + 1;
        if (held.times_missed < misses_to_give_up) {
            continue;
        }
        if (held.descriptor == STDERR_FILENO) {
            give_up_stderr();
        } else {
            give_up_descriptor(held.descriptor);
        }
    }
    std::erase_if(held_, [](const Held& held) { return held.times_missed >= misses_to_give_up; });
}

void InheritedDescriptors::give_up_stderr() {
    stderr_path_ = File(::open(own_descriptor_path(STDERR_FILENO).c_str(), O_PATH | O_CLOEXEC));
    replace_with_null(STDERR_FILENO);
}

void InheritedDescriptors::reopen_stderr() {
    const std::lock_guard lock(mutex_);
    if (!stderr_path_) {
        return;
    }
    const std::string path = own_descriptor_path(stderr_path_.descriptor());
    // A FIFO with no reader must fail to open, and not wait for one.
    const File reopened(::open(path.c_str(), O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (const std::optional<FileId> file = id_of(path); reopened && file) {
        ::fcntl(reopened.descriptor(), F_SETFL, O_APPEND);
        ::dup3(reopened.descriptor(), STDERR_FILENO, O_CLOEXEC);
        held_.push_back({STDERR_FILENO, *file, STDERR_FILENO});
        stderr_path_ = File();
    }
}

std::optional<int> descriptor_named_by(std::string_view path) {
    constexpr std::array standard_paths{"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    if (const auto* const standard = std::ranges::find(standard_paths, path); standard != standard_paths.end()) {
        return static_cast<int>(standard - standard_paths.begin());
    }
    for (const std::string& folder :
         {std::string("/dev/fd/"), std::string("/proc/self/fd/"), fmt::format("/proc/{}/fd/", ::getpid())}) {
        if (path.starts_with(folder)) {
            path.remove_prefix(folder.size());
            const auto number = to_number(path.substr(0, path.find('/')));
            return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
        }
    }
    return std::nullopt;
}

} // namespace memsample
