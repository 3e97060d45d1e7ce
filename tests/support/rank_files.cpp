#include "support/rank_files.hpp"

#include "store/output_file.hpp"
#include "store/session_writer.hpp"

#include <random>

namespace memsample::test {

std::vector<std::pair<std::uint64_t, std::string>> RankFile::write(const fs::path& folder) const {
    constexpr std::uint64_t data = 1 << 28;
    constexpr std::size_t samples_in_a_chunk = 700;
    std::mt19937_64 random(rank);
    SessionWriter writer(
        ChunkWriter(create_session_file(folder / fmt::format("{}.msample", rank), true), no_size_limit));
    const std::uint64_t start = second + clock;
    writer.add(Run{.run_id = fmt::format("{}-{}", job, rank),
                   .command = "app",
                   .host = host,
                   .start_time = start,
                   .wall_time = wall_time,
                   .rank_plus_one = rank + 1,
                   .ranks = ranks,
                   .job = job});
    writer.add(
        Stream{.id = 1, .source = Source::timer, .unit = Unit::time, .event = "task-clock", .period = millisecond});
    writer.add(Process{.id = 1, .pid = 100, .command = "app", .rank_plus_one = rank + 1});
    writer.add(Thread{1, 1, 100, "app"});
    writer.add(Module{.id = 1, .path = "/opt/app"});
    writer.add(Module{.id = 2, .path = "/opt/libmpi.so"});
    writer.add(
        Region{.id = 1, .process = 1, .kind = RegionKind::heap, .start = data, .end = 2 * data, .name = "[heap]"});
    const Id first = rank % 5 + 1;
    std::vector<double> weights;
    double total = 0;
    for (const auto& [function, samples] : work) {
        const Id id = first + static_cast<Id>(weights.size());
        writer.add(Text{id, function});
        writer.add(Site{.id = id,
                        .module = function.starts_with("MPI_") ? 2U : 1U,
                        .offset = std::hash<std::string>()(function) >> 40});
        writer.add(Frame{.site = id, .function = id});
        total += weights.emplace_back(samples);
    }
    std::discrete_distribution<Id> choose(weights.begin(), weights.end());
    std::vector<std::pair<std::uint64_t, std::string>> written;
    for (std::uint64_t time = 0; static_cast<double>(written.size()) < total;
         time += 1 + random() % (2 * millisecond)) {
        const Id function = choose(random);
        Sample sample;
        sample[Field::stream] = sample[Field::thread] = sample[Field::region] = 1;
        sample[Field::time] = start + time;
        sample[Field::site] = first + function;
        sample[Field::address] = data + random() % data;
        sample[Field::weight] = millisecond;
        writer.add(sample);
        written.emplace_back(time, work[function].first);
        if (written.size() % samples_in_a_chunk == 0) {
            writer.flush();
        }
    }
    writer.add(Ending{.time = start + (written.empty() ? 0 : written.back().first)});
    writer.close();
    return written;
}

} // namespace memsample::test
