// The agent asks the loader to initialise it first, but only one library can have that place. Before glibc 2.34,
// libpthread takes it, and the agent's turn would come after those of all the program's libraries. Their initialisers
// could then see its variables, allocate unseen and start threads. However, the start-up code of every library begins
// by calling gprof's `__gmon_start__` if that is defined, and the agent starts at the first such call.

#include "base/first_call.hpp"

#include "base/binary_finder.hpp"
#include "base/c_library.hpp"
#include "base/hook_table.hpp"

#include <utility>

// NOLINTNEXTLINE(readability-identifier-naming): glibc's name
extern "C" void* __libc_stack_end;

namespace memsample::agent {
namespace {

bool has_started = false;

[[gnu::constructor]] void start_once() {
    if (std::exchange(has_started, true)) {
        return;
    }
    resolve_hooks();
    find_optional_parts();
    start_binary_finder();
    // The kernel has left the count of the arguments there, followed by them and by the environment.
    const auto count = *static_cast<const long*>(__libc_stack_end);
    char** const arguments = static_cast<char**>(__libc_stack_end) + 1;
    start_agent(static_cast<int>(count), arguments, arguments + count + 1);
}

} // namespace

void hook_profiler_start() EXPORTED_AS(__gmon_start__);
void hook_profiler_start() {
    start_once();
}

} // namespace memsample::agent
