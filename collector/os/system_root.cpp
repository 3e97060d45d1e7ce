#include "os/system_root.hpp"

#include "support/number_list.hpp"
#include "support/text.hpp"

#include <fstream>
#include <sstream>

namespace memsample {

std::optional<std::string> SystemRoot::text(std::string_view relative) const {
    const std::ifstream file(path(relative));
    if (!file) {
        return std::nullopt;
    }
    std::ostringstream contents;
    contents << file.rdbuf();
    return std::string(trim(contents.view()));
}

std::optional<std::int64_t> SystemRoot::number(std::string_view relative) const {
    const std::string digits = text(relative).value_or("");
    std::int64_t value = 0;
    return std::from_chars(digits.data(), digits.data() + digits.size(), value).ec == std::errc() ? std::optional(value)
                                                                                                  : std::nullopt;
}

std::string SystemRoot::field(std::string_view relative, std::string_view name) const {
    std::ifstream file(path(relative));
    for (std::string line; std::getline(file, line);) {
        if (const std::size_t colon = line.find(':');
            colon != std::string::npos && trim(std::string_view(line).substr(0, colon)) == name) {
            return std::string(trim(std::string_view(line).substr(colon + 1)));
        }
    }
    return "";
}

std::vector<int> SystemRoot::online_cpus() const {
    const auto list = text("sys/devices/system/cpu/online");
    if (!list) {
        const int error = errno;
        throw Error("cannot read {}: {}{}", path("sys/devices/system/cpu/online").string(), errno_text(error),
                    error == ENOENT ? "; is sysfs mounted?" : "");
    }
    return parse_cpu_list(*list);
}

bool SystemRoot::kernel_is_at_least(int major, int minor) const {
    std::istringstream release(kernel_release());
    std::pair found{0, 0};
    char dot = 0;
    release >> found.first >> dot >> found.second;
    return found >= std::pair(major, minor);
}

bool SystemRoot::has_capability(unsigned capability) const {
    return (to_number(field("proc/self/status", "CapEff"), 16).value_or(0) >> capability & 1) != 0;
}

std::vector<int> parse_cpu_list(std::string_view text) {
    // The kernel writes an empty list where there are no CPUs.
    const auto numbers = trim(text).empty() ? std::vector<std::uint32_t>() : parse_number_list(text);
    return {numbers.begin(), numbers.end()};
}

} // namespace memsample
