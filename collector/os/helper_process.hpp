#pragma once

#include <sys/types.h>

#include <functional>
#include <string_view>

namespace memsample {

/// A forked copy of this process that does one small job, and ends with this object or with its maker's thread.
/// Make it before starting threads.
class HelperProcess {
public:
    /// `work` runs in the copy, where `descriptor` has become stdin and no other is open. It may be -1.
    HelperProcess(std::string_view name, int descriptor, const std::function<void()>& work);
    HelperProcess(const HelperProcess&) = delete;
    HelperProcess& operator=(const HelperProcess&) = delete;
    ~HelperProcess();

    /// 0 if it could not be started.
    pid_t pid() const { return pid_; }

private:
    pid_t pid_ = 0;
};

} // namespace memsample
