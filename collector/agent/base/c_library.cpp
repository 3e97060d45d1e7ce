#include "base/c_library.hpp"

#include "base/library.hpp"

namespace memsample::agent {
namespace {

template <class Function> void look_up(Function& function, std::string_view name) {
    function = reinterpret_cast<Function>(find_next_definition({name}));
}

} // namespace

OptionalParts c_library{};

void find_optional_parts() {
    look_up(c_library.clock_of_thread, "pthread_getcpuclockid");
    look_up(c_library.push_cleanup, "_pthread_cleanup_push");
    look_up(c_library.pop_cleanup, "_pthread_cleanup_pop");
    // A program that reads the variable has a copy of it, and that is the one that the C library keeps up to date.
    constexpr SymbolName flag{.prefix = "__libc_single_threaded", .is_variable = true};
    const Library program(*::_r_debug.r_map);
    const Elf64_Sym* const copy = program.find(flag);
    c_library.is_single_threaded = copy != nullptr ? reinterpret_cast<const char*>(program.address_of(*copy))
                                                   : static_cast<const char*>(find_next_definition(flag));
}

} // namespace memsample::agent
