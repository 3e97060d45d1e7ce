#pragma once

#include "report/table.hpp"

#include <list>
#include <memory>
#include <mutex>
#include <typeindex>

namespace memsample {

/// The latest results of a session's views, so that going back needs no work. Any thread may use it.
class KeptResults {
public:
    /// `key` names the view and its options. Null if there is none.
    template <class Result> std::shared_ptr<const Result> find(const std::string& key, const Selection& selection) {
        return std::static_pointer_cast<const Result>(find(typeid(Result), key, selection));
    }

    /// Makes the result unless it is there.
    template <class Make> auto get(const std::string& key, const Selection& selection, Make make) {
        using Result = decltype(make());
        std::shared_ptr<const Result> result = find<Result>(key, selection);
        if (!result) {
            result.reset(new Result(make()));
            keep({typeid(Result), key, selection, result, bytes_of(*result)});
        }
        return result;
    }

private:
    struct Entry {
        std::type_index type;
        std::string key;
        Selection selection;
        std::shared_ptr<const void> result;
        std::size_t bytes = 0;
    };

    /// Roughly. Only tables grow much with the program.
    template <class Result> static std::size_t bytes_of(const Result& result) {
        constexpr std::size_t usual_bytes = 4 * mib;
        if constexpr (std::is_same_v<Result, Report>) {
            return usual_bytes / 4 + 2 * sizeof(Cell) * result.table.rows.size() * result.table.columns.size();
        } else if constexpr (requires { result.report; }) {
            return usual_bytes + bytes_of(result.report);
        } else {
            return usual_bytes;
        }
    }

    std::shared_ptr<const void> find(std::type_index type, const std::string& key, const Selection& selection);
    void keep(Entry entry);

    std::mutex mutex_;
    std::list<Entry> entries_; ///< the most recently used first
    std::size_t bytes_ = 0;
};

} // namespace memsample
