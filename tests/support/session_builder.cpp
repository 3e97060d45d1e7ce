#include "support/session_builder.hpp"
#include "store/output_file.hpp"

namespace memsample::test {

SessionBuilder::SessionBuilder(std::uint64_t size_limit)
    : path_(folder_ / "built.msample"), writer_(ChunkWriter(create_session_file(path_), size_limit)) {
    writer_.add(Run{.run_id = "1", .command = "app", .start_time = start});
    writer_.add(Cache{1, 32 * kib, 64});
    writer_.add(Cache{2, mib, 64});
    writer_.add(
        Stream{.id = 1, .source = Source::timer, .unit = Unit::time, .event = "task-clock", .period = millisecond});
    writer_.add(Process{.id = 1, .pid = 100, .command = "app"});
    writer_.add(Thread{1, 1, 100, "app"});
    writer_.add(Thread{2, 1, 101, "worker"});
    writer_.add(Module{.id = 1, .path = "/opt/app"});
}

Id SessionBuilder::text(const std::string& value) {
    writer_.add(Text{++last_id_, value});
    return last_id_;
}

Id SessionBuilder::site(const std::vector<SourceLine>& chain, AccessKind kind) {
    const Id id = ++last_id_;
    writer_.add(Site{.id = id, .module = 1, .offset = std::uint64_t{16} * id, .kind = kind, .size = 8});
    for (std::uint32_t depth = 0; const SourceLine& line : chain) {
        writer_.add(Frame{id, depth++, text(line.function), text(line.file), line.line});
    }
    return id;
}

Id SessionBuilder::variable(const std::string& name, std::uint64_t address, std::uint64_t size) {
    writer_.add(Variable{1, static_cast<std::int64_t>(address), size, text(name)});
    writer_.add(Region{.id = ++last_id_,
                       .process = 1,
                       .kind = RegionKind::image,
                       .start = address,
                       .end = address + size,
                       .module = 1});
    return last_id_;
}

void SessionBuilder::sample(const Access& access) {
    Sample sample;
    sample[Field::time] = start + access.elapsed;
    sample[Field::site] = access.site;
    sample[Field::region] = access.region;
    sample[Field::address] = access.address;
    sample[Field::weight] = access.weight;
    sample[Field::thread] = access.thread;
    sample[Field::stream] = access.stream;
    sample[Field::call] = access.call;
    sample[Field::latency] = access.latency;
    sample[Field::outcome] = access.outcome;
    writer_.add(sample);
}

SessionBuilder::Work SessionBuilder::work(const std::string& function, std::uint64_t address, std::uint64_t size) {
    return {site({{function, "/src/" + function + ".c", 2}}), variable(function + "_data", address, size), address,
            size};
}

void SessionBuilder::perform(const Work& work, std::uint64_t duration, std::uint64_t gap) {
    for (performed_ += duration; next_sample_ < performed_; next_sample_ += gap - gap / 8 + random_() % (gap / 4)) {
        sample({next_sample_, work.site, work.region, work.address + random_() % work.size});
    }
}

std::unique_ptr<Profile> SessionBuilder::finish(Ending ending) {
    writer_.add(ending);
    writer_.close();
    return std::make_unique<Profile>(File::open(path_), path_);
}

} // namespace memsample::test
