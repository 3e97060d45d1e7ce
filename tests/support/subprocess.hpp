#pragma once

#include "support/file.hpp"

#include <functional>
#include <string>
#include <vector>

namespace memsample::test {

using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right);

struct Launch {
    std::filesystem::path directory;
    Words environment; ///< NAME=VALUE, beside what is inherited
    std::function<void()> before_exec;
};

struct Result {
    int status = 0; ///< as a shell reports it
    std::string out;
    std::string err;
    double seconds = 0;
    std::uint64_t peak_rss = 0;
};

/// A program in a process group of its own, all of which is killed at the end.
class Subprocess {
public:
    explicit Subprocess(const Words& command, const Launch& launch = {});
    Subprocess(const Subprocess&) = delete;
    Subprocess& operator=(const Subprocess&) = delete;
    ~Subprocess();

    pid_t pid() const { return pid_; }
    std::string out() const;
    std::string err() const;
    Result wait();

private:
    File out_;
    File err_;
    double started_;
    pid_t pid_;
    bool ended_ = false;
};

Result run(const Words& command, const Launch& launch = {});
bool is_installed(const std::string& program);
/// Whether the loader finds a shared library of this name.
bool has_library(const std::string& name);
/// The name of the installed mimalloc, which changes with its major version.
std::string mimalloc_library();

/// Polls for up to a minute. False if the condition never held.
bool eventually(const std::function<bool()>& condition);

} // namespace memsample::test
