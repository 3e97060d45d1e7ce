#pragma once

#include <set>
#include <string>

namespace memsample {

/// Keeps the few names that are closest to one that was mistyped.
class NearNames {
public:
    explicit NearNames(std::string_view wanted);

    void consider(std::string_view name);
    /// Like `; the nearest are: a, b`. Empty if none is near.
    std::string suggestion() const;

private:
    std::string wanted_;
    std::set<std::pair<std::size_t, std::string>> nearest_;
};

} // namespace memsample
