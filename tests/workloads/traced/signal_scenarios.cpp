#include "scenario.hpp"

#include <execinfo.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <span>
#include <thread>
#include <vector>

extern "C" {
/// Keeps values in the flags, the red zone, r11 and rcx across branches, calls and a string. Returns a digest.
std::uint64_t fragile(std::uint64_t rounds, std::uint8_t* scratch);
/// Stores r11, which holds 77, through `place`, which is in rax. Returns that register.
std::uint64_t store_through(void* place);
extern const char faulting_store[], faulting_divide[], after_divide[];
void divide_by_zero();
}

asm(R"(
    .text
    .globl fragile, store_through, faulting_store, divide_by_zero, faulting_divide, after_divide
    .type fragile, @function
fragile:
    mov %rdi, %r8
    mov %rsi, %r9
    xor %eax, %eax
    mov $1, %r11d
    movq $5, -120(%rsp)
1:  add %r11, %rax
    lea 2f(%rip), %rdx
    jmp *%rdx
2:  adc -120(%rsp), %r11
    mov %r11, -120(%rsp)
    lea -128(%rsp), %rsp
    call 3f
    lea 128(%rsp), %rsp
    rcl $1, %r11
    mov %r9, %rdi
    mov $24, %ecx
    rep stosb
    sbb 8(%r9), %r11
    lea (%r11, %rax, 2), %r11
    dec %r8
    jnz 1b
    ret
3:  mov %rax, (%r9)
    ret
    .size fragile, . - fragile

store_through:
    mov %rdi, %rax
    mov $77, %r11d
faulting_store:
    mov %r11, (%rax)
    mov %r11, %rax
    ret

divide_by_zero:
    xor %ecx, %ecx
faulting_divide:
    div %ecx
after_divide:
    ret
)");

