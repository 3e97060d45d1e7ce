// `operator new` and `delete`, for allocators that define their own. This is a library apart from the agent, since
// a program that loads its C++ runtime late has no next definition for these to call.

#include <dlfcn.h>

#include <atomic>
#include <cstddef>
#include <initializer_list>

extern "C" {
bool memsample_is_in_allocator(const void* code);
void* memsample_note_allocation(void* block, std::size_t size, const void* caller);
void memsample_note_free(void* block);
}

namespace {

/// Every form takes at most three words, and ignores more.
using Function = void* (*)(std::size_t, std::size_t, std::size_t);

class Next {
public:
    constexpr explicit Next(const char* name) : name_(name) {}

    Function find() {
        if (function_.load(std::memory_order_acquire) == nullptr) {
            void* found = ::dlsym(RTLD_NEXT, name_);
            // The allocator has none after all, and a plugin has brought the C++ runtime.
            for (const char* const runtime : {"libstdc++.so.6", "libc++.so.1"}) {
                void* const library = found == nullptr ? ::dlopen(runtime, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
                found = library != nullptr ? ::dlsym(library, name_) : found;
            }
            ::dlerror();
            is_allocators_ = memsample_is_in_allocator(found);
            function_ = reinterpret_cast<Function>(found);
        }
        return function_.load(std::memory_order_relaxed);
    }
    /// Otherwise it is the C++ runtime's, which calls another form or malloc.
    bool is_allocators() const { return is_allocators_; }

private:
    const char* name_;
    std::atomic<Function> function_ = nullptr;
    std::atomic<bool> is_allocators_ = false;
};

} // namespace

// Each is looked up at the start, since later the loader's lock could be held by a thread that waits for the caller.
#define DEFINE_NEXT(variable, name)                                                                                    \
    static constinit Next variable(name);                                                                              \
    [[gnu::constructor]] static void find_##variable() {                                                               \
        (variable).find();                                                                                             \
    }

#define DEFINE_NEW(number, name)                                                                                       \
    DEFINE_NEXT(next_new_##number, name)                                                                               \
    void* new_##number(std::size_t size, std::size_t second, std::size_t third) asm(name);                             \
    void* new_##number(std::size_t size, std::size_t second, std::size_t third) {                                      \
        void* const block = next_new_##number.find()(size, second, third);                                             \
        return next_new_##number.is_allocators() ? memsample_note_allocation(block, size, __builtin_return_address(0)) \
                                                 : block;                                                              \
    }

#define DEFINE_DELETE(number, name)                                                                                    \
    DEFINE_NEXT(next_delete_##number, name)                                                                            \
    void delete_##number(void* block, std::size_t second, std::size_t third) asm(name);                                \
    void delete_##number(void* block, std::size_t second, std::size_t third) {                                         \
        const Function function = next_delete_##number.find();                                                         \
        if (next_delete_##number.is_allocators()) {                                                                    \
            memsample_note_free(block);                                                                                \
        }                                                                                                              \
        function(reinterpret_cast<std::size_t>(block), second, third);                                                 \
    }

DEFINE_NEW(1, "_Znwm")
DEFINE_NEW(2, "_Znam")
DEFINE_NEW(3, "_ZnwmRKSt9nothrow_t")
DEFINE_NEW(4, "_ZnamRKSt9nothrow_t")
DEFINE_NEW(5, "_ZnwmSt11align_val_t")
DEFINE_NEW(6, "_ZnamSt11align_val_t")
DEFINE_NEW(7, "_ZnwmSt11align_val_tRKSt9nothrow_t")
DEFINE_NEW(8, "_ZnamSt11align_val_tRKSt9nothrow_t")

DEFINE_DELETE(1, "_ZdlPv")
DEFINE_DELETE(2, "_ZdlPvm")
DEFINE_DELETE(3, "_ZdlPvRKSt9nothrow_t")
DEFINE_DELETE(4, "_ZdlPvSt11align_val_t")
DEFINE_DELETE(5, "_ZdlPvmSt11align_val_t")
DEFINE_DELETE(6, "_ZdlPvSt11align_val_tRKSt9nothrow_t")
DEFINE_DELETE(7, "_ZdaPv")
DEFINE_DELETE(8, "_ZdaPvm")
DEFINE_DELETE(9, "_ZdaPvRKSt9nothrow_t")
DEFINE_DELETE(10, "_ZdaPvSt11align_val_t")
DEFINE_DELETE(11, "_ZdaPvmSt11align_val_t")
DEFINE_DELETE(12, "_ZdaPvSt11align_val_tRKSt9nothrow_t")
