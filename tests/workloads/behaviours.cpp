// Programs that put the recorder in awkward places. The first argument chooses one.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

using Words = std::vector<std::string>;

volatile std::uint64_t result;
volatile std::sig_atomic_t signals_seen;

double thread_seconds() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double wall_seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

[[gnu::noinline]] void work_on(volatile std::uint64_t* memory, std::size_t words, double seconds) {
    std::uint64_t state = 1;
    for (const double end = thread_seconds() + seconds; thread_seconds() < end;) {
        for (int step = 0; step < 20'000; ++step) {
            state = state * 6364136223846793005 + 1442695040888963407;
            memory[(state >> 33) & (words - 1)] = state;
        }
    }
}

[[gnu::noinline]] void work_on_stack(double seconds) {
    std::array<std::uint64_t, 1 << 17> local{};
    work_on(local.data(), local.size(), seconds);
    result = local[1];
}

void* map_anonymous(std::size_t bytes, int protection = PROT_READ | PROT_WRITE) {
    return mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int use_every_region(const Words& words) {
    constexpr std::size_t bytes = 4 << 20;
    const auto work = [](void* memory, std::size_t size) {
        work_on(static_cast<std::uint64_t*>(memory), size / 8, 0.1);
    };
    std::vector<char> small(64 << 10);
    work(small.data(), small.size());
    work_on_stack(0.1);
    std::thread([&] {
        std::printf("%d\n", gettid());
        work_on_stack(0.1);
        std::vector<char> own(64 << 10);
        work(own.data(), own.size());
    }).join();
    const int file = open(words.at(0).c_str(), O_RDWR | O_CREAT, 0600);
    if (ftruncate(file, bytes) != 0) {
        return 1;
    }
    work(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0), bytes);
    // Adjacent, so that the kernel merges them.
    void* const first = map_anonymous(bytes);
    void* const second = map_anonymous(bytes);
    work(first, bytes);
    work(second, bytes);
    void* const moved = mremap(first, bytes, 256 * bytes, MREMAP_MAYMOVE);
    std::printf("%p %p %p\n", first, second, moved);
    work_on(static_cast<std::uint64_t*>(moved), bytes / 8, 0.3);
    return 0;
}

int run_short_threads(const Words& /*words*/) {
    for (int count = 0; count < 2000; ++count) {
        std::thread([] {
            for (int step = 0; step < 150'000; ++step) {
                result = result * 3 + 1;
            }
        }).join();
    }
    return 0;
}

int stay_in_kernel(const Words& /*words*/) {
    std::vector<char> buffer(4 << 20);
    const int zeros = open("/dev/zero", O_RDONLY);
    while (thread_seconds() < 0.3 && read(zeros, buffer.data(), buffer.size()) > 0) {
    }
    return 0;
}

/// Prints how many times SIGINT or SIGTERM came, a while after the first.
int count_signals(const Words& /*words*/) {
    for (const int signal : {SIGINT, SIGTERM}) {
        std::signal(signal, [](int) { signals_seen = signals_seen + 1; });
    }
    std::puts("ready");
    std::fflush(stdout);
    while (signals_seen == 0 && thread_seconds() < 30) {
        work_on_stack(0.01);
    }
    work_on_stack(0.3);
    std::printf("%d\n", signals_seen);
    return 3;
}

int fork_and_work(const Words& /*words*/) {
    const pid_t child = fork();
    work_on_stack(0.15);
    if (child != 0) {
        std::printf("%d %d\n", getpid(), child);
        waitpid(child, nullptr, 0);
    }
    return 0;
}

/// Takes pairs of a library and its function, and prints where each was loaded.
int load_in_turn(const Words& words) {
    for (std::size_t index = 0; index + 1 < words.size(); index += 2) {
        void* const library = dlopen(words[index].c_str(), RTLD_NOW);
        void* const function = dlsym(library, words[index + 1].c_str());
        std::printf("%p\n", function);
        reinterpret_cast<long (*)()>(function)();
        dlclose(library);
    }
    return 0;
}

