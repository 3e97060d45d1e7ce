#include "analysis/movement.hpp"

#include "analysis/reuse/strides.hpp"
#include "profile/code_map.hpp"

namespace memsample {

void InstructionFacts::add(const Tables& tables, Id site) {
    const Usage& own = tables.usages[site];
    if (usage.stride == 0 && (own.stride != 0 || own.follows_links || own.crosses_rows)) {
        usage = own;
    }
    const LoopShape& shape = tables.loop_shapes[site];
    advance = shape.advance != 0 ? shape.advance : advance;
    rounds = std::max(rounds, shape.rounds);
    stays = stays || shape.stays;
    measured_stride = stride_of(tables.patterns[site]).value_or(measured_stride);
    was_studied = was_studied || shape.id != 0 || !pattern_text(tables.patterns[site]).empty();
    if (tables.sites[site].size == 1 && usage == Usage{} && shape.id == 0 &&
        is_runtime_library(tables.modules[tables.sites[site].module].path)) {
        // It is a string instruction, in memcpy or memset.
        usage = {.stride = 1, .used_bytes = 1};
    }
}

std::int64_t InstructionFacts::stride() const {
    // An access that stays where it is may have been given the stride of the loop around this one.
    if (stays && measured_stride == 0) {
        return 0;
    }
    if (usage.stride != 0 || usage.crosses_rows) {
        return usage.stride;
    }
    return measured_stride != 0 ? measured_stride : advance;
}

std::uint64_t InstructionFacts::used_bytes(std::uint64_t access_bytes) const {
    if (usage.used_bytes != 0) {
        return usage.used_bytes;
    }
    // A short step that was only measured may be that of an unrolled loop, whose other copies use the rest.
    return length_of(stride()) < shortest_row_bytes ? length_of(stride()) : access_bytes;
}

Movement InstructionFacts::movement(std::uint64_t access_bytes) const {
    const std::uint64_t length = length_of(stride());
    if (usage.crosses_rows) {
        return Movement::column;
    }
    if (usage.follows_links) {
        return length != 0 && length < shortest_row_bytes ? Movement::stream : Movement::links;
    }
    if (length == 0) {
        return stays ? Movement::fixed : Movement::scattered;
    }
    return length >= line_bytes / 2 && used_bytes(access_bytes) <= length / 2 ? Movement::strided : Movement::stream;
}

const Type* struct_of(const Profile& profile, const StridedAccesses& accesses) {
    const Tables& tables = profile.tables();
    for (const Id id : {profile.objects()[accesses.object].type, tables.site_types[accesses.site].type}) {
        // A loop that uses two members half a struct apart looks like an unrolled one with half the stride.
        const Type& type = tables.types[id];
        if (!tables.members[id].empty() &&
            (accesses.stride == 0 || type.size == accesses.stride || type.size == 2 * accesses.stride)) {
            return &type;
        }
    }
    return nullptr;
}

bool walks_columns(const Profile& profile, const StridedAccesses& accesses, const StridePlaces& places) {
    const Type* const type = struct_of(profile, accesses);
    if (accesses.stride < shortest_row_bytes || (type != nullptr && type->size == accesses.stride)) {
        return false;
    }
    std::size_t count = 0;
    for (const Id object : accesses.objects) {
        count += places.further_places(accesses.sites, object);
    }
    return count >= StridePlaces::many;
}

} // namespace memsample
