#pragma once

// A tick must not land on the program's stack, which may be tiny, nor on its alternate stack, which may be freed. So
// the kernel's alternate stack of a ticked thread is the agent's. The program's own is only remembered in the context,
// and a frame that is meant for the program is moved to where the kernel would have put it.

#include "tracer/context.hpp"
#include "tracer/signal_frame.hpp"

#include <optional>

namespace memsample::agent {

/// Makes the context's stack the calling thread's. False if the program's can't be stood in for.
bool take_signal_stack(Context& context);
/// Gives the calling thread the program's again.
void hand_back_signal_stack();
/// The program's sigaltstack, called at `stack_pointer`. None if the kernel must answer.
std::optional<long> change_signal_stack(std::uint64_t wanted, std::uint64_t old, std::uint64_t stack_pointer);
bool is_on_program_signal_stack(const Context& context, std::uint64_t stack_pointer);

/// Returns the frame in its proper place. Its registers must be the program's own by now.
SignalFrame move_to_program_stack(const SignalFrame& frame, bool wants_alternate_stack);
/// From here on, a frame that asks for an alternate stack stays on the agent's if the program has none.
void keep_frames_off_thread_stacks();

} // namespace memsample::agent
