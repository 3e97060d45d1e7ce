#include "names/perf_map.hpp"

#include "support/text.hpp"
#include "support/units.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace memsample {

void PerfMap::refresh(bool final) {
    // Anyone can put a file in /tmp: follow no link, and take only our own or root's.
    const File file(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
    struct stat status {};
    if (!file || ::fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) ||
        (::geteuid() != 0 && status.st_uid != 0 && status.st_uid != ::geteuid()) ||
        static_cast<std::uint64_t>(status.st_mtim.tv_sec + 1) * second < not_before_) {
        return;
    }
    const auto size = static_cast<std::uint64_t>(status.st_size);
    consumed_ = consumed_ <= size ? consumed_ : 0;
    while (consumed_ < size) {
        const Bytes bytes = file.read_at(consumed_, std::min(mib, size - consumed_));
        std::string_view text = as_text(bytes);
        if (!final || consumed_ + text.size() < size) {
            text = text.substr(0, text.rfind('\n') + 1);
        }
        if (text.empty()) {
            return;
        }
        for (const std::string& line : split(text, '\n')) {
            add_line(line);
        }
        consumed_ += text.size();
    }
}

void PerfMap::add_line(std::string_view line) {
    const auto take_number = [&line] {
        line = trim(line);
        const std::string_view word = line.substr(0, line.find_first_of(" \t"));
        line.remove_prefix(word.size());
        return to_number(word, 16);
    };
    const auto start = take_number();
    const auto size = take_number();
    if (!start || !size || *start + *size <= *start) {
        return;
    }
    entries_.erase(entries_.lower_bound(*start), entries_.lower_bound(*start + *size));
    entries_[*start] = {*start + *size, std::string(trim(line))};
}

std::string_view PerfMap::name_at(std::uint64_t address) const {
    const auto after = entries_.upper_bound(address);
    return after != entries_.begin() && address < std::prev(after)->second.end
               ? std::string_view(std::prev(after)->second.name)
               : "";
}

} // namespace memsample
