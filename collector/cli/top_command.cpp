#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/sampling_options.hpp"
#include "os/temp_folder.hpp"
#include "recorder/output_name.hpp"
#include "report/top_screen.hpp"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <sstream>

namespace memsample {
namespace {

void ask_to_end() {
    ::kill(::getpid(), SIGTERM);
}

/// Ends the recording at `q`. Make it while the recorder has its signals blocked.
class QuitKey {
public:
    QuitKey() {
        ::tcgetattr(STDIN_FILENO, &settings_);
        termios quiet = settings_;
        quiet.c_lflag &= ~tcflag_t{ICANON | ECHO};
        ::tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
        reader_ = std::jthread([](const std::stop_token& stop) {
            constexpr int patience_ms = 100;
            for (pollfd input{STDIN_FILENO, POLLIN, 0}; !stop.stop_requested();) {
                if (char key = 0;
                    ::poll(&input, 1, patience_ms) > 0 && (::read(STDIN_FILENO, &key, 1) != 1 || key == 'q')) {
                    return ask_to_end();
                }
            }
        });
    }
    QuitKey(const QuitKey&) = delete;
    QuitKey& operator=(const QuitKey&) = delete;
    ~QuitKey() { ::tcsetattr(STDIN_FILENO, TCSANOW, &settings_); }

private:
    termios settings_{};
    std::jthread reader_;
};

/// Each screen is one file of a rotation.
class TopListener final : public RecordListener {
public:
    explicit TopListener(std::uint64_t interval) : interval_(interval) {}

    void started(const std::string& explanation) override {
        say(explanation);
        if (!quit_key_ && stdout_terminal().is_screen && ::tcgetpgrp(STDIN_FILENO) == ::getpgrp()) {
            quit_key_.emplace();
        }
    }

    void warned(const std::string& warning) override { say(warning); }

    void rotated(const std::filesystem::path& path, const WrittenTotals& /*totals*/) override {
        const Profile profile(File::open(path), path);
        // What is left at the end would replace a full screen.
        if (profile.tables().run.sequence <= shown_ || (shown_ > 0 && profile.duration() < interval_ / 2)) {
            return;
        }
        const Terminal terminal = stdout_terminal();
        std::ostringstream screen;
        screen << (terminal.is_screen ? "\x1b[H\x1b[J" : shown_ > 0 ? "\n" : "");
        shown_ = profile.tables().run.sequence;
        draw_top(screen, profile, terminal);
        if (!(std::cout << screen.view() << std::flush)) {
            ask_to_end();
        }
    }

    void finished(const RecordOutcome& /*outcome*/) override { quit_key_.reset(); }

private:
    std::uint64_t interval_;
    std::uint32_t shown_ = 0;
    std::optional<QuitKey> quit_key_;
};

} // namespace

int top_command(Arguments arguments) {
    Options options("top [OPTION...]",
                    "Shows the processes, objects and functions that drew the most samples in the last interval, by "
                    "default on the whole machine. q or Ctrl-C ends it.",
                    "  sudo memsample top\n  memsample top -p 1234 -d 5\n  sudo memsample top -n 1 > now.txt\n");
    RecordOptions request{.switch_interval = 2 * second, .keep = 1, .search_paths = {.reads_dwarf = false}};
    std::uint64_t screens = 0;
    std::set<std::string> rates;
    options.add('d', "interval", "TIME", "Between screens, in seconds or with a unit (2).",
                [&](const std::string& text) {
                    request.switch_interval = parse_duration(text, second);
                    if (request.switch_interval < 100 * millisecond || request.switch_interval > 3600 * second) {
                        throw Error("it must be from 100ms to 1h");
                    }
                });
    options.add('n', "iterations", "N", "End after N screens.",
                [&](const std::string& text) { screens = parse_whole(text, 1, 1'000'000); });
    options.add(0, "duration", "TIME", "End after this long, in seconds or with a unit.",
                [&](const std::string& text) { request.duration = positive(parse_duration(text, second)); });
    add_target_options(options, request);
    add_sampling_options(options, request.sampling, rates);
    if (const auto operands = options.parse(arguments); !operands.empty()) {
        throw UsageError("top takes no argument like '{}'; choose a process with -p", operands.front());
    }
    settle_sampling(request, rates);
    request.target.is_machine = request.target.is_machine || !request.target.is_set();
    request.duration = std::min(request.duration, screens != 0 ? screens * request.switch_interval : never);
    const TempFolder folder;
    request.output = literal_output_name(folder.path().string());
    TopListener listener(request.switch_interval);
    return record(request, Host{}, listener);
}

} // namespace memsample
