#include "import/perf_metadata.hpp"

#include "perf/record_decoder.hpp"
#include "support/units.hpp"

#include <algorithm>

namespace memsample {
namespace {

enum class Feature : std::uint8_t {
    build_id = 2,
    host_name = 3,
    os_release = 4,
    arch = 6,
    cpu_count = 7,
    cpu_description = 8,
    command_line = 11,
    event_descriptions = 12,
    pmu_mappings = 16,
    cache_list = 20,
    directory_format = 24,
    clock_data = 29,
};

constexpr std::size_t longest_text = 16 * kib;

std::string read_text(ByteReader& reader, const char* field) {
    return reader.padded_text(reader.u32(field), field).substr(0, longest_text);
}

std::vector<Cache> read_caches(ByteReader reader) {
    reader.u32("cache version");
    std::map<std::uint32_t, Cache> by_level;
    for (std::uint32_t count = reader.u32("cache count"); count > 0; --count) {
        Cache cache{.level = reader.u32("cache level"), .line_size = reader.u32("cache line size")};
        reader.u32("cache sets");
        cache.ways = reader.u32("cache ways");
        const std::string type = read_text(reader, "cache type");
        const std::string size = read_text(reader, "cache size");
        read_text(reader, "cache CPUs");
        cache.size = to_number(size.substr(0, size.find('K'))).value_or(0) * kib;
        if (type != "Instruction" && cache.size != 0 && cache.level <= 4) {
            by_level.emplace(cache.level, cache);
        }
    }
    std::vector<Cache> caches;
    std::ranges::transform(by_level, std::back_inserter(caches), [](const auto& entry) { return entry.second; });
    return caches;
}

} // namespace

bool PerfMetadata::needs_feature(std::uint64_t number) {
    using enum Feature;
    constexpr std::array needed{build_id,     host_name,       os_release,       arch,
                                cpu_count,    cpu_description, command_line,     event_descriptions,
                                pmu_mappings, cache_list,      directory_format, clock_data};
    return std::ranges::any_of(needed, [&](Feature feature) { return static_cast<std::uint64_t>(feature) == number; });
}

void PerfMetadata::add_build_id(ByteSpan record) {
    constexpr std::uint16_t states_its_size = 1U << 15;
    constexpr std::size_t longest = 20;
    ByteReader reader(record);
    const auto header = reader.read<perf_event_header>("build id header");
    reader.u32("build id's pid");
    const ByteSpan id = reader.take(24, "build id");
    const std::size_t size =
        (header.misc & states_its_size) != 0 ? std::min<std::size_t>(id[longest], longest) : longest;
    build_ids[reader.padded_text(reader.rest().size(), "build id's path")] = to_hex(id.first(size));
}

void PerfMetadata::add_feature(std::uint64_t number, ByteSpan bytes) {
    ByteReader reader(bytes);
    switch (needs_feature(number) ? static_cast<Feature>(number) : Feature{}) {
    case Feature::build_id:
        for (ByteSpan record; !(record = take_record(bytes)).empty();) {
            add_build_id(record);
        }
        break;
    case Feature::host_name:
        run.host = read_text(reader, "host name");
        break;
    case Feature::os_release:
        run.kernel = read_text(reader, "kernel release");
        break;
    case Feature::arch:
        architecture = read_text(reader, "architecture");
        break;
    case Feature::cpu_count:
        reader.u32("available CPUs");
        run.cpus = reader.u32("online CPUs");
        break;
    case Feature::cpu_description:
        run.cpu_model = read_text(reader, "CPU");
        break;
    case Feature::command_line: {
        std::vector<std::string> words;
        for (std::uint32_t count = std::min(reader.u32("argument count"), 1000U); count > 0; --count) {
            words.push_back(read_text(reader, "argument"));
        }
        run.command = shell_command(words).substr(0, longest_text);
        break;
    }
    case Feature::event_descriptions: {
        const std::uint32_t count = reader.u32("event count");
        const std::uint32_t attr_size = reader.u32("attr size");
        for (std::size_t index = 0; index < count; ++index) {
            reader.take(attr_size, "attr");
            const std::uint32_t ids = reader.u32("id count");
            event_names[index] = read_text(reader, "event name");
            reader.take_array(ids, sizeof(std::uint64_t), "ids");
        }
        break;
    }
    case Feature::pmu_mappings:
        for (std::uint32_t count = reader.u32("PMU count"); count > 0; --count) {
            const std::uint32_t type = reader.u32("PMU type");
            pmu_names[type] = read_text(reader, "PMU name");
        }
        break;
    case Feature::cache_list:
        caches = read_caches(reader);
        break;
    case Feature::directory_format:
        is_directory_part = true;
        break;
    case Feature::clock_data: {
        reader.take(8, "clock version and id");
        const std::uint64_t wall_time = reader.u64("wall time");
        wall_clock_offset = static_cast<std::int64_t>(wall_time - reader.u64("clock time"));
        break;
    }
    default:
        break;
    }
}

} // namespace memsample
