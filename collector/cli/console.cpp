#include "cli/console.hpp"

#include "os/clock.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace memsample {

void say(std::string_view message) {
    std::cerr << "memsample: " + printable(message) + "\n";
}

Terminal stdout_terminal() {
    Terminal terminal;
    const auto variable = [](const char* name) {
        return std::string_view(std::getenv(name) != nullptr ? std::getenv(name) : "");
    };
    if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        terminal = {size.ws_col, size.ws_row, variable("NO_COLOR").empty() && variable("TERM") != "dumb", true};
    }
    terminal.width = std::clamp<std::size_t>(to_number(variable("COLUMNS")).value_or(terminal.width), 40, 1000);
    return terminal;
}

void finish_stdout() {
    if (!std::cout.flush()) {
        throw Error("cannot write the output: {}", errno_text());
    }
}

Progress::Progress(std::string activity, std::uint64_t delay)
    : activity_(std::move(activity)), next_at_(::isatty(STDERR_FILENO) != 0 ? now() + delay : UINT64_MAX) {}

void Progress::show(double fraction) {
    furthest_ = std::max(furthest_, fraction);
    if (now() >= next_at_) {
        next_at_ = now() + 100 * millisecond;
        is_shown_ = true;
        std::cerr << fmt::format("\r{} {:3.0f}%\x1b[K", activity_, 100 * furthest_);
    }
}

void Progress::clear() {
    if (std::exchange(is_shown_, false)) {
        std::cerr << "\r\x1b[K";
    }
}

} // namespace memsample
