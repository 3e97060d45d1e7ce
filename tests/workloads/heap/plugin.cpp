// A plugin that allocates in every way, and at every time of its life. Each size is used once, so that a block tells
// which call made it. Those that end in 1 stay until the exit.

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

extern "C" void* allocate_in_dependency(std::size_t size);

namespace {

void* volatile kept = nullptr;

[[gnu::constructor]] void allocate_early() {
    kept = std::malloc(110'001);
    kept = std::malloc(110'002);
    std::free(kept);
}

} // namespace

extern "C" void work() {
    kept = std::calloc(120'001, 1); // calloc
    kept = std::malloc(120'002);
    kept = std::realloc(kept, 130'001);
    kept = new char[140'001];
    char* volatile array = new char[140'002];
    delete[] array;
    kept = allocate_in_dependency(150'001);
    kept = allocate_in_dependency(150'002);
    std::free(kept);
    kept = ::mmap(nullptr, 160'001, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    kept = ::mmap(nullptr, 160'002, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ::munmap(kept, 160'002);
    // The C library calls malloc by itself.
    char* const text = static_cast<char*>(std::calloc(170'002, 1));
    std::memset(text, 'x', 170'000);
    kept = ::strdup(text);
    std::free(text);
}

extern "C" void* make(std::size_t size) {
    return std::malloc(size);
}

extern "C" void drop(void* block) {
    std::free(block);
}
