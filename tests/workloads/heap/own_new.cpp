// A program with its own forms of `operator new`, which reach malloc through helpers. INLINING sets their attribute.

#include <cstdlib>
#include <new>
#include <string>

[[gnu::noinline]] void* take(std::size_t size, std::size_t alignment) {
    void* block = nullptr;
    if (::posix_memalign(&block, alignment, size) != 0) {
        std::abort();
    }
    return block;
}

// With optimisation, each of these ends in a jump, and leaves no frame.
[[gnu::noinline]] void* operator new(std::size_t size) {
    return take(size, 16);
}
[[gnu::noinline]] void* operator new[](std::size_t size) {
    return take(size, 16);
}
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
    return take(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept {
    std::free(block);
}
void operator delete[](void* block) noexcept {
    std::free(block);
}
void operator delete(void* block, std::size_t /*size*/) noexcept {
    std::free(block);
}

struct alignas(256) Wide {
    char bytes[102'400];
};

struct Pooled {
    [[gnu::INLINING]] static void* operator new(std::size_t size) { return take(size, 32); }
    [[gnu::INLINING]] static void* operator new[](std::size_t size) { return take(size, 32); }
    char bytes[130'001];
};

/// Its mangled name ends as that of an `operator new[]` does.
struct Region {
    [[gnu::noinline]] static void* arena(std::size_t size) { return take(size, 32); }
};

void* volatile kept = nullptr;

int main(int count, char** /*words*/) {
    kept = ::operator new(110'001); // plain
    kept = new char[120'001];       // array
    kept = new Wide;                // aligned
    kept = new Pooled;              // member
    kept = new Pooled[2];           // member array
    std::string text;
    text.reserve(140'000 + static_cast<std::size_t>(count) - 1); // string
    kept = Region::arena(150'001);
    return text.data() == kept ? 1 : 0;
}
