#pragma once

#include <link.h>

#include <cstdint>

namespace memsample::agent {

/// Lets the agent write to a library's tables. A part that was read-only is so again when this ends.
class LibraryEditor {
public:
    /// The loader protects a part of a library once it has relocated it. Where that may be yet to come, the part is
    /// left alone.
    LibraryEditor(const link_map& map, bool is_relocated) : map_(map), is_relocated_(is_relocated) {}
    LibraryEditor(const LibraryEditor&) = delete;
    LibraryEditor& operator=(const LibraryEditor&) = delete;
    ~LibraryEditor() { close(); }

    /// Stores one word, which other threads may be reading. False if the system refuses.
    bool write(std::uint64_t address, std::uint64_t value);

private:
    struct Pages {
        std::uint64_t start = 0;
        std::uint64_t end = 0;
        int protection = 0;
    };

    Pages pages_around(std::uint64_t address) const;
    void close();

    const link_map& map_;
    bool is_relocated_;
    Pages opened_;
};

} // namespace memsample::agent
