// Kernels whose every access is known. `exact NAME` runs kernel_NAME, and prints what it should have
// touched, worked out by hand: a line of kind, address and size for each access.

#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>

extern "C" {
alignas(64) std::array<std::uint8_t, 4096> data;
alignas(64) std::array<std::uint8_t, 4096> own_stack;
thread_local std::array<std::uint64_t, 4> per_thread;

using Kernel = void();
Kernel kernel_stack, kernel_strings, kernel_tls, kernel_registers, kernel_branches, kernel_avx2, kernel_avx512;
Kernel kernel_paths, kernel_long_strings;
/// Calls the kernel with `data` in rdi, and its return address in the last word of `own_stack`.
void run_kernel(Kernel* kernel);
}

asm(R"(
    .macro kernel name
    .text
    .globl \name
    .type \name, @function
\name:
    .endm
    .macro end_kernel name
    ret
    .size \name, . - \name
    .endm

    kernel run_kernel
    push %rbx
    mov %rsp, %rbx
    mov %rdi, %rax
    lea own_stack + 4096(%rip), %rsp
    lea data(%rip), %rdi
    call *%rax
    mov %rbx, %rsp
    pop %rbx
    end_kernel run_kernel

    kernel kernel_stack
    push %rbp
    mov %rsp, %rbp
    pushq 8(%rdi)
    pushq $1
    popq (%rsp)
    popq 16(%rdi)
    call 1f
    jmp 2f
1:  ret
2:  lea 3f(%rip), %rax
    mov %rax, 24(%rdi)
    pushfq
    call *24(%rdi)
    jmp 4f
3:  ret $8
4:  sub $64, %rsp
    leave
    end_kernel kernel_stack

    kernel kernel_strings
    mov %rdi, %rdx
    lea 256(%rdx), %rsi
    mov $3, %ecx
    rep movsq
    rep movsq
    movsw
    lea 1000(%rdx), %rdi
    mov $4, %ecx
    mov $7, %al
    std
    rep stosb
    cld
    lea 995(%rdx), %rsi
    lea 2000(%rdx), %rdi
    mov $100, %ecx
    repe cmpsb
    movb (%rsi), %al
    end_kernel kernel_strings

    kernel kernel_tls
    mov %fs:per_thread@tpoff, %rax
    mov $2, %ecx
    mov %rax, %fs:per_thread@tpoff(, %rcx, 8)
    end_kernel kernel_tls

    kernel kernel_registers
    mov (%rdi), %rax
    lea 64(%rdi), %r11
    addl $1, 4(%r11)
    mov $3, %ecx
    imul %rcx, %rcx
    movw 2(%r11, %rcx, 4), %ax
    inc %rcx
    sub $8, %r11
    movb %al, (%r11, %rcx, 2)
    xchg %r11, %rdi
    mov 1(%r11), %eax
    mov %r11, %rdi
    movups data + 60(%rip), %xmm0
    cmpl $5, data + 128(%rip)
    nopl (%rdi)
    prefetcht0 (%rdi)
    mov $-65, %rax
    btq %rax, 512(%rdi)
    end_kernel kernel_registers

    kernel kernel_branches
    xor %r11d, %r11d
1:  mov (%rdi, %r11, 8), %rax
    test $1, %r11b
    jz 2f
    mov %rax, 1024(%rdi, %r11, 8)
2:  inc %r11
    cmp $100, %r11
    jb 1b
    mov $3, %ecx
3:  movb (%rdi, %rcx), %al
    loop 3b
    end_kernel kernel_branches

    /* Jumps and calls, more than one block follows, with the carry flag alive across them. */
    kernel kernel_paths
    mov (%rdi), %rax
    stc
    jmp 2f
1:  setc 8(%rdi)
    call 3f
    mov 40(%rdi), %rax
    jmp 6f
2:  add $0, %al
    stc
    jmp 1b
3:  push %rdi
    call 4f
    pop %rdi
    ret
4:  lea 16(%rdi), %rdi
    jmp 5f
5:  adc $0, %rdi
    mov (%rdi), %al
    ret
6:  end_kernel kernel_paths

    kernel kernel_long_strings
    mov %rdi, %rdx
    lea 2048(%rdx), %rsi
    mov $200, %ecx
    rep movsq
    lea 3000(%rdx), %rdi
    mov $1300, %ecx
    std
    rep stosw
    cld
    end_kernel kernel_long_strings

    .section .rodata
    .balign 64
indices:
    .long 7, -3, 100, 0, 5, 5, 31, 2, 9, 8, 7, 6, 50, 40, 30, 20
lane_mask:
    .long -1, -1, 0, -1, 0, 0, -1, 0

    kernel kernel_avx2
    vmovdqu indices(%rip), %ymm9
    vmovdqu lane_mask(%rip), %ymm10
    vmovdqa %ymm10, %ymm3
    vmaskmovps %ymm0, %ymm3, 2048(%rdi)
    vpgatherdd %ymm10, 64(%rdi, %ymm9, 4), %ymm0
    vpcmpeqd %ymm1, %ymm1, %ymm1
    vgatherdpd %ymm1, 64(%rdi, %xmm9, 8), %ymm0
    vpmovsxdq %xmm9, %ymm2
    vpcmpeqd %xmm1, %xmm1, %xmm1
    vpgatherqd %xmm1, 64(%rdi, %ymm2, 2), %xmm0
    vpmaskmovd (%rdi), %ymm10, %ymm0
    vzeroupper
    end_kernel kernel_avx2

    kernel kernel_avx512
    vmovdqu32 indices(%rip), %zmm25
    mov $0x8103, %eax
    kmovw %eax, %k1
    vpgatherdd 64(%rdi, %zmm25, 4), %zmm0{%k1}
    kmovw %eax, %k2
    vpscatterdd %zmm0, 1024(%rdi, %zmm25, 4){%k2}
    mov $0x0c, %eax
    kmovw %eax, %k3
    vmovdqu64 %zmm0, 2048(%rdi){%k3}
    vpcompressd %zmm0, 3072(%rdi){%k3}
    vzeroupper
    end_kernel kernel_avx512
)");

