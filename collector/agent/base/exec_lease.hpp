#pragma once

// Memory for one exec, with a stack on which to judge the program. A vfork child that execs can't give it back. So the
// kernel marks it free then, as it does a dead thread's robust mutex, and the next exec unmaps it.

#include "base/environment.hpp"

namespace memsample::agent {

class ExecLease {
public:
    ExecLease();
    ExecLease(const ExecLease&) = delete;
    ExecLease& operator=(const ExecLease&) = delete;
    ~ExecLease();

    /// False if there is no memory.
    explicit operator bool() const { return space_ != nullptr; }

    /// Calls `work` with the room, on the lease's stack and with all signals blocked.
    template <class Work> void run(Work work) const {
        run([](void* closure, ExecRoom& room) { (*static_cast<Work*>(closure))(room); }, &work);
    }

    struct Space;
    struct GuestSlot;

private:
    void run(void (*function)(void*, ExecRoom&), void* closure) const;

    Space* space_ = nullptr;
    GuestSlot* slot_ = nullptr; ///< only for a child that shares this memory
};

} // namespace memsample::agent
