#include "doctor/self_test.hpp"

#include "analysis/cursor.hpp"
#include "model/outcome.hpp"
#include "os/clock.hpp"
#include "os/temp_folder.hpp"
#include "recorder/output_name.hpp"
#include "recorder/recorder.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace memsample {
namespace {

constexpr std::uint64_t arrays_start = is_x86_64 ? 0x2000'0000'0000 : 0x10'0000'0000;
constexpr std::uint64_t array_bytes = 64 * mib;
constexpr Range loaded{arrays_start, arrays_start + array_bytes};
constexpr Range stored{loaded.end, loaded.end + array_bytes};

struct Counts {
    std::uint64_t samples = 0;
    std::uint64_t with_address = 0;
    std::uint64_t loads = 0;
    std::uint64_t stores = 0;
    std::uint64_t wrong_kind = 0;
    std::uint64_t beyond_l1 = 0;
    std::uint64_t inside = 0;
};

Counts count_samples(const Profile& profile) {
    Counts counts;
    const Job job;
    for (Cursor cursor(profile, {}, fittest_streams(profile, {}), {{Field::site, Field::address, Field::outcome}}, job);
         const Batch* batch = cursor.next();) {
        for (std::size_t row = 0; row < batch->size; ++row) {
            const std::uint64_t address = (*batch)[Field::address][row];
            const AccessKind kind = profile.tables().sites[(*batch)[Field::site][row]].kind;
            const Outcome outcome = Outcome::unpack((*batch)[Field::outcome][row]);
            const bool is_load = kind == AccessKind::load && loaded.contains(address);
            ++counts.samples;
            counts.with_address += address != 0 ? 1 : 0;
            counts.inside += loaded.contains(address) || stored.contains(address) ? 1 : 0;
            counts.loads += is_load ? 1 : 0;
            counts.stores += kind == AccessKind::store && stored.contains(address) ? 1 : 0;
            // The loaded array is also written once, to give it pages of its own.
            counts.wrong_kind += kind == AccessKind::load && stored.contains(address) ? 1 : 0;
            counts.beyond_l1 += is_load && (outcome.missed || outcome.level > Level::l1) ? 1 : 0;
        }
    }
    return counts;
}

} // namespace

void run_self_test_kernel() {
    void* const wanted = std::bit_cast<void*>(arrays_start);
    if (::mmap(wanted, 2 * array_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
               0) != wanted) {
        throw Error("cannot map the self-test's arrays: {}", errno_text());
    }
    ::madvise(wanted, 2 * array_bytes, MADV_NOHUGEPAGE);
    constexpr std::uint64_t words = array_bytes / 8;
    volatile std::uint64_t* const memory = static_cast<std::uint64_t*>(wanted);
    for (std::uint64_t index = 0; index < words; index += 512) {
        memory[index] = memory[index] + 1;
    }
    std::uint64_t count = 0;
    for (const std::uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 500 * millisecond;
         now(CLOCK_THREAD_CPUTIME_ID) < end;) {
        std::uint64_t sum = 0;
        for (int step = 0; step < 100'000; ++step) {
            sum += memory[scramble(++count) % words];
        }
        for (int step = 0; step < 100'000; ++step) {
            memory[words + scramble(++count) % words] = sum;
        }
    }
}

Verdict judge_self_test(const Profile& profile) {
    constexpr std::uint64_t enough_samples = 50;
    const Counts counts = count_samples(profile);
    const Source source = fittest_streams(profile, {}).source;
    const bool passed = counts.inside >= enough_samples && ratio(counts.inside, counts.with_address) >= 0.8 &&
                        ratio(counts.wrong_kind, counts.inside) <= 0.02 && counts.loads >= enough_samples / 5 &&
                        (!is_hardware(source) || ratio(counts.beyond_l1, counts.loads) >= 0.5);
    return {passed,
            fmt::format(
                "{} samples, {} with an address, {} in the known arrays; {} loads, {} stores, {} of the wrong kind{}",
                counts.samples, counts.with_address, counts.inside, counts.loads, counts.stores, counts.wrong_kind,
                is_hardware(source) ? fmt::format("; {} loads from beyond L1", counts.beyond_l1) : "")};
}

Verdict self_test(Source source, const Host& host) {
    const TempFolder folder;
    const std::string path = folder.path() / "self-test.msample";
    Verdict verdict;
    try {
        RecordListener silent;
        const int status = record({.command = {"/proc/self/exe", std::string(self_test_kernel_argument)},
                                   .output = literal_output_name(path),
                                   .sampling = {.source = source}},
                                  host, silent);
        verdict = status == 0 ? judge_self_test(Profile(File::open(path), path))
                              : Verdict{false, fmt::format("its kernel exited with {}", status)};
    } catch (const Error& error) {
        verdict.evidence = error.what();
    }

    return verdict;
}

} // namespace memsample
