// The hooks that carry the agent into the next program. The tracer sees the exec itself. While it sleeps, they pass on
// a new environment, which only `system` and `popen` give no way to do.

#include "runtime/environment.hpp"
#include "runtime/hook_table.hpp"
#include "runtime/process.hpp"
#include "runtime/start.hpp"

#include <alloca.h>
#include <unistd.h>

#include <cstdarg>
#include <utility>

namespace memsample::agent {
namespace {

/// A vfork child may have too little stack for a room, and can't give one back. It leaves it to its parent thread.
constinit thread_local ExecRoom* own_room = nullptr;

ExecRoom* room_of_this_thread() {
    if (own_room == nullptr) {
        own_room = static_cast<ExecRoom*>(reserve_memory(sizeof(ExecRoom), {}));
    }
    return own_room;
}

/// Which of a function's words hold what.
struct ExecShape {
    std::size_t path;
    std::size_t environment;
    bool searches = false;
    int folder = AT_FDCWD;
};

long start_program(Hook hook, Words words, ExecShape shape, const char* path = nullptr) {
    ExecRoom* const room = tracer_sleeps() && recorder_listens() ? room_of_this_thread() : nullptr;
    if (room == nullptr) {
        return watch(hook, words);
    }
    path = path != nullptr ? path : std::bit_cast<const char*>(words[shape.path]);
    path = shape.searches && path != nullptr ? find_on_path(*room, path) : path;
    words[shape.environment] =
        static_cast<long>(environment_for_exec(*room, shape.folder, word_of(path), words[shape.environment]));
    const long result = forward(hook, words);
    system_call(SYS_munmap, std::exchange(own_room, nullptr), sizeof(ExecRoom));
    return result;
}

long exec_with_list(Hook hook, bool has_environment, const char* path, const char* first, va_list rest) {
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
    return start_program(hook,
                         {as_word(path), as_word(arguments), has_environment ? va_arg(rest, long) : as_word(environ)},
                         {0, 2, hook == Hook::of_execvpe});
}

} // namespace

DEFINE_HOOK(execve, start_program(Hook::of_execve, words, {0, 2}))
DEFINE_HOOK(execv, start_program(Hook::of_execve, {a, b, as_word(environ)}, {0, 2}))
DEFINE_HOOK(execvpe, start_program(Hook::of_execvpe, words, {0, 2, true}))
DEFINE_HOOK(execvp, start_program(Hook::of_execvpe, {a, b, as_word(environ)}, {0, 2, true}))
DEFINE_HOOK(execveat, start_program(Hook::of_execveat, words, {1, 3, false, static_cast<int>(a)}))
DEFINE_HOOK(fexecve, start_program(Hook::of_fexecve, words, {0, 2, false, static_cast<int>(a)}, ""))
DEFINE_HOOK(posix_spawn, start_program(Hook::of_posix_spawn, words, {1, 5}))
DEFINE_HOOK(posix_spawnp, start_program(Hook::of_posix_spawnp, words, {1, 5, true}))
DEFINE_HOOK(system, (wake_tracer(), watch(Hook::of_system, words)))
DEFINE_HOOK(popen, (wake_tracer(), watch(Hook::of_popen, words)))

#define DEFINE_LIST_EXEC(name, with_array, has_environment)                                                            \
    long hook_##name(const char* path, const char* first, ...) EXPORTED_AS(name);                                      \
    long hook_##name(const char* path, const char* first, ...) {                                                       \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        const long result = exec_with_list(Hook::of_##with_array, has_environment, path, first, rest);                 \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }
DEFINE_LIST_EXEC(execl, execve, false)
DEFINE_LIST_EXEC(execlp, execvpe, false)
DEFINE_LIST_EXEC(execle, execve, true)

} // namespace memsample::agent
