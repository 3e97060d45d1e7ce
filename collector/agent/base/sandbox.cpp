#include "base/sandbox.hpp"

#include "base/notes.hpp"
#include "base/process.hpp"
#include "base/tracer_link.hpp"
#include "protocol/inline_calls.hpp"
#include "support/architecture.hpp"

#include <link.h>
#include <linux/seccomp.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

namespace memsample::agent {
namespace {

std::atomic<bool> has_seen_filter = false;
bool has_found_inline_call = false;

/// PR_SET_SYSCALL_USER_DISPATCH, which headers have since Linux 5.11.
constexpr int set_call_dispatch = 59;

bool may_restrict_calls(Code code) {
    return is_x86_64 ? find_system_call(code, 0) < code.size() && names_restricting_call(code)
                     : arm_code_may_restrict_calls(code);
}

} // namespace

bool restricts_system_calls(std::uint64_t number, std::uint64_t first, std::uint64_t second, std::uint64_t third) {
    const auto request = static_cast<int>(first);
    if (static_cast<int>(number) == SYS_prctl) {
        return request == PR_SET_SECCOMP || request == set_call_dispatch ||
               (request == PR_SET_TSC && static_cast<int>(second) == PR_TSC_SIGSEGV);
    }
    // Libraries probe for features with calls that must fail.
    return static_cast<int>(number) == SYS_seccomp &&
           (request == SECCOMP_SET_MODE_STRICT ? static_cast<int>(second) == 0
                                               : request == SECCOMP_SET_MODE_FILTER && third != 0);
}

void stop_for_seccomp() {
    if (!is_connected()) {
        return;
    }
    // A note needs the clock, whose loss may be what brings the thread here.
    if (!is_reading_clock()) {
        write_note({.kind = NoteKind::frees_unseen});
    }
    if (has_seen_filter.exchange(true)) {
        return;
    }
    stop_notes();
    note_obstacle(Obstacle::seccomp);
    tracer::step_aside(Obstacle::none);
}

bool is_sandboxed() {
    return has_seen_filter.load(std::memory_order_relaxed) ||
           (is_connected() && channel().processes.has(own_pid(), ProcessFlag::is_sandboxed));
}

void look_for_inline_seccomp() {
    const std::span parts(std::bit_cast<const Elf64_Phdr*>(::getauxval(AT_PHDR)), ::getauxval(AT_PHNUM));
    for (const Elf64_Phdr& part : parts) {
        if (part.p_type == PT_LOAD && part.p_flags == (PF_R | PF_X) && part.p_filesz <= most_code_searched_at_start) {
            const Code code(std::bit_cast<const std::uint8_t*>(::_r_debug.r_map->l_addr + part.p_vaddr), part.p_filesz);
            has_found_inline_call = has_found_inline_call || may_restrict_calls(code);
        }
    }
}

bool may_have_inline_seccomp() {
    return has_found_inline_call;
}

bool may_make_system_calls() {
    // A running tracer sees inline calls too.
    return !is_sandboxed() && (!has_found_inline_call || tracer::is_running());
}

} // namespace memsample::agent
