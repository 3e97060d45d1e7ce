#include "convert/mapping.hpp"

#include "support/units.hpp"

#include <sys/mman.h>

namespace memsample {

Mapping part_of(Mapping mapping, Extent range) {
    const std::uint64_t start = std::max(mapping.start, range.begin);
    mapping.offset += start - mapping.start;
    mapping.start = start;
    mapping.end = std::min(mapping.end, range.end);
    return mapping;
}

bool is_anonymous(std::string_view path) {
    return path.empty() || path == "//anon" || path == "[heap]" || path == "[stack]" || path.starts_with("[anon") ||
           path.starts_with("/anon_hugepage") || path.starts_with("/dev/zero");
}

std::string mapping_name(const MmapRecord& record) {
    if ((record.protection & PROT_EXEC) != 0) {
        return record.path;
    }
    if (record.path.starts_with("/SYSV")) {
        return fmt::format("[System V shared memory {}]", record.inode);
    }
    if (record.inode != 0 && (record.path == "/dev/zero (deleted)" || record.path == "/anon_hugepage (deleted)")) {
        return fmt::format("[{} {}]", record.path.starts_with("/dev") ? "shared memory" : "huge pages", record.inode);
    }
    return record.path;
}

} // namespace memsample
