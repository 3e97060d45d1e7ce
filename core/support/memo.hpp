#pragma once

#include "support/job.hpp"

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <typeindex>

namespace memsample {

/// Keeps one result of each type. The first thread that asks works it out. The others wait, and can be cancelled.
class Memo {
public:
    template <class Result, class Make> const Result& get(const Job& job, Make make) {
        Entry& entry = entry_for(typeid(Result));
        std::unique_lock lock(entry.mutex, std::defer_lock);
        while (!lock.try_lock()) {
            job.step(0, 0);
            std::this_thread::sleep_for(std::chrono::milliseconds(2));
        }
        if (!entry.result) {
            // A result may point into itself, so it is made in its place and never moved.
            entry.result.reset(new Result(make()));
        }
        return *static_cast<const Result*>(entry.result.get());
    }

private:
    struct Entry {
        std::mutex mutex;
        std::shared_ptr<const void> result;
    };

    Entry& entry_for(std::type_index type) {
        const std::lock_guard lock(mutex_);
        return entries_[type];
    }

    std::mutex mutex_;
    std::map<std::type_index, Entry> entries_;
};

} // namespace memsample
