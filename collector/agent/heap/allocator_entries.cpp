#include "heap/allocator_entries.hpp"

#include <array>

namespace memsample::agent {
namespace {

constexpr Signature by_size{Effect::allocates};
constexpr Signature by_count{Effect::allocates, 0, true};
constexpr Signature by_alignment_and_size{Effect::allocates, 1};
constexpr Signature resize{Effect::reallocates, 1};
constexpr Signature resize_by_count{Effect::reallocates, 1, true};
constexpr Signature release{Effect::frees};

constexpr auto standard = std::to_array<AllocatorEntry>({
    {"malloc", by_size},
    {"calloc", by_count},
    {"realloc", resize},
    {"free", release},
    {"cfree", release},
    {"posix_memalign", {Effect::allocates_into, 2}},
    {"aligned_alloc", by_alignment_and_size},
    {"memalign", by_alignment_and_size},
    {"valloc", by_size},
    {"pvalloc", by_size},
});

constexpr auto sized_frees = std::to_array<AllocatorEntry>({{"free_sized", release}, {"free_aligned_sized", release}});

constexpr auto mappings = std::to_array<AllocatorEntry>({
    {"mmap", {Effect::maps}},
    {"mmap64", {Effect::maps}},
    {"munmap", {Effect::unmaps}},
    {"mremap", {Effect::remaps}},
});

constexpr auto conveniences = std::to_array<AllocatorEntry>({
    {"reallocarray", resize_by_count},
    {"reallocarr", {Effect::reallocates_into, 1, true}},
    {"reallocf", {Effect::reallocates_or_frees, 1}},
    {"strdup", {Effect::copies_text}},
    {"strndup", {Effect::copies_text}},
});

/// Every `operator new` and `operator delete`, by its mangled name.
constexpr auto operators = std::to_array<AllocatorEntry>({
    {"_Znwm", by_size},
    {"_Znam", by_size},
    {"_ZnwmRKSt9nothrow_t", by_size},
    {"_ZnamRKSt9nothrow_t", by_size},
    {"_ZnwmSt11align_val_t", by_size},
    {"_ZnamSt11align_val_t", by_size},
    {"_ZnwmSt11align_val_tRKSt9nothrow_t", by_size},
    {"_ZnamSt11align_val_tRKSt9nothrow_t", by_size},
    {"_ZdlPv", release},
    {"_ZdaPv", release},
    {"_ZdlPvm", release},
    {"_ZdaPvm", release},
    {"_ZdlPvRKSt9nothrow_t", release},
    {"_ZdaPvRKSt9nothrow_t", release},
    {"_ZdlPvSt11align_val_t", release},
    {"_ZdaPvSt11align_val_t", release},
    {"_ZdlPvmSt11align_val_t", release},
    {"_ZdaPvmSt11align_val_t", release},
    {"_ZdlPvSt11align_val_tRKSt9nothrow_t", release},
    {"_ZdaPvSt11align_val_tRKSt9nothrow_t", release},
});

constexpr auto of_jemalloc = std::to_array<AllocatorEntry>({
    {"mallocx", by_size},
    {"rallocx", resize},
    {"xallocx", {Effect::resizes_in_place, 1}},
    {"dallocx", release},
    {"sdallocx", release},
});

constexpr auto of_tcmalloc = std::to_array<AllocatorEntry>({
    {"malloc_skip_new_handler", by_size},
    {"new", by_size},
    {"new_nothrow", by_size},
    {"new_aligned", by_size},
    {"new_aligned_nothrow", by_size},
    {"newarray", by_size},
    {"newarray_nothrow", by_size},
    {"newarray_aligned", by_size},
    {"newarray_aligned_nothrow", by_size},
    {"delete", release},
    {"delete_sized", release},
    {"delete_nothrow", release},
    {"delete_aligned", release},
    {"delete_sized_aligned", release},
    {"delete_aligned_nothrow", release},
    {"deletearray", release},
    {"deletearray_sized", release},
    {"deletearray_nothrow", release},
    {"deletearray_aligned", release},
    {"deletearray_sized_aligned", release},
    {"deletearray_aligned_nothrow", release},
});

/// These have a second form that takes a heap.
constexpr auto of_mimalloc_heaps = std::to_array<AllocatorEntry>({
    {"zalloc", by_size},
    {"mallocn", by_count},
    {"malloc_small", by_size},
    {"zalloc_small", by_size},
    {"malloc_aligned", by_size},
    {"malloc_aligned_at", by_size},
    {"zalloc_aligned", by_size},
    {"zalloc_aligned_at", by_size},
    {"calloc_aligned", by_count},
    {"calloc_aligned_at", by_count},
    {"alloc_new", by_size},
    {"alloc_new_n", by_count},
    {"alloc_new_nothrow", by_size},
    {"reallocn", resize_by_count},
    {"realloc_aligned", resize},
    {"realloc_aligned_at", resize},
    {"rezalloc", resize},
    {"rezalloc_aligned", resize},
    {"rezalloc_aligned_at", resize},
    {"recalloc", resize_by_count},
    {"recalloc_aligned", resize_by_count},
    {"recalloc_aligned_at", resize_by_count},
});

constexpr auto of_mimalloc = std::to_array<AllocatorEntry>({
    {"new", by_size},
    {"new_n", by_count},
    {"new_nothrow", by_size},
    {"new_aligned", by_size},
    {"new_aligned_nothrow", by_size},
    {"new_realloc", resize},
    {"new_reallocn", resize_by_count},
    {"expand", resize},
    {"_expand", resize},
    {"aligned_recalloc", resize_by_count},
    {"aligned_offset_recalloc", resize_by_count},
    {"mbsdup", {Effect::copies_text}},
    {"free_size", release},
    {"free_aligned", release},
    {"free_size_aligned", release},
    {"free_small", release},
    {"free_small_nonnull", release},
    {"free_small_local", release},
    {"free_small_local_nonnull", release},
    {"umalloc", by_size},
    {"umalloc_small", by_size},
    {"umalloc_aligned", by_size},
    {"uzalloc_small", by_size},
    {"uzalloc_aligned", by_size},
    {"ucalloc", by_count},
    {"urealloc", resize},
    {"ufree", release},
    {"heap_destroy", {Effect::destroys_heap}},
});

/// What mimalloc defines to stand in for other systems' functions.
constexpr auto of_other_systems =
    std::to_array<AllocatorEntry>({{"_aligned_malloc", by_alignment_and_size}, {"vfree", release}});

constexpr auto families = std::to_array<EntryFamily>({
    {"malloc", "", standard, true},
    {"malloc", "", mappings, true},
    {"malloc", "", conveniences},
    {"malloc", "", operators},
    {"free_sized", "", sized_frees, true},
    {"__libc_malloc", "__libc_", standard, true},
    {"mallocx", "", of_jemalloc},
    {"je_mallocx", "je_", standard},
    {"je_mallocx", "je_", sized_frees},
    {"je_mallocx", "je_", of_jemalloc},
    {"je_mallocx", "", operators},
    {"tc_version", "tc_", standard},
    {"tc_version", "tc_", sized_frees},
    {"tc_version", "tc_", of_tcmalloc},
    {"mi_version", "", of_other_systems},
    {"mi_version", "mi_", standard},
    {"mi_version", "mi_", conveniences},
    {"mi_version", "mi_", of_mimalloc},
    {"mi_version", "mi_", of_mimalloc_heaps},
    {"mi_version", "mi_heap_", standard, false, true},
    {"mi_version", "mi_heap_", conveniences, false, true},
    {"mi_version", "mi_heap_", of_mimalloc_heaps, false, true},
    {"mi_version", "mi_theap_", standard, false, true},
    {"mi_version", "mi_theap_", of_mimalloc_heaps, false, true},
});

} // namespace

std::span<const EntryFamily> entry_families() {
    return families;
}

} // namespace memsample::agent
