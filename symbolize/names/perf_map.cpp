#include "names/perf_map.hpp"

#include "support/text.hpp"
#include "support/units.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace memsample {

bool PerfMapPlace::trusts(const File& file) const {
    struct stat status {};
    if (!file || ::fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink > 1) {
        return false;
    }
    const bool takes_any_owner = !owner && ::geteuid() == 0;
    return (takes_any_owner || status.st_uid == 0 || status.st_uid == owner.value_or(::geteuid())) &&
           static_cast<std::uint64_t>(status.st_mtim.tv_sec + 1) * second >= not_before;
}

void PerfMap::refresh(bool final) {
    // It follows no link, and opens nothing before it knows that it is no device.
    constexpr std::uint64_t most_bytes = 128 * mib;
    const File folder(::openat(place_.root ? place_.root->descriptor() : AT_FDCWD, place_.path.parent_path().c_str(),
                               O_PATH | O_DIRECTORY | O_CLOEXEC | (place_.root ? O_NOFOLLOW : 0)));
    const File found(::openat(folder.descriptor(), place_.path.filename().c_str(), O_PATH | O_CLOEXEC | O_NOFOLLOW));
    if (!place_.trusts(found)) {
        return;
    }
    const File file = File::try_open(fmt::format("/proc/self/fd/{}", found.descriptor()));
    const std::uint64_t size = std::min(file.size(), most_bytes);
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
