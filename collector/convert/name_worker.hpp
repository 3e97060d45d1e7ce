#pragma once

#include "convert/jit_names.hpp"
#include "names/kernel_symbols.hpp"
#include "names/namer.hpp"
#include "support/units.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <set>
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
    struct BlockRequest {
        Id call;
        std::vector<AllocatingCall> frames;
    };
    struct DataRequest {
        std::shared_ptr<const ModuleFiles> files;
        std::int64_t stretch;
    };
    struct JitRequest {
        PerfMapPlace map;
        Id module;
        Id site;
        JitSighting sighting;
        std::shared_ptr<JitDump> dump; ///< may be null
    };
    struct KernelRequest {
        std::shared_ptr<KernelSymbols> symbols;
        Id site;
        std::uint64_t address;
    };
    /// It only needs its texts numbered.
    struct KnownFrame {
        Id site;
        SourceFrame frame;
    };
    using Request =
        std::variant<CodeRequest, TypeRequest, BlockRequest, DataRequest, JitRequest, KernelRequest, KnownFrame>;

    /// JIT maps older than `start_wall_time` are ignored, unless their place has a time of its own.
    NameWorker(SessionWriter& writer, SearchPaths paths, std::uint64_t start_wall_time,
               std::size_t most_queued_bytes = 32 * mib);
    ~NameWorker();

    /// While the queue is full, it waits for a worker that is getting on. If that is stuck, as in a download, the
    /// request is dropped, and the file says so.
    void add(Request request);
    /// Waits for all requests, calling `keep_waiting` now and then with the share that is done.
    /// If that returns false, the rest are left for `memsample symbolize`.
    void finish(const std::function<bool(double)>& keep_waiting);

private:
    void run();
    void serve_until_closed();
    void note_once(std::string text);
    void serve(const CodeRequest& request);
    void serve(const TypeRequest& request);
    void serve(const BlockRequest& request);
    void serve(const DataRequest& request);
    void serve(const JitRequest& request);
    void serve(const KernelRequest& request);
    void serve(const KnownFrame& request);
    void name_jit_code(bool final);

    SessionWriter& writer_;
    std::stop_source abandon_;
    std::optional<Namer> namer_;
    std::uint64_t start_wall_time_;
    std::map<Id, JitNames> jit_; ///< by module
    std::set<std::string> noted_;
    std::exception_ptr failure_; ///< what ended the worker early

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Request> requests_;
    std::size_t most_queued_bytes_;
    std::size_t queued_bytes_ = 0;
    bool is_stuck_ = false; ///< it has taken no request since one had to be dropped
    bool has_dropped_ = false;
    bool closed_ = false;
    bool done_ = false;
    std::jthread thread_;
};

} // namespace memsample
