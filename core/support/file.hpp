#pragma once

#include "support/bytes.hpp"

#include <filesystem>
#include <utility>

namespace memsample {

/// Owns a file descriptor.
class File {
public:
    File() = default;
    explicit File(int descriptor) : descriptor_(descriptor) {}
    File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    File& operator=(File&& other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~File();

    /// Opens a regular file to read, and never blocks on a FIFO. On failure: empty, with errno set.
    static File try_open(const std::filesystem::path& path);
    /// As try_open, but throws.
    static File open(const std::filesystem::path& path);

    explicit operator bool() const { return descriptor_ >= 0; }
    int descriptor() const { return descriptor_; }
    std::uint64_t size() const;
    /// When it was last written, as CLOCK_REALTIME.
    std::uint64_t change_time() const;

    /// Up to `size` bytes; fewer at the end of the file or where it can't be read.
    Bytes read_at(std::uint64_t offset, std::size_t size) const;
    /// False, with errno set, unless every byte was written.
    bool write_at(std::uint64_t offset, ByteSpan bytes) const;

private:
    int descriptor_ = -1;
};

} // namespace memsample
