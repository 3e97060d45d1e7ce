#pragma once

#include "analysis/calls/path_totals.hpp"

namespace memsample::test {

/// A call tree with a node for every call, to compare the shared one with. It takes all threads as one.
class ExpandedTree final : public CallListener {
public:
    struct Totals {
        std::uint64_t calls = 0;
        std::uint64_t accesses = 0;

        bool operator==(const Totals&) const = default;
    };
    /// By the names along the path, with semicolons between them.
    using ByPath = std::map<std::string, Totals>;

    explicit ExpandedTree(const Profile& profile);

    /// Of the accesses in `rows`, and the calls that begin there.
    ByPath totals(Range rows = {}) const;
    std::uint64_t bytes() const { return sizeof(Call) * calls_.size(); }

    /// The shared tree's answer, in the same form.
    static ByPath totals_of(const CallTree& tree, const std::vector<CallPath>& paths);

private:
    struct Call {
        std::uint32_t function = 0;
        std::uint32_t caller = 0;
        Range rows;
    };

    void enter(std::uint32_t function) override;
    void run(std::uint64_t accesses) override { row_ += accesses; }
    void leave() override;

    Functions functions_;
    std::vector<Call> calls_{1};
    std::uint32_t current_ = 0;
    std::uint64_t row_ = 0;
};

} // namespace memsample::test
