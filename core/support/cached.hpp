#pragma once

#include "support/job.hpp"

#include <memory>
#include <mutex>

namespace memsample {

/// A result that is worked out once, by the first thread that asks. The others wait, and can be cancelled.
template <class T> class Cached {
public:
    template <class Make> const T& get(const Job& job, Make make) {
        std::unique_lock lock(mutex_, std::defer_lock);
        while (!lock.try_lock_for(std::chrono::milliseconds(10))) {
            job.step(0, 0);
        }
        if (!value_) {
            value_ = std::make_shared<const T>(make());
        }
        return *value_;
    }

private:
    std::timed_mutex mutex_;
    std::shared_ptr<const T> value_;
};

} // namespace memsample
