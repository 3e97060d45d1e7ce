#include "end_to_end/terminal_shell.hpp"

#include "support/subprocess.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace memsample::test {

TerminalShell::TerminalShell(const std::filesystem::path& directory)
    : master_(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) {
    ::unlockpt(master_.descriptor());
    termios settings{};
    ::tcgetattr(master_.descriptor(), &settings);
    settings.c_lflag &= ~tcflag_t{ECHO};
    ::tcsetattr(master_.descriptor(), TCSANOW, &settings);
    const std::string name = ::ptsname(master_.descriptor());
    pid_ = ::fork();
    if (pid_ != 0) {
        return;
    }
    ::setsid();
    const int terminal = ::open(name.c_str(), O_RDWR | O_CLOEXEC);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        ::dup2(terminal, standard);
    }
    for (const int signal : {SIGHUP, SIGINT, SIGTSTP, SIGTTIN, SIGTTOU}) {
        std::signal(signal, SIG_DFL);
    }
    ::unsetenv("DEBUGINFOD_URLS");
    ::setenv("LC_ALL", "C", 1);
    ::setenv("HISTFILE", "", 1);
    if (::chdir(directory.c_str()) == 0) {
        ::execlp("bash", "bash", "--norc", "--noediting", "-i", nullptr);
    }
    ::_exit(127);
}

TerminalShell::~TerminalShell() {
    master_ = File();
    ::kill(pid_, SIGHUP);
    ::waitpid(pid_, nullptr, 0);
}

void TerminalShell::type(std::string_view keys) const {
    EXPECT_EQ(::write(master_.descriptor(), keys.data(), keys.size()), std::ssize(keys));
}

testing::AssertionResult TerminalShell::shows(const std::string& text) {
    const bool has_come = eventually([&] {
        std::array<char, 4096> buffer{};
        const ssize_t size = ::read(master_.descriptor(), buffer.data(), buffer.size());
        screen_.append(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
        return screen_.find(text, seen_) != std::string::npos;
    });
    if (!has_come) {
        return testing::AssertionFailure() << "no '" << text << "' at the end of:\n" << screen_;
    }
    seen_ = screen_.find(text, seen_) + text.size();
    return testing::AssertionSuccess();
}

std::string TerminalShell::text_until(const std::string& text) {
    const std::size_t start = seen_;
    EXPECT_TRUE(shows(text));
    return screen_.substr(start, seen_ - std::min(seen_, start + text.size()));
}

} // namespace memsample::test
