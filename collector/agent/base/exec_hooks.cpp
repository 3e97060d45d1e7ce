#include "base/exec_hooks.hpp"

#include "base/exec_lease.hpp"
#include "base/process.hpp"
#include "base/tracer_link.hpp"

#include <alloca.h>
#include <unistd.h>

#include <cstdarg>
#include <span>
#include <utility>

namespace memsample::agent {
namespace {

/// As glibc stores them.
struct SpawnAction {
    enum class Kind : int { close, dup2, open, chdir, fchdir }; // NOLINT(performance-enum-size)

    Kind kind;
    union {
        const char* path;
        int descriptor;
    };
    std::array<std::uint64_t, 2> rest;
};

/// The folder in which a spawned child will look for its program.
class WorkingFolder {
public:
    explicit WorkingFolder(const ExecShape& shape) : descriptor_(shape.folder) {
        if (shape.actions == nullptr) {
            return;
        }
        bool has_new_descriptors = false;
        for (const SpawnAction& action :
             std::span(reinterpret_cast<const SpawnAction*>(shape.actions->__actions), shape.actions->__used)) {
            if (action.kind == SpawnAction::Kind::chdir) {
                change_to(descriptor_, action.path);
            } else if (action.kind == SpawnAction::Kind::fchdir) {
                change_to(has_new_descriptors ? unknown : action.descriptor, ".");
            }
            has_new_descriptors =
                has_new_descriptors || action.kind == SpawnAction::Kind::dup2 || action.kind == SpawnAction::Kind::open;
        }
    }
    WorkingFolder(const WorkingFolder&) = delete;
    WorkingFolder& operator=(const WorkingFolder&) = delete;
    ~WorkingFolder() { close(); }

    bool is_known() const { return descriptor_ != unknown; }
    int descriptor() const { return descriptor_; }

private:
    static constexpr int unknown = -1;

    void change_to(int start, const char* path) {
        const long next = system_call(SYS_openat, start, path, O_PATH | O_CLOEXEC);
        close();
        is_owned_ = next >= 0;
        descriptor_ = is_owned_ ? static_cast<int>(next) : unknown;
    }
    void close() const {
        if (is_owned_) {
            system_call(SYS_close, descriptor_);
        }
    }

    int descriptor_;
    bool is_owned_ = false;
};

/// Stands for the path of fexecve, which has none.
constexpr std::uint8_t no_path = UINT8_MAX;

void change_environment(ExecRoom& room, Words& words, const ExecShape& shape) {
    const char* const name = shape.path != no_path ? std::bit_cast<const char*>(words[shape.path]) : "";
    const WorkingFolder folder(shape);
    const char* const path = shape.searches && name != nullptr ? find_on_path(room, name, folder.descriptor()) : name;
    if (!folder.is_known() && path != nullptr && *path != '/') {
        note_obstacle(Obstacle::unknown_folder, path);
        return;
    }
    long& environment = words[shape.environment];
    environment = static_cast<long>(environment_for_exec(room, folder.descriptor(), word_of(path), environment));
}

long start_with_agent(Hook hook, Words& words, const ExecShape& shape) {
    if ((tracer::is_running() && recorder_listens()) || !passes_agent_on() || !may_follow_exec()) {
        return tracer::watch(hook, words);
    }
    const ExecLease lease;
    if (!lease) {
        note_obstacle(Obstacle::out_of_room);
        return forward(hook, words);
    }
    lease.run([&](ExecRoom& room) { change_environment(room, words, shape); });
    if (hook != Hook::of_execv && hook != Hook::of_execvp) {
        return forward(hook, words);
    }
    char** const own = std::exchange(environ, std::bit_cast<char**>(words[shape.environment]));
    const long result = forward(hook, words);
    environ = own;
    return result;
}

/// execv or execvp.
long exec_with_own_environment(Hook hook, long path, long arguments) {
    const bool searches = hook == Hook::of_execvp;
    Words words{path, arguments, as_word(environ)};
    // Another library's hook must still be called, but a vfork child can't lend it another `environ`.
    const bool keeps_function = tracer::is_running() || (!is_next_the_c_library(hook) && !is_guest_in_this_memory());
    return start_program(keeps_function ? hook
                         : searches     ? Hook::of_execvpe
                                        : Hook::of_execve,
                         words, {0, 2, searches});
}

long exec_with_list(Hook hook, const char* path, const char* first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    std::size_t count = 1;
    for (const char* argument = first; argument != nullptr; ++count) {
        argument = va_arg(counted, const char*);
    }
    va_end(counted);
    auto** const arguments = static_cast<const char**>(alloca(count * sizeof first));
    for (std::size_t index = 0; index < count; ++index) {
        arguments[index] = index == 0 ? first : va_arg(rest, const char*);
    }
    if (hook != Hook::of_execve) {
        return exec_with_own_environment(hook, as_word(path), as_word(arguments));
    }
    Words words{as_word(path), as_word(arguments), va_arg(rest, long)};
    return start_program(hook, words, {0, 2});
}

/// glibc has the function since 2.34, but a program that looks for it finds the hook.
long exec_in_folder(Words& words) {
    const auto folder = static_cast<int>(words[0]);
    if (has_next_function(Hook::of_execveat)) {
        return start_program(Hook::of_execveat, words, {1, 3, false, folder});
    }
    Words call{SYS_execveat, words[0], words[1], words[2], words[3], words[4]};
    return start_program(Hook::of_syscall, call, {2, 4, false, folder});
}

ExecShape spawn_shape(bool searches, long actions) {
    return {1, 5, searches, AT_FDCWD, std::bit_cast<const posix_spawn_file_actions_t*>(actions)};
}

} // namespace

long start_program(Hook hook, Words& words, const ExecShape& shape) {
    if (hook == Hook::of_posix_spawn || hook == Hook::of_posix_spawnp) {
        return start_with_agent(hook, words, shape);
    }
    tracer::before_exec();
    const long result = start_with_agent(hook, words, shape);
    tracer::after_failed_exec();
    return result;
}

DEFINE_HOOK(execve, start_program(Hook::of_execve, words, {0, 2}))
DEFINE_HOOK(execv, exec_with_own_environment(Hook::of_execv, a, b))
DEFINE_HOOK(execvpe, start_program(Hook::of_execvpe, words, {0, 2, true}))
DEFINE_HOOK(execvp, exec_with_own_environment(Hook::of_execvp, a, b))
DEFINE_HOOK(execveat, exec_in_folder(words))
DEFINE_HOOK(fexecve, start_program(Hook::of_fexecve, words, {no_path, 2, false, static_cast<int>(a)}))
DEFINE_HOOK(posix_spawn, start_program(Hook::of_posix_spawn, words, spawn_shape(false, c)))
DEFINE_HOOK(posix_spawnp, start_program(Hook::of_posix_spawnp, words, spawn_shape(true, c)))

#define DEFINE_LIST_EXEC(name, with_array)                                                                             \
    long hook_##name(const char* path, const char* first, ...) EXPORTED_AS(name);                                      \
    long hook_##name(const char* path, const char* first, ...) {                                                       \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        const long result = exec_with_list(Hook::of_##with_array, path, first, rest);                                  \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }
DEFINE_LIST_EXEC(execl, execv)
DEFINE_LIST_EXEC(execlp, execvp)
DEFINE_LIST_EXEC(execle, execve)

} // namespace memsample::agent
