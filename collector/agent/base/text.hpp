#pragma once

// Builds paths and other short texts in fixed buffers, as the agent may not allocate.

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace memsample::agent {

class Decimal {
public:
    explicit Decimal(std::uint32_t number) {
        do {
            digits_[--first_] = static_cast<char>('0' + number % 10);
            number /= 10;
        } while (number > 0);
    }

    std::string_view text() const { return {&digits_[first_], digits_.size() - first_}; }

private:
    std::array<char, 10> digits_{};
    std::size_t first_ = digits_.size();
};

/// False if the parts don't fit.
template <std::size_t Size>
bool join_into(std::array<char, Size>& text, std::initializer_list<std::string_view> parts) {
    std::size_t size = 0;
    for (const std::string_view part : parts) {
        if (size + part.size() >= Size) {
            return false;
        }
        std::ranges::copy(part, &text[size]);
        size += part.size();
    }
    text[size] = '\0';
    return true;
}

} // namespace memsample::agent
