#pragma once

#include "names/jit_history.hpp"
#include "names/jit_records.hpp"
#include "support/file.hpp"

#include <memory>
#include <mutex>

namespace memsample {

/// An instruction of generated code that a sample met.
struct JitSighting {
    std::uint64_t address = 0;
    std::uint64_t time = 0;
    Bytes code; ///< a few bytes from the address on; empty if they could not be read
};

/// Whether a mapped file has the name by which a runtime marks its jitdump, and if so the pid in that name.
std::optional<std::uint64_t> pid_of_jit_dump(std::string_view path);

/// One process's jit-PID.dump, which is read while it grows. It holds only where each function's records are, and reads
/// names and lines when they are asked for. Any thread may use it.
class JitDump {
public:
    /// Without `shares_clock`, the samples' times can't be compared with the file's. An address at which code was
    /// replaced then gets no name.
    explicit JitDump(std::shared_ptr<const File> file, bool shares_clock = true)
        : file_(std::move(file)), shares_clock_(shares_clock) {}

    /// Reads the whole records that were added since the last call.
    void refresh();
    bool empty() const;

    /// Whether it has all that the runtime wrote up to that time. V8 holds back up to 2 MiB.
    bool has_reached(std::uint64_t time) const;
    /// Differs between the functions that have been at the address; 0 if none is known.
    std::uint64_t serial_at(std::uint64_t address, std::uint64_t time) const;
    /// None if it is not known, or if the sighting's code shows that a later record is missing. `is_last_chance` says
    /// that the file won't be read again.
    std::optional<SourceFrame> frame_of(const JitSighting& sighting, bool is_last_chance) const;

private:
    /// What has been read of the file. It starts anew if the file does.
    struct Index {
        jitdump::FileHeader header;
        std::uint64_t consumed = 0;
        std::uint64_t latest_time = 0;
        bool ends_within_record = false;
        JitHistory history;
        std::map<std::uint64_t, std::uint64_t> waiting_lines; ///< records' offsets, by the address of the code to come
        std::uint64_t least_first_row = UINT64_MAX;           ///< distance from a function's start to its first row
    };

    void add_record(const jitdump::RecordHeader& header, ByteReader body);
    const JitPlacement* placement_at(std::uint64_t address, std::uint64_t time) const;
    bool is_from_v8() const { return index_.header.padding == jitdump::FileHeader::padding_of_v8; }
    bool has_code_of(const JitPlacement& placement, const JitSighting& sighting) const;
    /// The start of a record's body. It throws if the file no longer has such a record there.
    Bytes read_body(std::uint64_t offset, jitdump::Kind kind, std::size_t most_bytes) const;
    SourceFrame read_frame(const JitPlacement& placement, std::uint64_t address) const;

    std::shared_ptr<const File> file_;
    bool shares_clock_;
    mutable std::mutex mutex_;
    Index index_;
};

} // namespace memsample