/// Runs generated x86-64 code. With an argument, names it so in perf-PID.map, but only afterwards.
int run_generated_code(const Words& words) {
    // mov ecx, 1 << 20; again: imul rax, rax; dec ecx; jnz again; ret
    constexpr std::array<std::uint8_t, 14> loop{0xb9, 0,    0,    0x10, 0,    0x48, 0x0f,
                                                0xaf, 0xc0, 0xff, 0xc9, 0x75, 0xf8, 0xc3};
    void* const code = map_anonymous(4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    std::memcpy(code, loop.data(), loop.size());
    while (thread_seconds() < 0.2) {
        reinterpret_cast<void (*)()>(code)();
    }
    if (!words.empty()) {
        const std::string path = "/tmp/perf-" + std::to_string(getpid()) + ".map";
        std::ofstream(path) << std::hex << reinterpret_cast<std::uintptr_t>(code) << ' ' << loop.size() << ' '
                            << words[0] << '\n';
        std::puts(path.c_str());
    }
    return 0;
}

[[gnu::noinline]] void leaf(double seconds) {
    static std::array<std::uint64_t, 1 << 16> cells;
    work_on(cells.data(), cells.size(), seconds);
    result = result + 1;
}

[[gnu::noinline]] void light_caller() {
    leaf(0.1);
    result = result + 2;
}

[[gnu::noinline]] void heavy_caller() {
    leaf(0.3);
    result = result + 3;
}

int call_through_frames(const Words& /*words*/) {
    light_caller();
    // Through a library's frames, and then a signal's.
    std::signal(SIGUSR1, [](int) {
        heavy_caller();
        result = result + 4;
    });
    return raise(SIGUSR1) + (result == 0 ? 1 : 0);
}

template <int Kernel> [[gnu::noinline]] void run_kernel_until(double end) {
    static std::array<volatile std::uint64_t, 1 << 16> cells;
    for (std::uint64_t state = Kernel; wall_seconds() < end;) {
        for (int step = 0; step < 20'000; ++step) {
            state = state * 6364136223846793005 + 1442695040888963407;
            cells[state >> 48] = state;
        }
    }
}

/// Takes a number of iterations, and the milliseconds of each of their three kernels. Prints when each kernel starts.
int cycle_through_kernels(const Words& words) {
    constexpr std::array kernels{run_kernel_until<1>, run_kernel_until<2>, run_kernel_until<3>};
    double end = wall_seconds();
    for (std::size_t turn = 0; turn < 3 * std::stoul(words.at(0)); ++turn) {
        std::printf("%.4f\n", wall_seconds());
        end += std::stod(words.at(1 + turn % 3)) / 1000;
        kernels.at(turn % 3)(end);
    }
    return 0;
}

/// Runs a command under a seccomp filter like a container's.
int deny_perf_events(const Words& words) {
    std::array<sock_filter, 4> rules{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_perf_event_open},
                                      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | EPERM},
                                      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
    const sock_fprog filter{rules.size(), rules.data()};
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(),
                           [](const std::string& word) { return const_cast<char*>(word.c_str()); });
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) {
        execvp(arguments[0], arguments.data());
    }
    return 99;
}

int main(int argc, char** argv) {
    const std::map<std::string, int (*)(const Words&)> behaviours{
        {"regions", use_every_region}, {"short-threads", run_short_threads},
        {"kernel", stay_in_kernel},    {"signals", count_signals},
        {"fork", fork_and_work},       {"dlopen", load_in_turn},
        {"jit", run_generated_code},   {"callers", call_through_frames},
        {"seccomp", deny_perf_events}, {"cycle", cycle_through_kernels},
    };
    return argc < 2 ? 2 : behaviours.at(argv[1])({argv + 2, argv + argc});
}
