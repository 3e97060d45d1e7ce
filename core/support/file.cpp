#include "support/file.hpp"

#include "support/units.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace memsample {

File::~File() {
    if (descriptor_ >= 0) {
        const int saved = errno;
        ::close(descriptor_);
        errno = saved;
    }
}

File File::try_open(const std::filesystem::path& path) {
    // Looked at first, because merely opening a device can have effects.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) {
        return {};
    }
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
        return {};
    }
    File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (file && ::fstat(file.descriptor(), &status) == 0 && !S_ISREG(status.st_mode)) {
        errno = ESPIPE;
        return {};
    }
    return file;
}

File File::open(const std::filesystem::path& path) {
    File file = try_open(path);
    if (!file) {
        throw Error("cannot open {}: {}", path.string(), errno == ESPIPE ? "not a regular file" : errno_text());
    }
    return file;
}

std::uint64_t File::size() const {
    struct stat status {};
    return ::fstat(descriptor_, &status) == 0 ? static_cast<std::uint64_t>(status.st_size) : 0;
}

std::uint64_t File::change_time() const {
    struct stat status {};
    return ::fstat(descriptor_, &status) == 0 ? to_nanoseconds(status.st_mtim) : 0;
}

Bytes File::read_at(std::uint64_t offset, std::size_t size) const {
    Bytes bytes(size);
    std::size_t done = 0;
    while (done < size) {
        const ssize_t count = ::pread(descriptor_, bytes.data() + done, size - done, static_cast<off_t>(offset + done));
        if (count <= 0) {
            break;
        }
        done += static_cast<std::size_t>(count);
    }
    bytes.resize(done);
    return bytes;
}

bool File::write_at(std::uint64_t offset, ByteSpan bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (count <= 0) {
            return false;
        }
        offset += static_cast<std::uint64_t>(count);
        bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return true;
}

} // namespace memsample
