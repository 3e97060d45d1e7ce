#pragma once

#include "convert/catalogue.hpp"

namespace memsample {

/// Looks into running processes now and then, ever more rarely: for the variables that point at large blocks, and
/// for resident and huge pages. It keeps nothing of the memory that it reads.
class ProcessWatcher {
public:
    ProcessWatcher(SessionWriter& writer, ProcessTable& processes, Catalogue& catalogue, Surroundings& surroundings)
        : writer_(writer), processes_(processes), catalogue_(catalogue), surroundings_(surroundings) {}

    void note_large_block(std::uint32_t pid, std::uint64_t time);
    void note_large_regions(std::uint32_t pid, std::uint64_t time);
    /// Records and notes have reached `horizon`, which lies a little before now.
    void look(std::uint64_t horizon);

private:
    /// When to look next.
    struct Backoff {
        std::uint64_t due = UINT64_MAX;
        std::uint64_t wait = 0;
        std::uint64_t not_before = 0;

        void restart(std::uint64_t time, std::uint64_t first_wait);
        /// After a look that took so much CPU time.
        void put_off(std::uint64_t cost, std::uint64_t growth_divisor);
    };
    struct Sighting {
        BlockOwner owner;
        std::shared_ptr<CodeFile> image;
        bool is_exact = false;
    };
    struct Watched {
        Backoff owners;
        Backoff pages;

        /// One is void if another block had taken its address by the time that it was seen.
        std::map<std::uint64_t, Sighting> sightings;
        std::uint64_t seen_at = 0;
    };

    void find_owners(LiveProcess& process, Watched& watched);
    void confirm_owners(LiveProcess& process, Watched& watched);
    void measure_pages(LiveProcess& process);
    const std::vector<Extent>& small_variables(CodeFile& image);

    SessionWriter& writer_;
    ProcessTable& processes_;
    Catalogue& catalogue_;
    Surroundings& surroundings_;
    std::map<std::uint32_t, Watched> watched_;
    Backoff all_pages_; ///< bounds the cost on a machine with many large processes
    BoundedMap<1, std::vector<Extent>> small_variables_{1000}; ///< by module
};

} // namespace memsample
