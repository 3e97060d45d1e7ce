// Programs that can spare no stack, or that mind where their handlers run.

#include "scenario.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): what _FORTIFY_SOURCE turns siglongjmp into
extern "C" [[noreturn]] void __longjmp_chk(sigjmp_buf buffer, int value);

namespace {

constexpr char paint = 7;

std::size_t bytes_used_of(const std::vector<char>& stack) {
    return static_cast<std::size_t>(stack.end() - std::ranges::find_if(stack, [](char byte) { return byte != paint; }));
}

/// Runs `body` on a painted stack, and returns how much of that it has used.
std::size_t stack_use_of(void (*body)()) {
    std::vector<char> stack(32 << 10, paint);
    ucontext_t caller;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = {stack.data(), 0, stack.size()};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, body, 0);
    swapcontext(&caller, &coroutine);
    return bytes_used_of(stack);
}

void compute() {
    for (int round = 0; round < 5000; ++round) {
        churn(1);
    }
}

/// No signal of its own ever comes, so neither stack may be touched.
void tiny_stack() {
    const auto run = [](bool has_alternate_stack) {
        std::vector<char> alternate(32 << 10, paint);
        const stack_t stack{alternate.data(), has_alternate_stack ? 0 : SS_DISABLE, alternate.size()};
        sigaltstack(&stack, nullptr);
        keep_busy([] { require(stack_use_of(compute) <= 128, "a computation needs no stack"); });
        require(bytes_used_of(alternate) == 0, "the alternate stack is untouched");
        const stack_t none{nullptr, SS_DISABLE, 0};
        sigaltstack(&none, nullptr);
    };
    run(true);
    std::thread(run, false).join();
}

void allocate() {
    for (std::size_t size = 1; size < 1 << 20; size += size / 64 + 1) {
        void* volatile block = std::malloc(size);
        block = std::realloc(block, 2 * size);
        std::free(block);
    }
    munmap(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

void shallow_hooks() {
    // The loader needs kilobytes to bind a function at its first call.
    allocate();
    keep_busy([] { require(stack_use_of(allocate) <= 768, "an allocation needs little stack"); });
}

void handle_on_alternate_stack(int signal, void (*handler)(int)) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_ONSTACK;
    sigaction(signal, &action, nullptr);
}

thread_local char* handlers_frame;
thread_local stack_t seen_in_handler;
thread_local int error_in_handler;

void look_around(int /*signal*/) {
    handlers_frame = static_cast<char*>(__builtin_frame_address(0));
    sigaltstack(nullptr, &seen_in_handler);
    const stack_t none{nullptr, SS_DISABLE, 0};
    error_in_handler = sigaltstack(&none, nullptr) != 0 ? errno : 0;
}

void try_alternate_stack() {
    std::vector<char> memory(64 << 10);
    stack_t stack{memory.data(), 0, memory.size()};
    stack_t old{};
    require(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE && old.ss_size == 0, "there is none at first");
    raise(SIGUSR1);
    require(handlers_frame > memory.data() && handlers_frame < &memory.back(), "a handler runs on it");
    require(seen_in_handler.ss_flags == SS_ONSTACK && error_in_handler == EPERM, "and knows that");

    stack.ss_size = 100;
    require(sigaltstack(&stack, nullptr) != 0 && errno == ENOMEM, "a small one is refused");
    stack.ss_flags = SS_DISABLE;
    require(syscall(SYS_sigaltstack, &stack, &old) == 0 && old.ss_sp == memory.data() && old.ss_flags == 0,
            "it reads back");
    raise(SIGUSR1);
    const std::ptrdiff_t depth = static_cast<char*>(__builtin_frame_address(0)) - handlers_frame;
    require(depth > 0 && depth < 32 << 10 && error_in_handler == 0,
            "without one, a handler runs on the thread's stack");
}

void alternate_stacks() {
    handle_on_alternate_stack(SIGUSR1, look_around);
    keep_busy(try_alternate_stack);
    std::thread([] { keep_busy(try_alternate_stack); }).join();
    if (fork() == 0) {
        std::thread other([] { keep_busy(try_alternate_stack); });
        keep_busy(try_alternate_stack);
        other.join();
        _exit(0);
    }
    wait(nullptr);
}

sigjmp_buf after_overflow;

[[gnu::noinline]] int recurse(int depth) {
    std::array<volatile int, 256> frame;
    frame[0] = depth;
    return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

[[gnu::noinline]] void overflow_and_recover() {
    if (sigsetjmp(after_overflow, 1) == 0) {
        recurse(0);
        require(false, "the stack overflows");
    }
}

/// The alternate stack lies above the frame that the handler jumps to.
void stack_overflow() {
    const rlimit limit{256 << 10, 256 << 10};
    setrlimit(RLIMIT_STACK, &limit);
    handle_on_alternate_stack(SIGSEGV, [](int) { __longjmp_chk(after_overflow, 1); });
    std::array<char, 64 << 10> memory;
    const stack_t stack{memory.data(), 0, memory.size()};
    sigaltstack(&stack, nullptr);
    keep_busy(overflow_and_recover);
    const stack_t none{nullptr, SS_DISABLE, 0};
    sigaltstack(&none, nullptr);
    std::printf("and now with nowhere to handle it\n");
    recurse(0);
}

void disarming_stack() {
    constexpr int disarms_itself = INT32_MIN;
    static std::array<char, 64 << 10> memory;
    const stack_t stack{memory.data(), disarms_itself, memory.size()};
    keep_busy();
    sigaltstack(&stack, nullptr);
    handle_on_alternate_stack(SIGUSR1, look_around);
    keep_busy([] {
        raise(SIGUSR1);
        require(handlers_frame > memory.data() && handlers_frame < &memory.back(), "a handler runs on it");
        require(seen_in_handler.ss_flags == SS_DISABLE, "and finds it disarmed");
    });
}

} // namespace

Scenarios stack_scenarios() {
    return {{"tiny_stack", tiny_stack},
            {"shallow_hooks", shallow_hooks},
            {"alternate_stacks", alternate_stacks},
            {"stack_overflow", stack_overflow},
            {"disarming_stack", disarming_stack}};
}
