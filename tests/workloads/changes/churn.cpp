// Does all that a program may do with its blocks, in threads and across fork, and aborts if any promise of malloc's is
// broken. Its output doesn't depend on where the blocks lie.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

namespace {

void require(bool holds, const char* what) {
    if (!holds) {
        std::fprintf(stderr, "broken: %s\n", what);
        std::abort();
    }
}

/// A block starts with its size, and the rest of it is that size's low byte.
using Block = std::size_t*;

unsigned char* bytes_of(Block block) {
    return reinterpret_cast<unsigned char*>(block);
}

Block fill(void* memory, std::size_t size) {
    require(memory != nullptr && reinterpret_cast<std::uintptr_t>(memory) % 16 == 0, "the alignment of 16");
    const std::size_t usable = ::malloc_usable_size(memory);
    require(usable >= size, "the usable size");
    std::memset(memory, static_cast<int>(size), usable);
    *static_cast<Block>(memory) = size;
    return static_cast<Block>(memory);
}

void check(Block block, std::size_t kept) {
    const unsigned char* const bytes = bytes_of(block);
    require(bytes[sizeof *block] == *block % 256 &&
                std::memcmp(bytes + sizeof *block, bytes + sizeof *block + 1, kept - sizeof *block - 1) == 0,
            "the contents");
}

std::size_t draw_size(std::mt19937_64& random) {
    const std::uint64_t kind = random() % 1000;
    if (kind < 900) {
        return 16 + random() % (kind < 700 ? 100 : 5000);
    }
    return 16 + random() % (kind < 996 ? 200 << 10 : 5 << 20);
}

std::uint64_t alignments = 10;

/// Every way of asking for memory is in this one function, which the tests name as the site.
[[gnu::noinline]] Block at_site(Block old, std::size_t size, std::uint64_t way) {
    const std::size_t alignment = std::size_t{16} << way / 8 % alignments;
    void* memory = nullptr;
    if (old != nullptr) {
        const std::size_t kept = std::min(*old, size);
        memory = std::realloc(old, size);
        check(static_cast<Block>(memory), kept);
    } else if (way % 8 == 0) {
        memory = std::calloc(size, 1);
        const auto* const bytes = static_cast<const unsigned char*>(memory);
        require(bytes[0] == 0 && std::memcmp(bytes, bytes + 1, size - 1) == 0, "the zeros");
    } else if (way % 8 == 1) {
        require(::posix_memalign(&memory, alignment, size) == 0, "posix_memalign");
    } else if (way % 8 == 2) {
        memory = std::aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment);
    } else {
        memory = std::malloc(size);
    }
    const bool is_aligned = old == nullptr && (way % 8 == 1 || way % 8 == 2);
    require(!is_aligned || reinterpret_cast<std::uintptr_t>(memory) % alignment == 0,
            "the alignment that was asked for");
    return fill(memory, size);
}

[[gnu::noinline]] Block resized_elsewhere(Block old, std::size_t size) {
    const std::size_t kept = std::min(*old, size);
    auto* const block = static_cast<Block>(::reallocarray(old, size, 1));
    check(block, kept);
    return fill(block, size);
}

/// All threads take blocks from here, so most are freed or resized by another than the one that made them.
std::array<std::atomic<Block>, 512> shelf;

std::uint64_t work(std::uint64_t seed, int steps) {
    std::mt19937_64 random(seed);
    std::uint64_t sizes = 0;
    for (int step = 0; step < steps; ++step) {
        const std::size_t size = draw_size(random);
        const std::uint64_t way = random();
        std::atomic<Block>& place = shelf[random() % shelf.size()];
        Block block = place.exchange(nullptr);
        if (block != nullptr && way >> 62 > 1) {
            check(block, *block);
            std::free(block);
            block = nullptr;
        }
        block = block != nullptr && way >> 62 == 0 ? resized_elsewhere(block, size) : at_site(block, size, way);
        std::free(place.exchange(block));
        sizes += size;
    }
    return sizes;
}

void check_refusals() {
    const volatile std::size_t too_much = SIZE_MAX - 100;
    for (const std::size_t size : {40, 40 << 10, 3 << 20}) {
        Block block = at_site(nullptr, size, 3);
        void* const grown = std::realloc(block, too_much);
        require(grown == nullptr, "a refusal to grow");
        if (grown == nullptr) {
            check(block, size);
            std::free(block);
        }
    }
    void* memory = nullptr;
    // A compiler may drop a call whose block is not used, and take it to have succeeded.
    void* const volatile cleared = std::calloc(too_much, 2);
    void* const volatile plain = std::malloc(too_much);
    require(cleared == nullptr && plain == nullptr, "a refusal");
    require(::posix_memalign(&memory, 24, 100) == EINVAL, "a refusal of a wrong alignment");
}

void check_mapping() {
    constexpr std::size_t size = (5 << 20) + 100;
    auto* const bytes = static_cast<unsigned char*>(
        ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
    require(bytes != MAP_FAILED && bytes[0] == 0 && bytes[size - 1] == 0, "a mapping");
    bytes[size - 1] = 7;
    auto* const grown = static_cast<unsigned char*>(::mremap(bytes, size, 2 * size, MREMAP_MAYMOVE));
    require(grown != MAP_FAILED && grown[size - 1] == 7 && ::munmap(grown, 2 * size) == 0, "a mapping that grows");
}

/// The other threads are in the middle of their calls, and the child goes on with all the blocks.
void fork_and_work(std::uint64_t seed) {
    const pid_t child = ::fork();
    if (child == 0) {
        work(seed, 500);
        std::thread([seed] { work(seed + 1, 200); }).join();
        ::_exit(0);
    }
    int status = -1;
    require(::waitpid(child, &status, 0) == child && status == 0, "a child");
}

} // namespace

int main(int argc, char** /*argv*/) {
    // mimalloc 2.0 by itself breaks large alignments, and now and then a fork among busy threads. With an argument, the
    // program does neither.
    const bool is_gentle = argc > 1;
    alignments = is_gentle ? 1 : alignments;
    check_refusals();
    check_mapping();
    std::atomic<std::uint64_t> sizes = 0;
    for (std::uint64_t round = 0; round < 3; ++round) {
        std::vector<std::jthread> threads;
        for (std::uint64_t thread = 0; thread < 3; ++thread) {
            threads.emplace_back([&sizes, seed = 10 * round + thread] { sizes += work(seed, 2500); });
        }
        if (is_gentle) {
            threads.clear();
        }
        fork_and_work(round);
    }
    std::printf("%lu\n", sizes.load());
    // The agent's variables must be gone by now.
    return std::getenv("MEMSAMPLE_CHANNEL") != nullptr ? 1 : 0;
}
