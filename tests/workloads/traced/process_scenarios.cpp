#include "scenario.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>
#include <vector>

extern "C" {
std::array<volatile std::uint32_t, 1000> last_words;
}

namespace {

constexpr const char* self = "/proc/self/exe";

int status_of(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void forks() {
    const pid_t child = fork();
    keep_busy();
    if (child == 0) {
        _exit(9);
    }
    std::printf("%d\n", status_of(child));
}

void fork_storm() {
    std::atomic<bool> is_over = false;
    std::vector<std::thread> threads(4);
    for (std::thread& thread : threads) {
        thread = std::thread([&] {
            while (!is_over) {
                void* volatile block = std::malloc(churn(1) % 5000);
                std::free(block);
                for (int round = 0; round < 50; ++round) {
                    churn(1);
                }
            }
        });
    }
    int sum = 0;
    for (int round = 0; round < 500; ++round) {
        const pid_t child = fork();
        if (child == 0) {
            void* volatile block = std::malloc(100'000);
            _exit(block != nullptr ? round % 7 : 100);
        }
        sum += status_of(child);
    }
    is_over = true;
    for (std::thread& thread : threads) {
        thread.join();
    }
    std::printf("%d\n", sum);
}

[[gnu::noinline]] int run_by_vfork(const char* program) {
    const pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is under test
    if (child == 0) {
        execl(program, "scenarios", "child", nullptr);
        _exit(8);
    }
    return status_of(child);
}

void vforks() {
    keep_busy([] { require(run_by_vfork("/no/such/program") == 8, "a failed exec returns"); });
    std::printf("%d\n", run_by_vfork(self));
    keep_busy();
}

void bare_clone() {
    static std::atomic<int> sum;
    std::vector<char> stack(64 << 10);
    keep_busy([&] {
        sum = 0;
        const pid_t child =
            clone([](void*) { return sum += 5; }, stack.data() + stack.size(), CLONE_VM | SIGCHLD, nullptr);
        require(status_of(child) == 5 && sum == 5, "a clone shares memory");
    });
}

void child() {
    void* volatile block = std::malloc(100'000);
    std::free(block);
    keep_busy();
    std::size_t variables = 0;
    char** entry = environ;
    for (; *entry != nullptr; ++entry) {
        ++variables;
    }
    bool finds_page_size = false;
    for (const auto* pair = reinterpret_cast<const Elf64_auxv_t*>(entry + 1); pair->a_type != AT_NULL; ++pair) {
        finds_page_size = finds_page_size || (pair->a_type == AT_PAGESZ && pair->a_un.a_val == getauxval(AT_PAGESZ));
    }
    std::printf("%zu variables, %d, first free descriptor %d\n", variables, finds_page_size ? 1 : 0, dup(0));
}

void execs() {
    std::array<char*, 3> arguments{const_cast<char*>("scenarios"), const_cast<char*>("child")};
    const std::string command = "/proc/" + std::to_string(getpid()) + "/exe child";
    pid_t spawned = 0;
    posix_spawn(&spawned, self, nullptr, nullptr, arguments.data(), environ);
    std::printf("%d\n", status_of(spawned));
    std::printf("%d\n", WEXITSTATUS(std::system(command.c_str())));
    for (int way = 0; way < 3; ++way) {
        const pid_t forked = fork();
        if (forked == 0) {
            for (int descriptor = 3; descriptor < 1024; ++descriptor) {
                close(descriptor);
            }
            way == 0   ? syscall(SYS_execve, self, arguments.data(), nullptr)
            : way == 1 ? fexecve(open(self, O_RDONLY | O_CLOEXEC), arguments.data(), environ)
                       : execle(self, "scenarios", "child", nullptr, &arguments[2]);
        }
        std::printf("%d\n", status_of(forked));
    }
    std::thread([&] {
        keep_busy();
        execv(self, arguments.data());
    }).join();
}

void sandbox() {
    keep_busy();
    const auto allow = [](unsigned call) {
        return std::array<sock_filter, 2>{
            {{BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call}, {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
    };
    std::vector<sock_filter> filter{{BPF_LD | BPF_W | BPF_ABS, 0, 0, 0}};
    for (const unsigned call : {SYS_write, SYS_exit_group, SYS_clock_gettime}) {
        filter.insert(filter.end(), {allow(call)[0], allow(call)[1]});
    }
    filter.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_KILL_PROCESS});
    std::printf("entering\n");
    const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    keep_busy();
}

void address_limit() {
    std::thread(pause).detach();
    keep_busy();
    const rlimit limit{400 << 20, 400 << 20};
    setrlimit(RLIMIT_AS, &limit);
    void* volatile block = std::malloc(200 << 20);
    std::printf("%d\n", block != nullptr ? 1 : 0);
    std::free(block);
    keep_busy([] { std::signal(SIGUSR1, [](int) {}), raise(SIGUSR1); });
}

void locked_memory() {
    keep_busy();
    mlockall(MCL_CURRENT | MCL_ONFAULT);
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    std::printf("%d\n", pages < 10'000 ? 1 : 0);
}

/// SIGCHLD is ignored, and so must wake nobody.
void quiet_children() {
    static std::atomic<int> interruptions;
    std::thread([] {
        for (epoll_event event{}; epoll_wait(epoll_create1(0), &event, 1, -1) < 0;) {
            ++interruptions;
        }
    }).detach();
    // From glibc 2.41 on, fork itself blocks signals, so there the child must outlast the parent's call.
    static auto* const may_end = static_cast<volatile bool*>(
        mmap(nullptr, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    keep_busy([] {
        *may_end = __GLIBC_MINOR__ < 41;
        const pid_t child = fork();
        if (child == 0) {
            while (!*may_end) {
                sched_yield();
            }
            _exit(0);
        }
        *may_end = true;
        for (int round = 0; round < 500; ++round) {
            churn(1);
        }
        while (waitpid(child, nullptr, WNOHANG) == 0) {
            churn(1);
        }
    });
    std::printf("%d\n", interruptions.load());
}

/// Its last accesses have no system call after them.
void sudden_death() {
    static std::atomic<bool> is_written;
    std::thread([] {
        for (volatile std::uint32_t& word : last_words) {
            word = 1;
        }
        for (is_written = true;;) {
            asm volatile("pause");
        }
    }).detach();
    while (!is_written) {
        usleep(1000);
    }
    usleep(20'000);
    raise(SIGKILL);
}

/// Says when it has started, and runs until the file `go-on` appears.
void patient() {
    std::printf("started\n");
    while (access("go-on", F_OK) != 0) {
        for (int round = 0; round < 100'000; ++round) {
            last_words[round % last_words.size()] = 1;
        }
    }
}

} // namespace

Scenarios process_scenarios() {
    return {{"forks", forks},
            {"fork_storm", fork_storm},
            {"vforks", vforks},
            {"bare_clone", bare_clone},
            {"child", child},
            {"execs", execs},
            {"sandbox", sandbox},
            {"locked_memory", locked_memory},
            {"quiet_children", quiet_children},
            {"patient", patient},
            {"address_limit", address_limit},
            {"sudden_death", sudden_death}};
}
