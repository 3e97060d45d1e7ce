#pragma once

#include "model/records.hpp"
#include "os/system_root.hpp"

namespace memsample {

struct MemoryNode {
    unsigned number = 0;
    std::uint64_t bytes = 0;
    std::string cpus; ///< like `0-3,8`; empty for a node with memory only
};

struct Topology {
    std::vector<Cache> caches; ///< the data caches of the first CPU, from L1 outwards
    std::vector<MemoryNode> nodes;
    std::vector<Tlb> tlbs;
};

/// From hwloc. It sets environment variables, so call it before starting threads.
Topology read_topology(const SystemRoot& root);

std::string cpu_model(const SystemRoot& root);
bool is_virtual_machine(const SystemRoot& root);
/// "none" on bare metal.
std::string hypervisor_name(const SystemRoot& root);
std::string host_name(const SystemRoot& root);

} // namespace memsample
