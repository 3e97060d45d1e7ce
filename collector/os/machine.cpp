#include "os/machine.hpp"
#include "os/tlbs.hpp"

#include <hwloc.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <cstdlib>
#include <memory>

namespace memsample {

Topology read_topology(const SystemRoot& root) {
    // Only sysfs is wanted: plugins take long to load, and the x86 back end visits every CPU.
    ::setenv("HWLOC_PLUGINS_PATH", "", 1);
    ::setenv("HWLOC_COMPONENTS", "linux,stop", 1);
    ::setenv("HWLOC_HIDE_ERRORS", "2", 1);
    ::setenv("HWLOC_FSROOT", root.path("").c_str(), 1);
    hwloc_topology_t handle = nullptr;
    if (hwloc_topology_init(&handle) != 0) {
        return {};
    }
    const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(handle, hwloc_topology_destroy);
    hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (hwloc_topology_load(handle) != 0) {
        return {};
    }
    Topology topology{.tlbs = read_tlbs()};
    for (hwloc_obj_t part = hwloc_get_obj_by_type(handle, HWLOC_OBJ_PU, 0); part != nullptr; part = part->parent) {
        if (hwloc_obj_type_is_dcache(part->type) != 0 && part->attr->cache.size > 0) {
            const auto& cache = part->attr->cache;
            // The ways of a fully associative cache are given as -1.
            topology.caches.push_back({cache.depth, cache.size, cache.linesize,
                                       static_cast<std::uint32_t>(std::max(cache.associativity, 0)),
                                       static_cast<std::uint32_t>(std::max(hwloc_bitmap_weight(part->cpuset), 0))});
        }
    }
    for (hwloc_obj_t node = nullptr;
         (node = hwloc_get_next_obj_by_type(handle, HWLOC_OBJ_NUMANODE, node)) != nullptr;) {
        // hwloc gives a node with no CPUs those of its nearest neighbour.
        topology.nodes.push_back({node->os_index, node->attr->numanode.local_memory,
                                  root.text(fmt::format("sys/devices/system/node/node{}/cpulist", node->os_index))
                                      .value_or(root.text("sys/devices/system/cpu/online").value_or(""))});
    }
    return topology;
}

std::string cpu_model(const SystemRoot& root) {
    return root.field("proc/cpuinfo", "model name");
}

bool is_virtual_machine(const SystemRoot& root) {
    return root.field("proc/cpuinfo", "flags").find("hypervisor") != std::string::npos;
}

std::string hypervisor_name(const SystemRoot& root) {
    if (!is_virtual_machine(root)) {
        return root.text("sys/hypervisor/type").value_or("none");
    }
    std::array<std::uint32_t, 3> signature{};
#ifdef __x86_64__
    [[maybe_unused]] std::uint32_t highest_leaf = 0;
    __cpuid(0x4000'0000, highest_leaf, signature[0], signature[1], signature[2]);
#endif
    const std::string name = ByteReader({reinterpret_cast<const std::uint8_t*>(signature.data()), sizeof signature})
                                 .padded_text(sizeof signature, "signature");
    return name.starts_with("KVM") ? "KVM" : name.empty() ? "unknown" : name;
}

std::string host_name(const SystemRoot& root) {
    return root.text("proc/sys/kernel/hostname").value_or("");
}

} // namespace memsample
