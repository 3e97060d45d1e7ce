#include "codec/trace_encoder.hpp"

#include "codec/address_encoder.hpp"
#include "codec/path_grammar.hpp"

namespace memsample {

Chunk TraceEncoder::finish() {
    const std::array<Bytes, 4> paths = encode_paths(numbers_);
    const std::vector<Bytes> addresses = encode_addresses(numbers_, addresses_, head().sites.size());
    Bytes sizes;
    for (const Bytes& part : paths) {
        append_varint(sizes, part.size());
    }
    std::vector<ByteSpan> body{sizes};
    body.insert(body.end(), paths.begin(), paths.end());
    body.insert(body.end(), addresses.begin(), addresses.end());
    return pack(body);
}

} // namespace memsample
