#pragma once

#include "support/file.hpp"

namespace memsample {

/// Commands from a script, a line each, as `perf record --control` takes them.
class ControlChannel {
public:
    /// `fifo:PATH[,ACK_PATH]`. A FIFO that doesn't exist is made, and removed again at the end.
    explicit ControlChannel(std::string_view specification);
    ControlChannel(const ControlChannel&) = delete;
    ControlChannel& operator=(const ControlChannel&) = delete;
    ~ControlChannel();

    int descriptor() const { return commands_.descriptor(); }
    /// The commands that have come, in lower case. Never blocks.
    std::vector<std::string> read_commands();
    void acknowledge() const;

private:
    File open_fifo(const std::string& path);

    std::vector<std::string> created_;
    File commands_;
    File acknowledgements_;
};

} // namespace memsample
