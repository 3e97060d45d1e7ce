#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace memsample {

/// A failure whose message gives the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
public:
    template <class... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Bytes that don't follow their format. Readers catch it to skip the damaged part.
class FormatError : public Error {
public:
    using Error::Error;
};

inline std::string errno_text(int code = errno) {
    return std::generic_category().message(code);
}

} // namespace memsample
