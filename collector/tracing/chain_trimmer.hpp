#pragma once

#include "convert/process_table.hpp"
#include "names/new_calls.hpp"

namespace memsample {

/// Takes the frames that are not the program's request out of an allocation's call chain: memsample's own, and all that
/// run for an `operator new`.
class ChainTrimmer {
public:
    /// `return_addresses` are innermost first. Those that stay are moved within them.
    std::span<std::uint64_t> trim(LiveProcess& process, std::span<std::uint64_t> return_addresses);

private:
    bool follows_call_of_new(LiveProcess& process, std::uint64_t return_address);

    std::map<std::weak_ptr<CodeFile>, NewCalls, std::owner_less<>> binaries_;
};

} // namespace memsample
