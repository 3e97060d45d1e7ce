#pragma once

#include "support/error.hpp"
#include "support/units.hpp"

#include <utility>

namespace memsample {

/// Keeps a small file that claims a vast run from taking the machine's memory.
class MemoryBudget {
public:
    explicit MemoryBudget(std::uint64_t limit) : limit_(limit) {}

    class TooLarge : public Error {
    public:
        using Error::Error;
    };

    /// One user's part, which it gives back at its end. With no budget, there is no limit.
    class Account {
    public:
        explicit Account(MemoryBudget* budget) : budget_(budget) {}
        Account(Account&& other) noexcept : budget_(std::exchange(other.budget_, nullptr)), bytes_(other.bytes_) {}
        Account& operator=(Account&& other) noexcept {
            std::swap(budget_, other.budget_);
            std::swap(bytes_, other.bytes_);
            return *this;
        }
        ~Account() {
            if (budget_ != nullptr) {
                budget_->used_ -= bytes_;
            }
        }

        /// Throws TooLarge if it doesn't fit.
        void charge(std::uint64_t bytes) {
            if (budget_ != nullptr) {
                budget_->charge(bytes);
                bytes_ += bytes;
            }
        }

    private:
        MemoryBudget* budget_;
        std::uint64_t bytes_ = 0;
    };

private:
    void charge(std::uint64_t bytes) {
        if (bytes > limit_ - used_) {
            throw TooLarge("this trace needs more than {} of memory to analyse, which is the limit for a file of its "
                           "size on this machine; select one thread with --tid, or an earlier end with --time",
                           format_size(limit_));
        }
        used_ += bytes;
    }

    std::uint64_t limit_;
    std::uint64_t used_ = 0;
};

} // namespace memsample