extern "C" const std::uint8_t indices[], lane_mask[];

namespace {

void expect(const char* kind, const void* base, std::ptrdiff_t offset, int size) {
    std::printf("%s 0x%" PRIxPTR " %d\n", kind, reinterpret_cast<std::uintptr_t>(base) + offset, size);
}
void load(std::ptrdiff_t offset, int size) {
    expect("load", &data, offset, size);
}
void store(std::ptrdiff_t offset, int size) {
    expect("store", &data, offset, size);
}
/// Word 1 holds the kernel's return address.
void stack(const char* kind, int word) {
    expect(kind, &own_stack + 1, -8 * word, 8);
}

void expect_stack() {
    stack("store", 2);
    load(8, 8), stack("store", 3);
    stack("store", 4);
    stack("load", 4), stack("store", 3);
    stack("load", 3), store(16, 8);
    stack("store", 3), stack("load", 3);
    store(24, 8);
    stack("store", 3);
    load(24, 8), stack("store", 4);
    stack("load", 4);
    stack("load", 2);
}

void expect_paths() {
    load(0, 8), store(8, 1);
    stack("store", 2), stack("store", 3), stack("store", 4);
    load(17, 1);
    stack("load", 4), stack("load", 3), stack("load", 2);
    load(40, 8);
}

void expect_long_strings() {
    for (int word = 0; word < 200; ++word) {
        load(2048 + 8 * word, 8), store(8 * word, 8);
    }
    for (int half = 0; half < 1300; ++half) {
        store(3000 - 2 * half, 2);
    }
}

void expect_strings() {
    for (int word = 0; word < 3; ++word) {
        load(256 + 8 * word, 8), store(8 * word, 8);
    }
    load(280, 2), store(24, 2);
    for (int byte = 1000; byte > 996; --byte) {
        store(byte, 1);
    }
    for (int byte = 0; byte < 3; ++byte) {
        load(995 + byte, 1), load(2000 + byte, 1);
    }
    load(998, 1);
}

void expect_tls() {
    expect("load", &per_thread, 0, 8);
    expect("store", &per_thread, 16, 8);
}

void expect_registers() {
    load(0, 8), store(68, 4), load(66 + 36, 2), store(56 + 20, 1), load(1, 4), load(60, 16), load(128, 4),
        load(512 - 16, 8);
}

void expect_branches() {
    for (int index = 0; index < 100; ++index) {
        load(8 * index, 8);
        if (index % 2 == 1) {
            store(1024 + 8 * index, 8);
        }
    }
    load(3, 1), load(2, 1), load(1, 1);
}

void expect_avx2() {
    expect("load", indices, 0, 32), expect("load", lane_mask, 0, 32);
    store(2048, 28);
    for (const int index : {7, -3, 0, 31}) {
        load(64 + 4 * index, 4);
    }
    for (const int index : {7, -3, 100, 0}) {
        load(64 + 8 * index, 8);
    }
    for (const int index : {7, -3, 100, 0}) {
        load(64 + 2 * index, 4);
    }
}

void expect_avx512() {
    expect("load", indices, 0, 64);
    for (const int index : {7, -3, 9, 20}) {
        load(64 + 4 * index, 4);
    }
    for (const int index : {7, -3, 9, 20}) {
        store(1024 + 4 * index, 4);
    }
    store(2048 + 16, 16), store(3072, 8);
}

} // namespace

int main(int /*count*/, char** arguments) {
    const std::map<std::string, std::pair<Kernel*, void (*)()>> kernels{
        {"stack", {kernel_stack, expect_stack}},
        {"strings", {kernel_strings, expect_strings}},
        {"tls", {kernel_tls, expect_tls}},
        {"registers", {kernel_registers, expect_registers}},
        {"branches", {kernel_branches, expect_branches}},
        {"paths", {kernel_paths, expect_paths}},
        {"long_strings", {kernel_long_strings, expect_long_strings}},
        {"avx2", {kernel_avx2, expect_avx2}},
        {"avx512", {kernel_avx512, expect_avx512}}};
    const auto [kernel, print_expected] = kernels.at(arguments[1]);
    run_kernel(kernel);
    print_expected();
    stack("load", 1);
}
