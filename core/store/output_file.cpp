#include "store/output_file.hpp"

#include "store/format.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

namespace memsample {
namespace {

constexpr int most_links = 40;

/// Each step is taken from the folder before it, so that none can be swapped in between.
File walk_to_folder(File from, const std::filesystem::path& path, bool make_missing, int& links_left) {
    for (const std::filesystem::path& step : path) {
        if (step.empty() || !from) {
            continue;
        }
        if (make_missing) {
            ::mkdirat(from.descriptor(), step.c_str(), S_IRWXU | S_IRWXG | S_IRWXO);
        }
        File next(::openat(from.descriptor(), step.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
        struct stat status {};
        if (next && ::fstat(next.descriptor(), &status) == 0 && S_ISLNK(status.st_mode)) {
            if (::geteuid() == 0 && status.st_uid != 0) {
                throw Error("root does not write through the link {}, which user {} owns; name the real folder",
                            step.string(), status.st_uid);
            }
            std::array<char, PATH_MAX> target{};
            if (--links_left < 0 || ::readlinkat(next.descriptor(), "", target.data(), target.size() - 1) < 0) {
                errno = ELOOP;
                return {};
            }
            next = walk_to_folder(std::move(from), target.data(), false, links_left);
        }
        from = std::move(next);
    }
    return from;
}

std::string file_name_of(const std::filesystem::path& path) {
    return path.has_filename() ? path.filename().string() : ".";
}

} // namespace

OutputFolder::OutputFolder(std::filesystem::path path, bool make_missing) : path_(std::move(path)) {
    int links_left = most_links;
    folder_ = walk_to_folder(File(::open(path_.is_absolute() ? "/" : ".", O_PATH | O_CLOEXEC)), path_, make_missing,
                             links_left);
    if (!folder_) {
        throw Error("cannot create a file in {}: {}; choose another place with -o", path_.string(), errno_text());
    }
}

File OutputFolder::open(const std::string& name, int flags) const {
    return File(::openat(descriptor(), name.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | flags,
                         S_IRUSR | S_IWUSR));
}

File OutputFolder::locked(File file, const std::string& name) const {
    if (!file) {
        throw Error("cannot create {}: {}; choose another place with -o", (path_ / name).string(), errno_text());
    }
    // Tells readers that the file is still growing.
    ::flock(file.descriptor(), LOCK_EX | LOCK_NB);
    return file;
}

File OutputFolder::create(const std::string& name) const {
    struct stat status {};
    if (::fstatat(descriptor(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
        if (S_ISCHR(status.st_mode)) {
            File device = locked(open(name, 0), name);
            if (::fstat(device.descriptor(), &status) == 0 && S_ISCHR(status.st_mode)) {
                return device;
            }
        }
        if (!S_ISREG(status.st_mode)) {
            const char* const unless_folder = S_ISLNK(status.st_mode) ? "symbolic link" : "special file";
            throw Error("cannot write {}: it is a {}; name a plain file", (path_ / name).string(),
                        S_ISDIR(status.st_mode) ? "folder" : unless_folder);
        }
        if (::renameat(descriptor(), name.c_str(), descriptor(), (name + ".old").c_str()) != 0) {
            throw Error("cannot rename {0} to {0}.old: {1}", (path_ / name).string(), errno_text());
        }
    }
    return locked(open(name, O_CREAT | O_EXCL), name);
}

File OutputFolder::create_new(const std::string& name) const {
    File file = open(name, O_CREAT | O_EXCL);
    return file || errno != EEXIST ? locked(std::move(file), name) : File();
}

File OutputFolder::reopen(const std::string& name) const {
    File file = open(name, 0);
    if (!file) {
        throw Error("cannot write {}: {}", (path_ / name).string(),
                    errno == ELOOP ? "it is a symbolic link; name the file itself"
                                   : errno_text() + "; work on a copy of it");
    }
    if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw Error("{} is still being written; try again when that has ended", (path_ / name).string());
    }
    return file;
}

void OutputFolder::remove(const std::string& name) const {
    ::unlinkat(descriptor(), name.c_str(), 0);
}

File create_session_file(const std::filesystem::path& path, bool make_folders) {
    return OutputFolder(path.parent_path(), make_folders).create(file_name_of(path));
}

File create_unique_session_file(const std::string& stem, std::filesystem::path& path) {
    const OutputFolder folder(std::filesystem::path(stem).parent_path());
    for (unsigned number = 1;; ++number) {
        path = fmt::format("{}{}{}", stem, number > 1 ? fmt::format("-{}", number) : "", session_extension);
        if (File file = folder.create_new(path.filename())) {
            return file;
        }
    }
}

std::filesystem::path follow_trusted_links(std::filesystem::path path) {
    struct stat status {};
    for (int links = 0; links < most_links && ::lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode) &&
                        (::geteuid() != 0 || status.st_uid == 0);
         ++links) {
        path = path.parent_path() / std::filesystem::read_symlink(path);
    }
    return path;
}

File reopen_session_file(const std::filesystem::path& path) {
    const std::filesystem::path real = follow_trusted_links(path);
    return OutputFolder(real.parent_path()).reopen(file_name_of(real));
}

bool is_being_written(const File& file) {
    const bool is_locked = ::flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    ::flock(file.descriptor(), LOCK_UN);
    return is_locked;
}

} // namespace memsample
