#pragma once

#include "convert/bounded_map.hpp"
#include "convert/jit_code.hpp"
#include "convert/name_worker.hpp"
#include "convert/process_table.hpp"

namespace memsample {

/// Gives ids to the modules, sites, calls and regions that samples refer to, writes each one's row
/// when it is first needed, and asks for its names.
class Catalogue {
public:
    Catalogue(SessionWriter& writer, NameWorker& names, Surroundings& surroundings)
        : writer_(writer), names_(names), surroundings_(surroundings), jit_versions_(surroundings) {}

    /// For the next file of a rotation, before any other call.
    void succeed(const Catalogue& earlier) { session_ = earlier.session_ + 1; }

    /// Of the record at hand. What is at an address in generated code depends on it.
    void set_time(std::uint64_t time) { time_ = time; }

    Id module_id(CodeFile& code);
    /// `site` needs its offset, and its access if it has one. `code` is null for unmapped code.
    Id site_id(CodeFile* code, Site site, bool with_lines = true);
    /// A line of Python. Each file is a module.
    Id python_site_id(SourceFrame frame);
    /// Sites are numbered in the order of their first use.
    Id last_site() const { return last_site_; }
    Id call_id(Id caller, Id site);

    /// `mapping` is the one at `address`, or null.
    Id region_id(LiveProcess& process, Mapping* mapping, std::uint64_t address);
    /// Writes it, and gives it an id unless it has one.
    Id add_region(LiveProcess& process, Region region);
    /// Asks for the variables around `offset`.
    void name_data(CodeFile& image, std::uint64_t offset);
    /// Learns from a thread's stack pointer whose stack a mapping is.
    static void note_stack(LiveProcess& process, std::uint32_t tid, std::uint64_t stack_pointer);

private:
    void ask_for_name(const CodeFile& code, const Site& site, bool with_lines);
    Id stray_region_id(LiveProcess& process, std::uint64_t address);
    Mapping& describe_region(LiveProcess& process, Mapping& mapping, std::uint64_t address);

    SessionWriter& writer_;
    NameWorker& names_;
    Surroundings& surroundings_;
    JitVersions jit_versions_;
    std::uint64_t time_ = 0;
    BoundedMap<4, Id> sites_{200'000};
    BoundedMap<1, Id> calls_{400'000};
    BoundedMap<1, Id> python_modules_{10'000}; ///< by a hash of the path
    BoundedMap<2, bool> named_stretches_{50'000};
    BoundedMap<1, PerfMapPlace> perf_maps_{256}; ///< by module
    std::uint64_t session_ = 1;
    Id last_module_ = 0;
    Id last_site_ = 0;
    Id last_call_ = 0;
    Id last_region_ = 0;
};

} // namespace memsample
