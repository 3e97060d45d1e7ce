#pragma once

#include "support/file.hpp"

#include <netinet/in.h>

namespace memsample::test {

inline std::string free_loopback_port() {
    const File listener(::socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (::bind(listener.descriptor(), reinterpret_cast<sockaddr*>(&address), size) != 0) {
        throw Error("no port is free on the loopback address: {}", errno_text());
    }
    ::getsockname(listener.descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
    return std::to_string(ntohs(address.sin_port));
}

} // namespace memsample::test
