// The hooks by which the tracer learns what a native thread does to its handlers, its alternate stack and its code.

#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "base/tracer_link.hpp"
#include "tracer/exec_shield.hpp"
#include "tracer/gates.hpp"
#include "tracer/go_runtime.hpp"
#include "tracer/signal_actions.hpp"
#include "tracer/signal_stack.hpp"

#include <link.h>
#include <linux/magic.h>
#include <sys/ptrace.h>
#include <sys/vfs.h>

#include <cerrno>
#include <csignal>

namespace memsample::agent {
namespace {

long change_protection(Hook hook, const Words& words) {
    return tracer::may_have_translated(words[0], words[0] + words[1]) ? tracer::watch(hook, words)
                                                                      : forward(hook, words);
}

long set_alternate_stack(long wanted, long old) {
    const std::optional<long> answer = change_signal_stack(wanted, old, word_of(__builtin_frame_address(0)));
    const long result = answer ? *answer : system_call(SYS_sigaltstack, wanted, old);
    if (result < 0) {
        errno = static_cast<int>(-result);
    }
    return result < 0 ? -1 : 0;
}

/// The code may be any process's, so all of them check theirs on every entry from here on.
void expect_patched_code() {
    if (channel().code_is_patched.exchange(1) == 0) {
        tracer::look_again();
    }
}

/// Only a program that isn't position-independent has code at an address that could be an offset in an ordinary file.
bool may_be_address_of_code(std::uint64_t offset) {
    constexpr std::uint64_t larger_than_files = std::uint64_t{1} << 46;
    const link_map& program = *::_r_debug.r_map;
    constexpr std::uint64_t lowest_program = 0x40'0000;
    return offset >= larger_than_files ||
           (program.l_addr == 0 && offset >= lowest_program && offset < word_of(program.l_ld));
}

/// An offset in /proc/PID/mem is an address.
[[gnu::noinline]] void note_offset(long descriptor, long offset) {
    if (offset < 0 || !may_be_address_of_code(offset) || !recorder_listens() || channel().code_is_patched != 0 ||
        is_sandboxed()) {
        return;
    }
    if (struct statfs disk{}; system_call(SYS_fstatfs, descriptor, &disk) == 0 && disk.f_type == PROC_SUPER_MAGIC &&
                              (system_call(SYS_fcntl, descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY) {
        expect_patched_code();
    }
}

long trace_process(const Words& words) {
    if (const auto request = static_cast<int>(words[0]);
        recorder_listens() && (request == PTRACE_POKETEXT || request == PTRACE_POKEDATA)) {
        expect_patched_code();
    }
    return forward(Hook::of_ptrace, words);
}

} // namespace

long tracer::watch_system_call(const Words& words) {
    return static_cast<int>(words[0]) == SYS_sigaltstack ? set_alternate_stack(words[1], words[2])
                                                         : watch(Hook::of_syscall, words);
}

DEFINE_HOOK(sigaltstack, set_alternate_stack(a, b))
DEFINE_HOOK(pthread_cancel, (drop_exec_shield(), tracer::watch(Hook::of_pthread_cancel, words)))
DEFINE_HOOK(mprotect, change_protection(Hook::of_mprotect, words))
DEFINE_HOOK(pkey_mprotect, change_protection(Hook::of_pkey_mprotect, words))
DEFINE_HOOK(ptrace, trace_process(words))
DEFINE_HOOK(pwrite, (note_offset(a, d), call_next<long>(Hook::of_pwrite, a, b, c, d)))
DEFINE_HOOK(pwrite64, (note_offset(a, d), call_next<long>(Hook::of_pwrite, a, b, c, d)))
DEFINE_HOOK(lseek, (note_offset(a, b), call_next<long>(Hook::of_lseek, a, b, c)))
DEFINE_HOOK(lseek64, (note_offset(a, b), call_next<long>(Hook::of_lseek, a, b, c)))

#define DEFINE_HANDLER_SETTER(name)                                                                                    \
    DEFINE_HOOK(name, unwrap_handler(call_next<long>(Hook::of_##name, a, wrap_handler(static_cast<int>(a), b))))
SETS_HANDLER(DEFINE_HANDLER_SETTER)

int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) EXPORTED_AS(sigaction);
int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) {
    step_aside_if_go(word_of(__builtin_return_address(0)));
    struct sigaction wrapped {};
    if (action != nullptr && !memsample_stopped) {
        wrapped = *action;
        wrapped.sa_handler = std::bit_cast<sighandler_t>(wrap_handler(signal, word_of(action->sa_handler)));
        // A tick that is held back could interrupt a later wait.
        wrapped.sa_mask.__val[0] &= ~bit_for(tick_signal);
        action = &wrapped;
    }
    const int result = call_next<int>(Hook::of_sigaction, signal, action, old_action);
    if (result == 0 && old_action != nullptr) {
        const std::uint64_t handler = word_of(old_action->sa_handler);
        old_action->sa_handler = std::bit_cast<sighandler_t>(unwrap_handler(handler));
        old_action->sa_flags = stands_for_no_handler(handler) ? 0 : old_action->sa_flags;
    }
    return result;
}

} // namespace memsample::agent
