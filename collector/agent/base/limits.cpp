#include "base/limits.hpp"

#include "base/notes.hpp"
#include "base/process.hpp"
#include "base/sandbox.hpp"
#include "base/tracer_link.hpp"
#include "protocol/admission.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <utility>

namespace memsample::agent {
namespace {

constinit thread_local bool has_failed_under_limit = false;

bool is_under_address_limit() {
    return is_connected() && may_make_system_calls() && limits_addresses();
}

bool give_back_all_addresses() {
    // A vfork child has limits of its own, and the memory is its parent's.
    if (is_guest_in_this_memory()) {
        return false;
    }
    tracer::give_back_addresses();
    return shrink_note_space();
}

void prepare_for_limit(int resource, std::uint64_t address) {
    // A program could fill a shorter queue before the recorder sees it grow.
    constexpr rlim_t long_queue = 16384;
    const bool is_on_addresses = resource == RLIMIT_AS || resource == RLIMIT_DATA;
    if ((!is_on_addresses && resource != RLIMIT_SIGPENDING) || !is_readable(address)) {
        return;
    }
    const rlim_t wanted = std::bit_cast<const rlimit*>(address)->rlim_cur;
    if (is_on_addresses && wanted < ample_addresses) {
        give_back_all_addresses();
    } else if (rlimit now{}; !is_on_addresses && system_call(SYS_prlimit64, 0, resource, nullptr, &now) == 0 &&
                             wanted < std::min(now.rlim_cur, long_queue)) {
        tracer::expect_full_signal_queue();
    }
}

long confine(Hook hook, long number, const Words& words) {
    prepare_for_call(number, words[0], words[1], words[2]);
    return forward(hook, words);
}

long lock_memory(const Words& words) {
    const long result = confine(Hook::of_mlockall, SYS_mlockall, words);
    unlock_own_memory();
    return result;
}

} // namespace

void prepare_for_call(long number, std::uint64_t first, std::uint64_t second, std::uint64_t third) {
    if (!is_connected() || is_sandboxed()) {
        return;
    }
    if (restricts_system_calls(number, first, second, third)) {
        stop_for_seccomp();
    } else if (number == SYS_setns || (number == SYS_unshare && (first & CLONE_NEWPID) != 0)) {
        doubt_pid_namespace();
    } else if (number == SYS_mlockall) {
        give_back_all_addresses();
    } else if (number == SYS_setrlimit) {
        prepare_for_limit(static_cast<int>(first), second);
    } else if (const auto pid = static_cast<std::uint32_t>(first);
               number == SYS_prlimit64 && (pid == 0 || pid == own_pid())) {
        prepare_for_limit(static_cast<int>(second), third);
    }
}

void unlock_own_memory() {
    if (is_connected() && !is_sandboxed()) {
        system_call(SYS_munlock, &channel(), note_space_end() - word_of(&channel()));
        system_call(SYS_munlock, __ehdr_start, word_of(_end) - word_of(__ehdr_start));
    }
}

void obey_address_limit() {
    if (is_under_address_limit()) {
        give_back_all_addresses();
    }
}

bool make_room_under_limit() {
    if (!is_under_address_limit()) {
        return false;
    }
    // A tick or another thread may have made the room since the allocation failed, so a thread's first failure is
    // always worth another try.
    const bool is_first_failure = !std::exchange(has_failed_under_limit, true);
    return give_back_all_addresses() || is_first_failure;
}

DEFINE_HOOK(prctl, confine(Hook::of_prctl, SYS_prctl, words))
DEFINE_HOOK(unshare, confine(Hook::of_unshare, SYS_unshare, words))
DEFINE_HOOK(setns, confine(Hook::of_setns, SYS_setns, words))
DEFINE_HOOK(setrlimit, confine(Hook::of_setrlimit, SYS_setrlimit, words))
DEFINE_HOOK(setrlimit64, confine(Hook::of_setrlimit, SYS_setrlimit, words))
DEFINE_HOOK(prlimit, confine(Hook::of_prlimit, SYS_prlimit64, words))
DEFINE_HOOK(prlimit64, confine(Hook::of_prlimit, SYS_prlimit64, words))
DEFINE_HOOK(mlockall, lock_memory(words))

} // namespace memsample::agent
