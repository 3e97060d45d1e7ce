#include "recorder/finisher.hpp"

#include "os/clock.hpp"

namespace memsample {

Finisher::Finisher(ProgramWatch& program, RecordListener& listener, std::stop_source hurry, bool may_leave)
    : program_(program), listener_(listener), hurry_(std::move(hurry)), may_leave_(may_leave), started_at_(now()) {}

bool Finisher::run(std::string_view activity, const std::function<void()>& work,
                   const std::function<double()>& fraction) {
    constexpr auto look_interval = std::chrono::milliseconds(20);
    // The signal that ended the program may reach the recorder a little later, and should not cost a quick finish.
    constexpr std::uint64_t quick_finish = 300 * millisecond;
    constexpr std::uint64_t patience = 500 * millisecond;
    const std::uint64_t work_started_at = now();
    // Where no thread can be started, the work is done on this one. A failed start would use up a moved function.
    work_ = std::async(std::launch::async | std::launch::deferred, work);
    while (work_.wait_for(look_interval) == std::future_status::timeout) {
        if (program_.attend() && hurry_at_ == never) {
            hurry_at_ = std::max(now(), started_at_ + quick_finish);
        }
        if (now() < hurry_at_) {
            listener_.finishing(activity, fraction());
            continue;
        }
        hurry_.request_stop();
        if (may_leave_ && !program_.is_running() && now() >= std::max(hurry_at_, work_started_at) + patience) {
            return false;
        }
    }
    work_.get();
    return true;
}

} // namespace memsample