namespace {

using Handler = void (*)(int, siginfo_t*, void*);

void install(int signal, Handler handler, int flags = 0) {
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    sigaction(signal, &action, nullptr);
}

greg_t& saved(void* context, int name) {
    return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[name];
}

std::atomic<int> handled;
std::atomic<int> strange_places;

/// The starts and sizes of the loaded segments. They are listed beforehand, since a handler may take no lock.
std::vector<std::pair<std::uint64_t, std::uint64_t>> loaded_segments;

int list_segments(dl_phdr_info* binary, std::size_t /*size*/, void* /*closure*/) {
    for (const Elf64_Phdr& part : std::span(binary->dlpi_phdr, binary->dlpi_phnum)) {
        loaded_segments.emplace_back(binary->dlpi_addr + part.p_vaddr, part.p_memsz);
    }
    return 0;
}

[[maybe_unused]] const int listing_at_start = dl_iterate_phdr(list_segments, nullptr);

void note_place(int /*signal*/, siginfo_t* /*info*/, void* context) {
    ++handled;
    const auto place = static_cast<std::uint64_t>(saved(context, REG_RIP));
    const auto holds_place = [place](const auto& segment) { return place - segment.first < segment.second; };
    strange_places += std::ranges::any_of(loaded_segments, holds_place) ? 0 : 1;
}

void start_timer(int signal, long nanoseconds) {
    sigevent event{};
    event.sigev_signo = signal;
    timer_t timer{};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    const itimerspec period{{0, nanoseconds}, {0, nanoseconds}};
    timer_settime(timer, 0, &period, nullptr);
}

/// Signals land on every instruction, and on each other.
void signal_storm() {
    std::array<std::uint8_t, 32> scratch{};
    const std::uint64_t expected = fragile(200, scratch.data());
    std::vector<char> other_stack(256 << 10);
    const stack_t stack{other_stack.data(), 0, other_stack.size()};
    sigaltstack(&stack, nullptr);
    install(SIGUSR1, note_place, SA_RESTART);
    install(SIGUSR2, note_place, SA_RESTART | SA_ONSTACK);
    install(SIGRTMIN, note_place, SA_RESTART);
    start_timer(SIGUSR1, 200'000);
    start_timer(SIGUSR2, 200'000);
    start_timer(SIGRTMIN, 311'000);
    keep_busy([&] {
        for (int round = 0; round < 20; ++round) {
            require(fragile(200, scratch.data()) == expected, "state survives signals");
        }
    });
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    std::printf("%d %d %lx\n", handled > 100 ? 1 : 0, strange_places.load(), expected);
}

void* guarded_page;

void faults() {
    guarded_page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    install(SIGSEGV, [](int, siginfo_t* info, void* context) {
        require(saved(context, REG_RIP) == reinterpret_cast<greg_t>(faulting_store), "the pc of a fault");
        require(saved(context, REG_R11) == 77 && info->si_addr == guarded_page, "the registers at a fault");
        saved(context, REG_R11) = 78;
        mprotect(guarded_page, 4096, PROT_READ | PROT_WRITE);
    });
    install(SIGFPE, [](int, siginfo_t* info, void* context) {
        require(info->si_addr == faulting_divide, "the address of a bad division");
        saved(context, REG_RIP) = reinterpret_cast<greg_t>(after_divide);
    });
    keep_busy([] {
        require(store_through(guarded_page) == 78 && *static_cast<int*>(guarded_page) == 78,
                "a handler's changes hold");
        mprotect(guarded_page, 4096, PROT_NONE);
        divide_by_zero();
    });
}

sigjmp_buf escape;

[[gnu::noinline]] void dive(int depth, bool by_signal) {
    if (depth > 0) {
        dive(depth - 1, by_signal);
    } else if (by_signal) {
        raise(SIGUSR1);
    } else if (depth == 0) {
        siglongjmp(escape, 1);
    }
    churn(1);
}

[[gnu::noinline]] int jump_back(bool by_signal) {
    const int came_by = sigsetjmp(escape, 1);
    if (came_by == 0) {
        dive(5, by_signal);
    }
    return came_by;
}

void long_jumps() {
    install(SIGUSR1, [](int, siginfo_t*, void*) { siglongjmp(escape, 2); });
    keep_busy([] { require(jump_back(false) == 1 && jump_back(true) == 2, "where a jump came from"); });
}

/// Turns on single steps and alignment checks, each for a moment.
void checking_flags() {
    install(SIGTRAP, note_place);
    keep_busy();
    keep_busy([] {
        handled = 0;
        asm volatile("lea -128(%%rsp), %%rsp; pushf; pushf; pushf; orl $0x100, (%%rsp); popf; nop; nop; popf; pushf; "
                     "orl $0x40000, (%%rsp); popf;"
                     "push %%rax; pop %%rax; popf; lea 128(%%rsp), %%rsp" ::
                         : "memory", "cc");
        require(handled == 3 && strange_places == 0, "each step traps once");
    });
}

void own_handlers() {
    static std::atomic<int> urgent;
    static std::atomic<int> unwound;
    const Handler on_urgent = [](int, siginfo_t*, void*) { ++urgent; };
    install(SIGURG, on_urgent);
    install(
        SIGPROF,
        [](int signal, siginfo_t* info, void* context) {
            note_place(signal, info, context);
            std::array<void*, 64> frames{};
            unwound += backtrace(frames.data(), frames.size()) > 4 ? 1 : 0;
        },
        SA_RESTART);
    std::array<void*, 1> loads_unwinder{};
    backtrace(loads_unwinder.data(), 1);
    const itimerval period{{0, 1000}, {0, 1000}};
    setitimer(ITIMER_PROF, &period, nullptr);
    keep_busy([&] {
        struct sigaction seen {};
        sigaction(SIGURG, nullptr, &seen);
        require(seen.sa_sigaction == on_urgent, "a handler reads back");
        require(std::signal(SIGHUP, exit) != SIG_ERR && std::signal(SIGHUP, SIG_DFL) == exit, "so does an old one");
        sigset_t mask;
        sigprocmask(SIG_BLOCK, nullptr, &mask);
        require(sigisemptyset(&mask) != 0, "no signal is blocked");
    });
    // On a busy machine the kernel may charge a thread with few of its ticks.
    while (handled <= 5) {
        churn(1);
    }
    const itimerval off{};
    setitimer(ITIMER_PROF, &off, nullptr);
    raise(SIGURG);
    std::printf("%d %d %d\n", urgent.load(), strange_places.load(), handled - unwound);
}

void waits() {
    const int epoll = epoll_create1(0);
    const auto wait = [epoll] {
        epoll_event event{};
        const timespec moment{0, 20'000};
        require(ppoll(nullptr, 0, &moment, nullptr) == 0 && nanosleep(&moment, nullptr) == 0,
                "a sleep is not interrupted");
        static thread_local int round = 0;
        require(++round % 16 != 0 || (epoll_wait(epoll, &event, 1, 1) == 0 && poll(nullptr, 0, 1) == 0),
                "nor is a poll");
    };
    std::thread blocking([&] {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        keep_busy(wait);
    });
    keep_busy(wait);
    blocking.join();
}

struct Witness {
    const char* name;
    ~Witness() { std::printf("%s was unwound\n", name); }
};

[[gnu::noinline]] void spin_for_ever() {
    while (true) {
        asm volatile(".rept 20; pause; .endr");
    }
}

void cancellation() {
    static std::atomic<bool> is_ready;
    const auto cancel = [](void* (*body)(void*)) {
        is_ready = false;
        pthread_t thread{};
        pthread_create(&thread, nullptr, body, nullptr);
        while (!is_ready) {
            usleep(1000);
        }
        usleep(5000);
        void* result = nullptr;
        pthread_cancel(thread);
        pthread_join(thread, &result);
        require(result == PTHREAD_CANCELED, "a thread is cancelled");
    };
    cancel([](void*) -> void* {
        const Witness witness{"a spinning thread"};
        keep_busy();
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
        is_ready = true;
        // Through a pointer, so that the compiler expects it to throw.
        void (*volatile spin)() = spin_for_ever;
        spin();
        return nullptr;
    });
    cancel([](void*) -> void* {
        const Witness witness{"a waiting thread"};
        keep_busy();
        is_ready = true;
        pause();
        return nullptr;
    });
    keep_busy();
}

void crash() {
    keep_busy();
    store_through(nullptr);
}

} // namespace

Scenarios signal_scenarios() {
    return {{"signal_storm", signal_storm},
            {"faults", faults},
            {"long_jumps", long_jumps},
            {"own_handlers", own_handlers},
            {"waits", waits},
            {"checking_flags", checking_flags},
            {"crash", crash},
            {"cancellation", cancellation}};
}
