#include "tracer/own_libraries.hpp"

#include "base/binary_finder.hpp"
#include "base/library.hpp"
#include "base/notes.hpp"
#include "base/process.hpp"

namespace memsample::agent {
namespace {

constexpr std::array<std::string_view, 2> decoder_files{"libZydis.so", "libZycore.so"};

bool is_of_decoder(const link_map& map) {
    std::string_view name = map.l_name;
    name.remove_prefix(name.rfind('/') + 1);
    return name.starts_with(decoder_files[0]) || name.starts_with(decoder_files[1]);
}

bool program_needs_decoder() {
    for (const link_map* map = ::_r_debug.r_map; map != nullptr; map = map->l_next) {
        const Library library(*map);
        if (map->l_addr != word_of(__ehdr_start) && !is_of_decoder(*map) &&
            (library.needs(decoder_files[0]) || library.needs(decoder_files[1]))) {
            return true;
        }
    }
    return false;
}

} // namespace

void note_own_libraries() {
    if (program_needs_decoder()) {
        return;
    }
    for (const link_map* map = ::_r_debug.r_map; map != nullptr; map = map->l_next) {
        if (LoadedBinary found; is_of_decoder(*map) && find_binary(word_of(map->l_ld), found)) {
            note_own_memory(std::bit_cast<const void*>(found.start), found.end - found.start);
        }
    }
}

} // namespace memsample::agent
