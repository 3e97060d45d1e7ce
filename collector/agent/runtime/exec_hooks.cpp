// The hooks that carry the agent into the next program. The tracer sees the exec itself. While it sleeps, they pass on
// a new environment, and wake it only where they can't.

#include "runtime/environment.hpp"
#include "runtime/hook_table.hpp"
#include "runtime/process.hpp"
#include "runtime/start.hpp"

#include <alloca.h>
#include <dlfcn.h>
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
    bool may_change_folder = false; ///< before the exec
};

long start_program(Hook hook, Words words, ExecShape shape, const char* path = nullptr) {
    ExecRoom* const room = tracer_sleeps() && recorder_listens() ? room_of_this_thread() : nullptr;
    if (room == nullptr) {
        return watch(hook, words);
    }
    path = path != nullptr ? path : std::bit_cast<const char*>(words[shape.path]);
    path = shape.searches && path != nullptr ? find_on_path(*room, path) : path;
    if (shape.may_change_folder && path != nullptr && *path != '/') {
        wake_tracer();
    } else {
        words[shape.environment] =
            static_cast<long>(environment_for_exec(*room, shape.folder, word_of(path), words[shape.environment]));
    }
    const long result = watch(hook, words);
    system_call(SYS_munmap, std::exchange(own_room, nullptr), sizeof(ExecRoom));
    return result;
}

/// execv or execvp. Only the C library's own can be traded for one that takes an environment.
long exec_with_own_environment(Hook hook, long path, long arguments) {
    dl_find_object next{};
    dl_find_object library{};
    ::_dl_find_object(next_function(hook), &next);
    ::_dl_find_object(reinterpret_cast<void*>(&::_dl_find_object), &library);
    if (next.dlfo_map_start != library.dlfo_map_start && !is_guest_in_this_memory()) {
        wake_tracer();
    }
    const bool searches = hook == Hook::of_execvp;
    return tracer_sleeps() ? start_program(searches ? Hook::of_execvpe : Hook::of_execve,
                                           {path, arguments, as_word(environ)}, {0, 2, searches})
                           : watch(hook, {path, arguments});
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
    return hook == Hook::of_execve
               ? start_program(hook, {as_word(path), as_word(arguments), va_arg(rest, long)}, {0, 2})
               : exec_with_own_environment(hook, as_word(path), as_word(arguments));
}

} // namespace

DEFINE_HOOK(execve, start_program(Hook::of_execve, words, {0, 2}))
DEFINE_HOOK(execv, exec_with_own_environment(Hook::of_execv, a, b))
DEFINE_HOOK(execvpe, start_program(Hook::of_execvpe, words, {0, 2, true}))
DEFINE_HOOK(execvp, exec_with_own_environment(Hook::of_execvp, a, b))
DEFINE_HOOK(execveat, start_program(Hook::of_execveat, words, {1, 3, false, static_cast<int>(a)}))
DEFINE_HOOK(fexecve, start_program(Hook::of_fexecve, words, {0, 2, false, static_cast<int>(a)}, ""))
DEFINE_HOOK(posix_spawn, start_program(Hook::of_posix_spawn, words, {1, 5, false, AT_FDCWD, c != 0}))
DEFINE_HOOK(posix_spawnp, start_program(Hook::of_posix_spawnp, words, {1, 5, true, AT_FDCWD, c != 0}))
DEFINE_HOOK(system, (wake_tracer(), watch(Hook::of_system, words)))
DEFINE_HOOK(popen, (wake_tracer(), watch(Hook::of_popen, words)))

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
