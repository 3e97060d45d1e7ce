#include "tracer/stragglers.hpp"

#include "base/process.hpp"
#include "base/text.hpp"

namespace memsample::agent {
namespace {

bool is_runnable(std::uint32_t tid) {
    std::array<char, 32> path{};
    join_into(path, {"/proc/self/task/", Decimal(tid).text(), "/stat"});
    // The state follows the thread's name, which is in brackets and has at most 15 bytes.
    std::array<char, 48> start{};
    const std::string_view text(start.data(), RawFile(path.data()).read_at(0, start.data(), start.size()));
    const std::size_t name_end = text.rfind(')');
    return name_end != std::string_view::npos && text[name_end + 2] == 'R';
}

} // namespace

bool wait_for_straggler(std::uint32_t tid) {
    constexpr std::uint64_t time_to_get_out = 300'000;
    constexpr std::uint32_t kind_of_thread_clock = 6;
    const auto clock = static_cast<clockid_t>(~tid << 3 | kind_of_thread_clock);
    const std::uint64_t before = read_clock(clock);
    return wait_until([&] { return !is_runnable(tid) || read_clock(clock) >= before + time_to_get_out; });
}

} // namespace memsample::agent
