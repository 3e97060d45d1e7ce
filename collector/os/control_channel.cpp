#include "os/control_channel.hpp"

#include "store/output_file.hpp"
#include "support/text.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace memsample {

ControlChannel::ControlChannel(std::string_view specification) {
    constexpr std::string_view prefix = "fifo:";
    if (!specification.starts_with(prefix) || specification.size() == prefix.size()) {
        throw Error("--control takes fifo:PATH or fifo:PATH,ACK_PATH, not '{}'", specification);
    }
    specification.remove_prefix(prefix.size());
    const std::size_t comma = specification.find(',');
    commands_ = open_fifo(std::string(specification.substr(0, comma)));
    if (comma != std::string_view::npos) {
        acknowledgements_ = open_fifo(std::string(specification.substr(comma + 1)));
    }
}

ControlChannel::~ControlChannel() {
    for (const std::string& path : created_) {
        ::unlink(path.c_str());
    }
}

File ControlChannel::open_fifo(const std::string& path) {
    const std::filesystem::path real = follow_trusted_links(path);
    const OutputFolder folder(real.parent_path());
    const std::filesystem::path name = real.filename();
    if (::mkfifoat(folder.descriptor(), name.c_str(), S_IRUSR | S_IWUSR) == 0) {
        created_.push_back(path);
    } else if (errno != EEXIST) {
        throw Error("cannot make the FIFO {}: {}", path, errno_text());
    } else if (std::error_code ignored; !std::filesystem::is_fifo(path, ignored)) {
        throw Error("{} is not a FIFO; remove it, or name another path", path);
    }
    // Open at both ends, it neither blocks nor ends when a writer leaves.
    File fifo(::openat(folder.descriptor(), name.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW));
    if (struct stat status{}; !fifo || ::fstat(fifo.descriptor(), &status) != 0 || !S_ISFIFO(status.st_mode)) {
        throw Error("cannot open {}: {}", path, errno_text());
    }
    return fifo;
}

std::vector<std::string> ControlChannel::read_commands() {
    // A write this short is never split, so a command needs no newline after it.
    std::array<char, 4096> buffer{};
    const ssize_t size = ::read(commands_.descriptor(), buffer.data(), buffer.size());
    std::string text(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    std::ranges::replace(text, '\0', '\n');
    std::vector<std::string> commands;
    for (const std::string& line : split(text, '\n')) {
        if (!trim(line).empty()) {
            commands.push_back(lower_case(trim(line)));
        }
    }
    return commands;
}

void ControlChannel::acknowledge() const {
    constexpr std::string_view reply = "ack\n";
    if (acknowledgements_) {
        std::ignore = ::write(acknowledgements_.descriptor(), reply.data(), reply.size());
    }
}

} // namespace memsample
