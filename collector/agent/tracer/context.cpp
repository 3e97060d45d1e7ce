#include "tracer/context.hpp"

#include "base/notes.hpp"
#include "base/process.hpp"
#include "support/page_size.hpp"
#include "tracer/gates.hpp"
#include "tracer/stragglers.hpp"

#include <asm/prctl.h>

#include <cerrno>
#include <new>

namespace memsample::agent {
namespace {

constexpr std::uint32_t max_contexts = 4096;
constexpr std::uint32_t unborn_child = UINT32_MAX;

struct alignas(smallest_page_bytes) ThreadRoom {
    ExecRoom exec;
    /// Roomy, since a handler that the agent has not seen installed may run on it.
    alignas(64) std::array<std::uint8_t, 64 << 10> signal_stack;
    alignas(16) std::array<std::uint8_t, 22 << 10> stack;
    Context context;
};

/// A fork wipes it.
struct Owners {
    std::atomic<std::uint32_t> count;
    std::atomic<std::uint32_t> next_to_check;
    std::array<std::atomic<std::uint32_t>, max_contexts> tids;
};

ThreadRoom* rooms = nullptr;
Owners* owners = nullptr;

std::uint32_t index_at(std::uint64_t address) {
    return static_cast<std::uint32_t>((address - word_of(rooms)) / sizeof(ThreadRoom));
}

std::uint32_t index_of(const Context& context) {
    return index_at(word_of(&context));
}

std::uint32_t contexts_in_use() {
    return std::min(owners->count.load(), max_contexts);
}

Context& reset_context(std::uint32_t index) {
    ThreadRoom& room = rooms[index];
    return *new (&room.context) Context{.enter_gate = memsample_enter_gate,
                                        .miss_gate = memsample_miss_gate,
                                        .self = &room.context,
                                        .stack = room.stack.data() + room.stack.size()};
}

/// A thread that leaves the cache still reads its context on the way out, so only a dead one's is free.
Context* claim_context(std::uint32_t tid) {
    const std::uint32_t count = contexts_in_use();
    for (std::uint32_t tries = std::min(count, count < max_contexts ? 4U : 128U); tries > 0; --tries) {
        const std::uint32_t index = owners->next_to_check++ % count;
        std::uint32_t owner = owners->tids[index];
        const bool is_free = owner == 0 || (owner != unborn_child && system_call(SYS_tkill, owner, 0) == -ESRCH);
        if (is_free && owners->tids[index].compare_exchange_strong(owner, tid)) {
            return &reset_context(index);
        }
    }
    while (owners->count < memsample_rooms_bytes / sizeof(ThreadRoom)) {
        const std::uint32_t index = owners->count++;
        if (std::uint32_t owner = 0; index < max_contexts && owners->tids[index].compare_exchange_strong(owner, tid)) {
            return &reset_context(index);
        }
    }
    return nullptr;
}

void learn_identity(Context& context, std::uint32_t tid) {
    context.tid = tid;
    context.pid = static_cast<std::uint32_t>(system_call(SYS_getpid));
    system_call(SYS_arch_prctl, ARCH_GET_FS, &context.thread_pointer);
}

/// A forked child still has the alternate stack of the thread that forked, so no other thread may get that context.
void keep_inherited_context() {
    if (const Context* const inherited = owner_of_signal_stack()) {
        const stack_t program_stack = inherited->program_stack;
        Context& context = reset_context(index_of(*inherited));
        context.program_stack = program_stack;
        adopt_context(context);
    }
}

} // namespace

std::uint64_t memsample_rooms_start = 0;
std::uint64_t memsample_rooms_bytes = 0;

bool reserve_contexts() {
    rooms = static_cast<ThreadRoom*>(reserve_memory(max_contexts * sizeof(ThreadRoom), {}));
    owners = static_cast<Owners*>(reserve_memory(sizeof(Owners), {.is_wiped_by_fork = true}));
    note_own_memory(rooms, max_contexts * sizeof(ThreadRoom));
    note_own_memory(owners, sizeof(Owners));
    memsample_rooms_start = word_of(rooms);
    memsample_rooms_bytes = rooms != nullptr ? max_contexts * sizeof(ThreadRoom) : 0;
    return rooms != nullptr && owners != nullptr;
}

void unmap_unused_contexts() {
    // A thread that was just about to claim one still can.
    const std::size_t kept = std::min(contexts_in_use() + 2, max_contexts);
    memsample_rooms_bytes = kept * sizeof(ThreadRoom);
    system_call(SYS_munmap, &rooms[kept], (max_contexts - kept) * sizeof(ThreadRoom));
}

Context* context_of_this_thread() {
    if (has_unseen_fork()) {
        keep_inherited_context();
    }
    const auto tid = static_cast<std::uint32_t>(system_call(SYS_gettid));
    Context* context = nullptr;
    for (std::uint32_t index = 0; context == nullptr && index < contexts_in_use(); ++index) {
        context = owners->tids[index] == tid ? &rooms[index].context : nullptr;
    }
    if (context != nullptr || (context = claim_context(tid)) != nullptr) {
        learn_identity(*context, tid);
    }
    return context;
}

Context* claim_context_for_child() {
    return claim_context(unborn_child);
}

void adopt_context(Context& context) {
    learn_identity(context, static_cast<std::uint32_t>(system_call(SYS_gettid)));
    const std::uint32_t index = index_of(context);
    owners->tids[index] = context.tid;
    if (owners->count == 0) {
        owners->count = index + 1;
    }
}

void free_context(Context& context) {
    owners->tids[index_of(context)] = 0;
}

bool has_unseen_fork() {
    return owners->count == 0;
}

bool is_context(std::uint64_t address) {
    return address - memsample_rooms_start < memsample_rooms_bytes;
}

Context& context_at(std::uint64_t address) {
    return rooms[index_at(address)].context;
}

Context* owner_of_signal_stack() {
    stack_t current{};
    if (memsample_rooms_bytes != 0) {
        system_call(SYS_sigaltstack, nullptr, &current);
    }
    return is_context(word_of(current.ss_sp)) ? &context_at(word_of(current.ss_sp)) : nullptr;
}

stack_t signal_stack_of(const Context& context) {
    auto& stack = rooms[index_of(context)].signal_stack;
    return {stack.data(), 0, stack.size()};
}

bool others_are_at_work() {
    const long own = system_call(SYS_gettid);
    for (std::uint32_t index = 0; index < contexts_in_use(); ++index) {
        const Context& other = rooms[index].context;
        const std::uint32_t tid = owners->tids[index];
        if (tid != own && tid != 0 && other.is_inside && !other.is_in_call && system_call(SYS_tkill, tid, 0) == 0) {
            return true;
        }
    }
    return false;
}

void wait_for_stragglers() {
    const long own = system_call(SYS_gettid);
    for (std::uint32_t index = 0; index < contexts_in_use(); ++index) {
        const std::uint32_t tid = owners->tids[index];
        if (tid != own && tid != 0 && tid != unborn_child && !wait_for_straggler(tid)) {
            return;
        }
    }
}

ExecRoom& exec_room_of(Context& context) {
    return rooms[index_of(context)].exec;
}

} // namespace memsample::agent
