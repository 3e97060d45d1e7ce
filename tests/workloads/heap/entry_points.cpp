// Uses the entry points of the allocator that its argument names. Each size is used once, so that a block tells which
// call made it. Those that end in 1 stay until the exit.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <new>
#include <utility>

using std::size_t;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);

[[gnu::weak]] void free_sized(void*, size_t);
[[gnu::weak]] void free_aligned_sized(void*, size_t, size_t);

[[gnu::weak]] void* mallocx(size_t, int);
[[gnu::weak]] void* rallocx(void*, size_t, int);
[[gnu::weak]] size_t xallocx(void*, size_t, size_t, int);
[[gnu::weak]] void dallocx(void*, int);
[[gnu::weak]] void sdallocx(void*, size_t, int);

[[gnu::weak]] void* tc_malloc(size_t);
[[gnu::weak]] void* tc_realloc(void*, size_t);
[[gnu::weak]] int tc_posix_memalign(void**, size_t, size_t);
[[gnu::weak]] void* tc_newarray(size_t);
[[gnu::weak]] void tc_free_sized(void*, size_t);
[[gnu::weak]] void tc_deletearray(void*);

[[gnu::weak]] void* mi_zalloc_aligned(size_t, size_t);
[[gnu::weak]] void* mi_mallocn(size_t, size_t);
[[gnu::weak]] void mi_free(void*);
[[gnu::weak]] int mi_reallocarr(void*, size_t, size_t);
[[gnu::weak]] void* mi_heap_new();
[[gnu::weak]] void* mi_heap_malloc(void*, size_t);
[[gnu::weak]] void* mi_heap_recalloc_aligned_at(void*, void*, size_t, size_t, size_t, size_t);
[[gnu::weak]] void mi_heap_destroy(void*);
[[gnu::weak]] void* mi_theap_get_default();
[[gnu::weak]] void* mi_theap_malloc(void*, size_t);
[[gnu::weak]] void* mi_theap_rezalloc(void*, void*, size_t);
[[gnu::weak]] void* mi_umalloc(size_t, size_t*);
[[gnu::weak]] void* mi_urealloc(void*, size_t, size_t*, size_t*);
[[gnu::weak]] void mi_ufree(void*, size_t*);
}
// NOLINTEND(readability-identifier-naming)

namespace {

void* volatile kept = nullptr;

template <class Function> Function* find(void* library, const char* name) {
    return reinterpret_cast<Function*>(::dlsym(library, name));
}

void use_glibc() {
    kept = __libc_malloc(110'001);
    kept = __libc_realloc(__libc_calloc(2, 55'001), 120'001);
    __libc_free(__libc_memalign(64, 120'002));
    __libc_free(kept = std::malloc(130'002));
    reinterpret_cast<void (*)(void*)>(::dlvsym(RTLD_DEFAULT, "cfree", "GLIBC_2.2.5"))(kept = std::malloc(140'002));
    void* const library = ::dlopen("libc.so.6", RTLD_NOW);
    find<void(void*)>(library, "free")(kept = std::malloc(150'002));
    kept = find<void*(size_t)>(library, "malloc")(150'001);
}

void use_sized_frees() {
    free_sized(kept = std::malloc(110'002), 110'002);
    free_aligned_sized(kept = std::aligned_alloc(2, 120'002), 2, 120'002);
    kept = std::malloc(110'001);
}

void use_jemalloc() {
    kept = rallocx(mallocx(110'002, 0), 210'001, 0);
    dallocx(kept = std::malloc(120'002), 0);
    sdallocx(mallocx(130'002, 0), 130'002, 0);
    kept = mallocx(140'002, 0);
    std::printf("%d\n", static_cast<int>(xallocx(kept, 140'011, 0, 0) >= 140'011));
    std::free(find<void*(size_t, int)>(RTLD_DEFAULT, "mallocx")(150'002, 0));
}

void use_tcmalloc() {
    kept = tc_realloc(tc_malloc(110'002), 210'001);
    tc_free_sized(kept = std::malloc(120'002), 120'002);
    tc_deletearray(tc_newarray(130'002));
    void* block = nullptr;
    tc_posix_memalign(&block, 64, 140'001);
}

void use_mimalloc() {
    kept = mi_zalloc_aligned(110'001, 4096);
    mi_free(kept = std::malloc(110'002));
    void* block = mi_mallocn(2, 60'001);
    mi_reallocarr(static_cast<void*>(&block), 3, 70'007);
    void* const heap = mi_heap_new();
    mi_heap_recalloc_aligned_at(heap, mi_heap_malloc(heap, 130'002), 2, 170'001, 64, 0);
    mi_heap_destroy(heap);
}

void use_newer_mimalloc() {
    if (mi_theap_rezalloc == nullptr) {
        std::puts("too old");
        std::exit(0);
    }
    void* const heap = mi_theap_get_default();
    kept = mi_theap_rezalloc(heap, mi_theap_malloc(heap, 110'002), 210'001);
    size_t before = 0;
    size_t after = 0;
    kept = mi_urealloc(mi_umalloc(120'002, &before), 220'001, &before, &after);
    mi_ufree(kept = std::malloc(130'002), &before);
}

void use_late_mimalloc(const char* name) {
    void* const library = ::dlopen(name, RTLD_LAZY);
    kept = find<void*(size_t)>(library, "mi_malloc")(110'001);
    find<void(void*)>(library, "free")(find<void*(size_t)>(library, "malloc")(110'002));
}

void use_operators() {
    kept = ::operator new(310'001);
    ::operator delete(kept = ::operator new(310'002), 310'002);
    ::operator delete[](kept = ::operator new[](320'192, std::align_val_t{64}), std::align_val_t{64});
    try {
        kept = ::operator new(std::getenv("CAN_THROW") != nullptr ? size_t{1} << 60 : 1);
    } catch (const std::bad_alloc&) {
        std::puts("thrown");
    }
    kept = ::operator new[](320'001, std::nothrow);
}

void probe() {
    std::printf("%d %d %d %d\n", static_cast<int>(mallocx != nullptr), static_cast<int>(tc_malloc != nullptr),
                static_cast<int>(mi_free != nullptr), static_cast<int>(free_sized != nullptr));
    for (const char* const name : {"sdallocx", "cfree", "tc_free", "mi_malloc", "free_aligned_sized", "reallocf"}) {
        std::printf("%s %d\n", name, static_cast<int>(::dlsym(RTLD_DEFAULT, name) != nullptr));
    }
}

} // namespace

int main(int count, char** words) {
    const char choice = count > 1 ? words[1][0] : ' ';
    probe();
    for (const auto& [letter, use] : {std::pair{'g', &use_glibc},
                                      {'s', &use_sized_frees},
                                      {'j', &use_jemalloc},
                                      {'t', &use_tcmalloc},
                                      {'m', &use_mimalloc},
                                      {'n', &use_newer_mimalloc}}) {
        if (letter == choice) {
            use();
        }
    }
    if (choice == 'l' && count > 2) {
        use_late_mimalloc(words[2]);
    }
    use_operators();
}
