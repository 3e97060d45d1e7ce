#pragma once

#include <QString>

#include <functional>
#include <vector>

namespace memsample {

/// The work that is under way for one session, for the line that shows it and cancels it.
class TaskBoard {
public:
    struct Entry {
        const void* owner = nullptr; ///< has at most one
        QString label;
        std::function<void()> cancel;
        double fraction = 0;
    };

    void begin(Entry entry);
    void advance(const void* owner, double fraction);
    void end(const void* owner);
    void cancel_all();

    /// The latest last.
    const std::vector<Entry>& entries() const { return entries_; }

    std::function<void()> on_change = [] {};

private:
    std::vector<Entry> entries_;
};

} // namespace memsample
