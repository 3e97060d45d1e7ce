#pragma once

// System calls without the C library, whose functions set errno and can be replaced by the program.

#include <fcntl.h>
#include <sys/syscall.h>

#include <array>
#include <bit>
#include <cstdint>
#include <ctime>
#include <string_view>
#include <type_traits>

#if !defined(__x86_64__) && !defined(__aarch64__)
#include <unistd.h>

#include <cerrno>
#endif

namespace memsample::agent {

template <class T> std::uint64_t word_of(T value) {
    if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<std::uint64_t>(value);
    } else if constexpr (std::is_null_pointer_v<T>) {
        return 0;
    } else {
        return static_cast<std::uint64_t>(value);
    }
}

/// A failure returns the negated errno.
template <class... Arguments> long system_call(long number, Arguments... arguments) {
    // They are unpacked first, since an unoptimised call would overwrite the registers that are set already.
    const auto [a, b, c, d, e, f] = std::array<std::uint64_t, 6>{word_of(arguments)...};
#ifdef __x86_64__
    register std::uint64_t fourth asm("r10") = d;
    register std::uint64_t fifth asm("r8") = e;
    register std::uint64_t sixth asm("r9") = f;
    asm volatile("syscall"
                 : "+a"(number)
                 : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                 : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long request asm("x8") = number;
    register std::uint64_t first asm("x0") = a;
    register std::uint64_t second asm("x1") = b;
    register std::uint64_t third asm("x2") = c;
    register std::uint64_t fourth asm("x3") = d;
    register std::uint64_t fifth asm("x4") = e;
    register std::uint64_t sixth asm("x5") = f;
    asm volatile("svc #0"
                 : "+r"(first)
                 : "r"(request), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                 : "memory");
    return static_cast<long>(first);
#else
    const long result = ::syscall(number, a, b, c, d, e, f);
    return result == -1 ? -errno : result;
#endif
}

inline std::uint64_t read_clock(clockid_t clock) {
    timespec time{};
    system_call(SYS_clock_gettime, clock, &time);
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

class RawFile {
public:
    /// Asks for only the calls that the dynamic loader makes too.
    struct Plainly {};

    RawFile(const char* path, Plainly /*tag*/)
        : descriptor_(system_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC)) {}
    explicit RawFile(const char* path, int flags = O_RDONLY, int folder = AT_FDCWD)
        : descriptor_(system_call(SYS_openat, folder, path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
        // Another thread may count on getting the lowest free descriptor. A higher one would grow the table.
        constexpr int out_of_the_way = 60;
        if (const long moved = system_call(SYS_fcntl, descriptor_, F_DUPFD_CLOEXEC, out_of_the_way); moved >= 0) {
            system_call(SYS_close, descriptor_);
            descriptor_ = moved;
        }
    }
    RawFile(const RawFile&) = delete;
    RawFile& operator=(const RawFile&) = delete;
    ~RawFile() {
        if (descriptor_ >= 0) {
            system_call(SYS_close, descriptor_);
        }
    }

    explicit operator bool() const { return descriptor_ >= 0; }
    long descriptor() const { return descriptor_; }

    /// Returns how many bytes were read; 0 on failure.
    std::size_t read_at(std::uint64_t offset, void* bytes, std::size_t size) const {
        const long count = system_call(SYS_pread64, descriptor_, bytes, size, offset);
        return count > 0 ? static_cast<std::size_t>(count) : 0;
    }

    /// Calls `visit` with each line, cut to the size of `buffer`.
    template <std::size_t Size, class Visit> void for_each_line(std::array<char, Size>& buffer, Visit visit) const {
        std::size_t held = 0;
        bool skips_rest = false;
        for (long count = 0; (count = system_call(SYS_read, descriptor_, &buffer[held], Size - held)) > 0;) {
            const std::size_t end = held + static_cast<std::size_t>(count);
            std::size_t start = 0;
            for (std::size_t at = held; at < end; ++at) {
                if (buffer[at] == '\n' || at - start == Size - 1) {
                    if (!skips_rest) {
                        visit(std::string_view(&buffer[start], at - start));
                    }
                    skips_rest = buffer[at] != '\n';
                    start = at + 1;
                }
            }
            for (held = 0; start < end; ++start) {
                buffer[held++] = buffer[start];
            }
        }
    }

private:
    long descriptor_;
};

/// Takes a number and the character after it off the front of `text`.
inline std::uint64_t take_number(std::string_view& text, unsigned base) {
    std::uint64_t value = 0;
    while (!text.empty()) {
        const char digit = text.front();
        text.remove_prefix(1);
        if (digit >= '0' && digit <= '9') {
            value = value * base + static_cast<unsigned>(digit - '0');
        } else if (base == 16 && digit >= 'a' && digit <= 'f') {
            value = value * base + static_cast<unsigned>(digit - 'a' + 10);
        } else {
            break;
        }
    }
    return value;
}

} // namespace memsample::agent
