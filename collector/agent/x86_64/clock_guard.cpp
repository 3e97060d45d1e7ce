#include "heap_only/clock_guard.hpp"

#include "base/clock.hpp"
#include "base/hook_table.hpp"
#include "base/sandbox.hpp"
#include "base/signals.hpp"

#include <ucontext.h>

#include <csignal>

namespace memsample::agent {
namespace {

void on_fault(int signal, siginfo_t* info, void* context) {
    greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    if (info->si_code == SI_KERNEL && is_reading_clock()) {
        constexpr std::uint8_t second_byte_of_rdtsc = 0x31;
        registers[REG_RIP] += std::bit_cast<const std::uint8_t*>(registers[REG_RIP])[1] == second_byte_of_rdtsc ? 2 : 3;
        registers[REG_RAX] = registers[REG_RDX] = 0;
        stop_for_seccomp();
    } else if (info->si_code > 0) {
        // The fault comes again, and the kernel takes the default action for one that is blocked.
        static_cast<ucontext_t*>(context)->uc_sigmask.__val[0] |= bit_for(signal);
    } else {
        take_default_action(signal);
    }
}

long shown_handler(long handler) {
    return handler == as_word(&on_fault) ? long{default_handler} : handler;
}

} // namespace

void guard_clock() {
    if (action_of(SIGSEGV).handler == default_handler) {
        set_action(SIGSEGV, {word_of(&on_fault), SA_SIGINFO | has_restorer, word_of(memsample_restorer)});
    }
}

#define DEFINE_HIDING_SETTER(name) DEFINE_HOOK(name, shown_handler(call_next<long>(Hook::of_##name, a, b)))
SETS_HANDLER(DEFINE_HIDING_SETTER)

int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) EXPORTED_AS(sigaction);
int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) {
    const int result = call_next<int>(Hook::of_sigaction, signal, action, old_action);
    if (result == 0 && old_action != nullptr && old_action->sa_sigaction == on_fault) {
        *old_action = {};
    }
    return result;
}

} // namespace memsample::agent
