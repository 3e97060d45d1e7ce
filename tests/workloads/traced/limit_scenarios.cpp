// Programs that live at a limit, or that would notice what the agent leaves behind.

#include "scenario.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <thread>
#include <vector>

namespace {

/// No hook of this process sees it.
void limit_from_outside(decltype(RLIMIT_AS) resource, rlim_t value) {
    if (fork() == 0) {
        const rlimit limit{value, value};
        _exit(prlimit(getppid(), resource, &limit, nullptr));
    }
    wait(nullptr);
}

void fill_signal_queue() {
    while (sigqueue(getpid(), SIGRTMIN + 1, {}) == 0) {
    }
}

void block_signal(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    sigprocmask(SIG_BLOCK, &set, nullptr);
}

void full_queue() {
    keep_busy();
    block_signal(SIGRTMIN + 1);
    block_signal(SIGIO);
    const rlimit limit{64, 64};
    setrlimit(RLIMIT_SIGPENDING, &limit);
    fill_signal_queue();
    keep_busy();
    sigset_t pending;
    sigpending(&pending);
    require(sigismember(&pending, SIGIO) == 0, "no stray signal is pending");
}

void queue_cut_short() {
    keep_busy();
    block_signal(SIGRTMIN + 1);
    limit_from_outside(RLIMIT_SIGPENDING, 8);
    fill_signal_queue();
    keep_busy();
}

/// The agent catches SIGIO, but one that is meant for the program must still kill it.
void lifeline() {
    keep_busy();
    struct sigaction action {};
    sigaction(SIGIO, nullptr, &action);
    require(action.sa_handler == SIG_DFL && action.sa_flags == 0, "SIGIO has its default action");
    std::array<int, 2> ends{};
    require(pipe(ends.data()) == 0, "a pipe");
    fcntl(ends[0], F_SETOWN, getpid());
    fcntl(ends[0], F_SETFL, O_ASYNC);
    close(ends[1]);
}

void addresses_cut_short() {
    keep_busy();
    limit_from_outside(RLIMIT_AS, 128 << 20);
    void* volatile block = std::malloc(100 << 20);
    std::printf("%d\n", block != nullptr ? 1 : 0);
    std::free(block);
    keep_busy();
}

/// No allocation fails, so it is a tick that finds the limit, and it may do so in the middle of a burst or a trace.
void addresses_cut_unnoticed() {
    keep_busy();
    limit_from_outside(RLIMIT_AS, 128 << 20);
    keep_busy();
    keep_busy();
}

void no_descriptors() {
    keep_busy();
    const rlimit limit{16, 16};
    setrlimit(RLIMIT_NOFILE, &limit);
    while (dup(0) >= 0) {
    }
    keep_busy();
    close(15);
    keep_busy([] { require(dup(0) == 15 && close(15) == 0, "the last descriptor is free"); });
}

long mapped_kib() {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * 4;
}

void run_by_vfork_in_thread() {
    std::thread([] {
        const pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork): it is under test
        if (child == 0) {
            execl("/bin/true", "true", nullptr);
            _exit(1);
        }
        waitpid(child, nullptr, 0);
    }).join();
}

void leftovers() {
    run_by_vfork_in_thread();
    keep_busy();
    const long before = mapped_kib();
    for (int round = 0; round < 30; ++round) {
        run_by_vfork_in_thread();
    }
    require(std::system("true") == 0 && pclose(popen("true", "r")) == 0, "a shell runs");
    require(mapped_kib() - before < 256, "nothing is left behind");
}

void print_output(FILE* stream) {
    for (std::array<char, 100> line{}; std::fgets(line.data(), line.size(), stream) != nullptr;) {
        std::printf("%s", line.data());
    }
    std::printf("status %x\n", pclose(stream));
}

void shells() {
    static std::atomic<int> interruptions;
    std::signal(SIGINT, [](int) { ++interruptions; });
    for (const char* const command : {"exit 7", "kill -INT $PPID", "kill -INT $$", "echo $0 $#; ls /proc/self/fd"}) {
        std::printf("%x\n", std::system(command));
    }
    raise(SIGINT);
    std::printf("%d interruption, %d shell\n", interruptions.load(), std::system(nullptr) != 0 ? 1 : 0);

    FILE* const open_one = popen("cat; exit 2", "w");
    FILE* const closing_one = popen("true", "re");
    std::printf("%d %d\n", fcntl(fileno(open_one), F_GETFD), fcntl(fileno(closing_one), F_GETFD));
    print_output(popen("ls /proc/self/fd; env | sort | cksum; exit 4", "r"));
    print_output(closing_one);
    std::fputs("through cat\n", open_one);
    // glibc's fclose waits for the command too.
    int (*const volatile close_stream)(FILE*) = std::fclose;
    std::printf("status %x\n", close_stream(open_one));
    std::printf("%d\n", popen("true", "rw") == nullptr && errno == EINVAL ? 1 : 0);

    pthread_t waiter{};
    pthread_create(
        &waiter, nullptr,
        [](void*) { return std::system("exec sleep 100") != 0 ? &interruptions : static_cast<void*>(nullptr); },
        nullptr);
    usleep(50'000);
    pthread_cancel(waiter);
    pthread_join(waiter, nullptr);
    std::printf("%d children\n", wait(nullptr) < 0 ? 0 : 1);
    keep_busy();
}

void spawn_elsewhere() {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, "/proc");
    posix_spawn_file_actions_addchdir_np(&actions, std::to_string(getpid()).c_str());
    std::array<char*, 3> arguments{const_cast<char*>("scenarios"), const_cast<char*>("child")};
    pid_t child = 0;
    posix_spawn(&child, "./exe", &actions, nullptr, arguments.data(), environ);
    wait(nullptr);
}

/// All are alive at once, and share the stores between them.
template <unsigned Threads, unsigned Stores> void crowd() {
    static pthread_barrier_t everyone;
    pthread_barrier_init(&everyone, nullptr, Threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    const auto work = [](void* /*argument*/) -> void* {
        auto* const block = static_cast<volatile char*>(std::malloc(100'000));
        pthread_barrier_wait(&everyone);
        for (unsigned store = 0; store < Stores / Threads; ++store) {
            block[store % 1024] = 1;
        }
        std::free(const_cast<char*>(block));
        return nullptr;
    };
    std::vector<pthread_t> threads(Threads);
    for (pthread_t& thread : threads) {
        if (pthread_create(&thread, &attributes, work, nullptr) != 0) {
            std::printf("too few threads are allowed\n");
            _exit(1);
        }
    }
    for (const pthread_t thread : threads) {
        pthread_join(thread, nullptr);
    }
}

} // namespace

Scenarios limit_scenarios() {
    return {{"full_queue", full_queue},
            {"queue_cut_short", queue_cut_short},
            {"lifeline", lifeline},
            {"addresses_cut_short", addresses_cut_short},
            {"addresses_cut_unnoticed", addresses_cut_unnoticed},
            {"no_descriptors", no_descriptors},
            {"leftovers", leftovers},
            {"shells", shells},
            {"spawn_elsewhere", spawn_elsewhere},
            {"crowd", crowd<3000, 3000>},
            {"busy_crowd", crowd<3000, 150'000'000>},
            {"busy_pair", crowd<2, 150'000'000>}};
}
