#include "mpi/call_shape.hpp"

#include <algorithm>
#include <bit>
#include <climits>

namespace memsample::mpi {
namespace {

/// The type of an empty part may be a null handle, about which MPI must not be asked.
std::uint64_t bytes_of(std::int64_t count, Word type, const Library& library) {
    return count > 0 ? static_cast<std::uint64_t>(count) * library.size_of(type) : 0;
}

std::int64_t count_at(const Call& call, const Data& data, int index) {
    const Word counts = call.arguments[data.count];
    return call.has_large_counts ? std::bit_cast<const std::int64_t*>(counts)[index]
                                 : std::bit_cast<const int*>(counts)[index];
}

std::uint64_t bytes_asked_for(const Call& call, const Data& data, Word communicator, const Library& library) {
    const Word count = call.arguments[data.count];
    const Word type = call.arguments[data.type];
    if (data.counts == Counts::one) {
        return bytes_of(call.has_large_counts ? static_cast<std::int64_t>(count) : static_cast<int>(count), type,
                        library);
    }
    if (data.counts == Counts::own_of_all) {
        return bytes_of(count_at(call, data, library.own_rank(communicator)), type, library);
    }
    const int peers = library.peer_count(communicator);
    std::int64_t elements = 0;
    std::uint64_t bytes = 0;
    for (int peer = 0; peer < peers; ++peer) {
        if (data.counts == Counts::all) {
            elements += count_at(call, data, peer);
        } else {
            bytes += bytes_of(count_at(call, data, peer), library.handle_at(type, peer), library);
        }
    }
    return bytes + bytes_of(elements, type, library);
}

} // namespace

void describe(agent::MpiCall& described, const Transfer& transfer, const Call& call, const Library& library) {
    if (transfer.data.buffer == none) {
        return;
    }
    const Arguments& arguments = call.arguments;
    const Word communicator = arguments[transfer.communicator];
    const Data& data = library.is_in_place(arguments[transfer.data.buffer]) ? transfer.if_in_place : transfer.data;
    int peer = transfer.peer != none ? static_cast<int>(arguments[transfer.peer]) : 0;
    // Between two groups, the root's side has no data of its own.
    const bool has_data =
        data.buffer != none && (transfer.kind == Transfer::Kind::collective ? peer >= 0 : !library.is_nobody(peer));
    if (has_data && transfer.status != none) {
        const Word type = arguments[data.type];
        peer = library.source_of(arguments[transfer.status]);
        described.bytes = bytes_of(library.count_of(arguments[transfer.status], type), type, library);
    } else if (has_data) {
        described.bytes = bytes_asked_for(call, data, communicator, library);
    }
    described.buffer = described.bytes > 0 ? arguments[data.buffer] : 0;
    if (transfer.peer != none) {
        described.peer_plus_one = static_cast<std::uint32_t>(std::max(library.world_rank(peer, communicator), -1) + 1);
    }
}

bool fits_usual_form(const Shape& shape, const Arguments& arguments) {
    return std::ranges::all_of(
        std::array{shape.main.data, shape.main.if_in_place, shape.send.data}, [&](const Data& data) {
            return data.count == none || (data.counts == Counts::one && arguments[data.count] <= INT_MAX);
        });
}

} // namespace memsample::mpi
