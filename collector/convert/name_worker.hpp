#pragma once

#include "names/kernel_symbols.hpp"
#include "names/namer.hpp"
#include "names/perf_map.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <thread>
#include <variant>

namespace memsample {

/// Looks up names on a thread of its own, so that slow debug info holds up nothing else.
class NameWorker {
public:
    struct CodeRequest {
        std::shared_ptr<const ModuleFiles> files;
        Id site;
        std::uint64_t offset;
        bool with_lines = true;
    };
    struct TypeRequest {
        std::shared_ptr<const ModuleFiles> files;
        Id site;
        std::uint64_t offset;
        std::vector<TypeClue> clues;
    };
    struct DataRequest {
        std::shared_ptr<const ModuleFiles> files;
        std::int64_t stretch;
    };
    struct JitRequest {
        PerfMapPlace map;
        Id module;
        Id site;
        std::uint64_t address;
    };
    struct KernelRequest {
        std::shared_ptr<KernelSymbols> symbols;
        Id site;
        std::uint64_t address;
    };
    using Request = std::variant<CodeRequest, TypeRequest, DataRequest, JitRequest, KernelRequest>;

    /// JIT maps older than `start_wall_time` are ignored, unless their place has a time of its own.
    NameWorker(SessionWriter& writer, SearchPaths paths, std::uint64_t start_wall_time);
    ~NameWorker();

    void add(Request request);
    /// Waits for all requests, calling `keep_waiting` now and then with the share that is done.
    /// If that returns false, the rest are left for `memsample symbolize`.
    void finish(const std::function<bool(double)>& keep_waiting);

private:
    struct JitNames {
        PerfMap map;
        std::vector<std::pair<Id, std::uint64_t>> waiting; ///< code is often named after it first runs
    };

    void run();
    void serve(const CodeRequest& request);
    void serve(const TypeRequest& request);
    void serve(const DataRequest& request);
    void serve(const JitRequest& request);
    void serve(const KernelRequest& request);
    void name_jit_code(bool final);

    SessionWriter& writer_;
    std::stop_source abandon_;
    Namer namer_;
    std::uint64_t start_wall_time_;
    std::map<Id, JitNames> jit_; ///< by module
    bool noted_hidden_kernel_ = false;

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Request> requests_;
    bool closed_ = false;
    bool done_ = false;
    std::jthread thread_;
};

} // namespace memsample
