// Enters a seccomp sandbox by an inline system call, which no hook sees, and then works on. The sandbox allows only
// what the program itself goes on to need. It is a program apart, since the agent is more careful with one like it.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

namespace {

[[gnu::noinline]] long call_inline(long number, long first, long second, long third) {
    asm volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
}

/// The allocator has all the memory for it by now.
[[gnu::noinline]] void work() {
    for (std::size_t round = 0; round < 2'000'000; ++round) {
        void* volatile block = std::malloc(round % 3000 + 1);
        std::free(block);
    }
}

void allow_only(std::vector<unsigned> calls, unsigned flags = 0) {
    calls.insert(calls.end(), {SYS_write, SYS_exit, SYS_exit_group});
    std::vector<sock_filter> filter{{BPF_LD | BPF_W | BPF_ABS, 0, 0, 0}};
    for (const unsigned call : calls) {
        filter.insert(filter.end(),
                      {{BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call}, {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}});
    }
    filter.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS});
    const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    if (call_inline(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, reinterpret_cast<long>(&program)) != 0) {
        _exit(1);
    }
}

[[noreturn]] void work_and_end() {
    work();
    constexpr std::string_view words = "it has worked\n";
    call_inline(SYS_exit, write(STDOUT_FILENO, words.data(), words.size()), 0, 0);
    std::abort();
}

void confine_all_threads() {
    static std::atomic<bool> is_warm;
    std::thread([] {
        while (true) {
            work();
            is_warm = true;
        }
    }).detach();
    while (!is_warm) {
        work();
    }
    allow_only({SYS_futex}, SECCOMP_FILTER_FLAG_TSYNC);
    work();
    _exit(14);
}

} // namespace

int main(int /*count*/, char** arguments) {
    const std::string_view way = arguments[1];
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    mallopt(M_TOP_PAD, 4 << 20);
    mallopt(M_ARENA_MAX, 1);
    void* volatile first = std::malloc(120'000);
    std::free(first);
    if (way != "at_once") {
        work();
    }
    if (int status = 0; way == "in_child" && fork() != 0) {
        return wait(&status) > 0 ? status >> 8 : 0;
    }
    if (way == "crash") {
        struct sigaction action {};
        sigaction(SIGSEGV, nullptr, &action);
        return action.sa_handler == SIG_DFL ? raise(SIGSEGV) : 0;
    }
    if (way == "fault") {
        allow_only({SYS_rt_sigreturn});
        asm volatile("movb $0, 0");
    }
    if (way == "strict") {
        call_inline(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0);
    } else if (way == "all_threads") {
        confine_all_threads();
    } else if (way == "then_thread") {
        allow_only({SYS_mmap, SYS_mprotect, SYS_clone, SYS_clone3, SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_rseq,
                    SYS_set_robust_list, SYS_futex, SYS_madvise});
        std::thread(work).join();
    } else {
        allow_only({});
    }
    work_and_end();
}
