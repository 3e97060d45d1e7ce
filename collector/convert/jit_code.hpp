#pragma once

#include "convert/bounded_map.hpp"
#include "convert/code_file.hpp"

namespace memsample {

/// Learns from a binary that a process maps as code which runtime generates its anonymous code, and whether it writes a
/// jitdump. A runtime maps that file only to announce it.
void note_jit_support(CodeFile& anonymous_code, const CodeFile& mapped, const MmapRecord& mapping,
                      Surroundings& surroundings);

/// Tells apart the functions that a JIT compiler puts at one address in turn, so that each gets sites of its own.
///
/// The jitdump says so exactly, but may be written minutes later. So the code's own bytes count too.
class JitVersions {
public:
    explicit JitVersions(Surroundings& surroundings) : surroundings_(surroundings) {}

    /// 0 unless `code` has a jitdump.
    std::uint64_t version_at(const CodeFile& code, std::uint64_t address, std::uint64_t time);
    JitSighting sight(const CodeFile& code, std::uint64_t address, std::uint64_t time);

private:
    /// Times are when the recorder looked, which is a little after the samples that made it look.
    struct Look {
        std::uint64_t hash = 0;
        std::uint64_t first_time = 0; ///< at which the bytes were these
        std::uint64_t last_time = 0;
        std::uint64_t changes = 0;
    };

    Surroundings& surroundings_;
    BoundedMap<2, Look> looks_{100'000};          ///< by module and address
    BoundedMap<1, std::uint64_t> refreshed_{256}; ///< when each module's jitdump was last read
};

} // namespace memsample
