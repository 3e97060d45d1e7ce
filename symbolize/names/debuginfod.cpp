#include "names/debuginfod.hpp"

#include "support/text.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <chrono>
#include <cstdlib>

namespace memsample {
namespace {

using Clock = std::chrono::steady_clock;

struct Download {
    std::stop_token stop;
    Clock::duration patience;
    Clock::time_point last_advance = Clock::now();
    long received = 0;
    bool timed_out = false;
};

thread_local Download* current_download = nullptr;

int should_abort(debuginfod_client* /*client*/, long received, long total) {
    Download& download = *current_download;
    // With no total, `received` only counts the calls.
    if (total > 0 && received != download.received) {
        download.received = received;
        download.last_advance = Clock::now();
    }
    download.timed_out = Clock::now() - download.last_advance > download.patience;
    return download.timed_out || download.stop.stop_requested() ? 1 : 0;
}

std::string_view environment(const char* name) {
    const char* const value = std::getenv(name);
    return trim(value != nullptr ? value : "");
}

} // namespace

File Debuginfod::fetch(const std::string& build_id, const std::stop_token& stop) {
    constexpr std::uint64_t default_timeout_seconds = 5;
    constexpr std::uint64_t max_timeout_seconds = 86400;
    if (timed_out_ || stop.stop_requested() || build_id.empty() || environment("DEBUGINFOD_URLS").empty()) {
        return {};
    }
    // Linking to it would load curl and TLS at every start.
    static void* const library = ::dlopen("libdebuginfod.so.1", RTLD_LAZY);
    if (library == nullptr) {
        return {};
    }
    const auto begin = reinterpret_cast<decltype(&debuginfod_begin)>(::dlsym(library, "debuginfod_begin"));
    const auto end = reinterpret_cast<decltype(&debuginfod_end)>(::dlsym(library, "debuginfod_end"));
    const auto watch =
        reinterpret_cast<decltype(&debuginfod_set_progressfn)>(::dlsym(library, "debuginfod_set_progressfn"));
    const auto find =
        reinterpret_cast<decltype(&debuginfod_find_debuginfo)>(::dlsym(library, "debuginfod_find_debuginfo"));
    const std::unique_ptr<debuginfod_client, decltype(end)> client(begin(), end);
    if (!client) {
        return {};
    }
    const std::uint64_t timeout = to_number(environment("DEBUGINFOD_TIMEOUT")).value_or(default_timeout_seconds);
    Download download{
        stop, std::chrono::seconds(timeout == 0 ? max_timeout_seconds : std::min(timeout, max_timeout_seconds))};
    current_download = &download;
    watch(client.get(), should_abort);
    const int result = find(client.get(), as_bytes(build_id).data(), 0, nullptr);
    current_download = nullptr;
    timed_out_ = result < 0 && (download.timed_out || result == -ETIME || result == -ETIMEDOUT);
    return File(result < 0 ? -1 : result);
}

} // namespace memsample
