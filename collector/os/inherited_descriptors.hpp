#pragma once

#include "support/file.hpp"

#include <sys/types.h>

#include <mutex>
#include <optional>
#include <set>

namespace memsample {

/// Gives up the descriptors that this process inherited, so that a pipe ends and a lock is freed when the program
/// closes them, as they would be without a recorder.
///
/// Most are closed at once. Two kinds are held for as long as the program has the same file open:
/// - Stderr, for the recorder's messages. A terminal or a file with no lock is held for good, as nobody waits for that.
/// - A file with a POSIX lock. A fork doesn't pass that on, so the recorder holds it in the program's stead.
class InheritedDescriptors {
public:
    /// Make it once the program has been forked. Those in `kept` are left alone.
    explicit InheritedDescriptors(const std::set<int>& kept);
    InheritedDescriptors(const InheritedDescriptors&) = delete;
    InheritedDescriptors& operator=(const InheritedDescriptors&) = delete;
    ~InheritedDescriptors() { reopen_stderr(); }

    /// Gives up what the program has closed. Call it often.
    void follow(pid_t program);
    /// Before a message, from any thread. It reaches whoever still reads, unless stderr was a socket.
    void reopen_stderr();

private:
    using FileId = std::pair<dev_t, ino_t>;

    struct Held {
        int descriptor;
        FileId file;
        int in_program; ///< where the program was last seen to have it
        int times_missed = 0;
    };

    static std::optional<FileId> id_of(const std::filesystem::path& path);
    static bool is_open_in(pid_t program, Held& held);
    void give_up_stderr();

    std::mutex mutex_;
    std::vector<Held> held_;
    std::uint64_t next_look_ = 0;
    File stderr_path_; ///< while stderr is given up; it counts as neither a reader nor a writer
};

/// Those that a folder such as /proc/self/fd lists.
std::vector<int> descriptors_in(const std::filesystem::path& folder, std::error_code& error);

/// The descriptor that a path such as /dev/fd/3/file or /dev/stdin goes through; none for other paths.
std::optional<int> descriptor_named_by(std::string_view path);

} // namespace memsample
