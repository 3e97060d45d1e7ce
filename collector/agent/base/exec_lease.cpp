#include "base/exec_lease.hpp"

#include "base/process.hpp"
#include "base/signals.hpp"

#include <linux/futex.h>

#include <csignal>

namespace memsample::agent {

struct ExecLease::Space {
    alignas(16) std::array<std::uint8_t, 16 << 10> stack;
    ExecRoom room;
};

/// A robust list of one futex.
struct ExecLease::GuestSlot {
    robust_list_head head;
    robust_list link;
    std::atomic<std::uint32_t> owner;
    Space* space;
};

namespace {

std::array<ExecLease::GuestSlot, 256> guest_slots;

void clear_up_after_guests() {
    constexpr std::uint32_t being_cleared = FUTEX_TID_MASK;
    for (ExecLease::GuestSlot& slot : guest_slots) {
        if (std::uint32_t owner = slot.owner;
            owner == FUTEX_OWNER_DIED && slot.owner.compare_exchange_strong(owner, being_cleared)) {
            system_call(SYS_munmap, slot.space, sizeof *slot.space);
            slot.owner = 0;
        }
    }
}

/// Null if all are taken.
ExecLease::GuestSlot* leave_to_kernel(ExecLease::Space* space) {
    using Slot = ExecLease::GuestSlot;
    const auto tid = static_cast<std::uint32_t>(system_call(SYS_gettid));
    for (Slot& slot : guest_slots) {
        if (std::uint32_t owner = 0; slot.owner.compare_exchange_strong(owner, tid)) {
            slot.space = space;
            slot.link.next = &slot.head.list;
            slot.head = {{&slot.link}, offsetof(Slot, owner) - offsetof(Slot, link), nullptr};
            system_call(SYS_set_robust_list, &slot.head, sizeof slot.head);
            return &slot;
        }
    }
    return nullptr;
}

} // namespace

ExecLease::ExecLease() {
    clear_up_after_guests();
    space_ = static_cast<Space*>(reserve_memory(sizeof(Space), {}));
    slot_ = space_ != nullptr && is_guest_in_this_memory() ? leave_to_kernel(space_) : nullptr;
}

ExecLease::~ExecLease() {
    if (slot_ != nullptr) {
        system_call(SYS_set_robust_list, nullptr, sizeof slot_->head);
        slot_->owner = 0;
    }
    if (space_ != nullptr) {
        system_call(SYS_munmap, space_, sizeof *space_);
    }
}

void ExecLease::run(void (*function)(void*, ExecRoom&), void* closure) const {
    // A handler must not find itself on a stack that the program doesn't know.
    const std::uint64_t before = change_mask(SIG_SETMASK, UINT64_MAX);
    memsample_call_on_stack(closure, &space_->room, reinterpret_cast<void*>(function),
                            space_->stack.data() + space_->stack.size());
    change_mask(SIG_SETMASK, before);
}

} // namespace memsample::agent
