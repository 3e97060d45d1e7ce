// Servers whose data has a known layout, so that arithmetic tells how much of it a load touches.

#include "benchmarks/benchmarks.hpp"
#include "support/loopback.hpp"
#include "support/text.hpp"
#include "support/units.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

namespace memsample::test {
namespace {

/// Attaches for as long as the load runs, and compares the total of all the server's large mappings.
void compare_touched(const Bench& bench, const std::string& what, pid_t server, const Words& load, double implied) {
    bench.must_run(Words{bench.memsample, "record", "-q", "-p", std::to_string(server), "--working-set", "-o",
                         "server.msample", "--"} +
                   load);
    const nlohmann::json mappings = nlohmann::json::parse(
        bench.must_run({bench.memsample, "report", "server.msample", "--view", "mappings", "--format", "json"}).out);
    const double least = mappings["touched_bytes"];
    const double most = mappings["touched_bytes_high"];
    print_target(what,
                 fmt::format("{:.1f} MiB (at most {:.1f}) of {:.1f} resident", least / mib, most / mib,
                             mappings["resident_bytes"].get<double>() / mib),
                 fmt::format("within 15% of {:.1f} MiB", implied / mib), std::abs(least / implied - 1) <= 0.15);
}

void wait_for_words(const Subprocess& server, const std::string& words) {
    if (!eventually([&] { return (server.out() + server.err()).find(words) != std::string::npos; })) {
        throw Error("the server did not start: {}{}", server.out(), server.err());
    }
}

/// The values lie side by side in the order in which they were set, and the first tenth of the keys is every tenth one.
void measure_redis(const Bench& bench, std::uint64_t keys, std::uint64_t value_bytes) {
    constexpr std::uint64_t room_for_header = 24;
    // An entry, a key, an object and a bucket. These are so small that a tenth of them is on all their pages.
    constexpr double bytes_beside_value = 32 + 32 + 16 + 8;
    const std::string port = free_loopback_port();
    const Words address{"-h", "127.0.0.1", "-p", port};
    const Subprocess redis({"redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""},
                           {bench.folder.path()});
    wait_for_words(redis, "Ready to accept");
    bench.must_run(Words{"redis-cli"} + address +
                   Words{"eval",
                         fmt::format("local value = string.rep('x', {1}) for i = 0, {0} - 1 do redis.call('set', "
                                     "string.format('key:%012d', i % 10 * {0} / 10 + math.floor(i / 10)), value) end",
                                     keys, value_bytes - room_for_header),
                         "0"});
    for (const std::uint64_t used : {keys, keys / 10}) {
        const std::uint64_t of_values = std::min(keys * value_bytes, used * std::max(value_bytes, 4 * kib));
        compare_touched(bench, fmt::format("Redis, {} of {} values of {}", used, keys, format_size(value_bytes)),
                        redis.pid(),
                        Words{"redis-benchmark"} + address +
                            Words{"-q", "-t", "get", "-P", "16", "-c", "4", "-r", std::to_string(used), "-n",
                                  std::to_string(8 * keys)},
                        static_cast<double>(of_values) + static_cast<double>(keys) * bytes_beside_value);
    }
}

fs::path postgres_folder() {
    fs::path newest;
    for (const fs::directory_entry& version : fs::directory_iterator("/usr/lib/postgresql")) {
        newest = std::max(newest, version.path() / "bin");
    }
    return newest;
}

/// The table and its index are both in the order of the keys.
void measure_postgres(const Bench& bench) {
    constexpr int rows = 4'000'000;
    const fs::path tools = postgres_folder();
    // PostgreSQL refuses to run as root.
    const Words as_user =
        ::geteuid() == 0 ? Words{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"} : Words{};
    const std::string port = free_loopback_port();
    const Words address{"-h", "127.0.0.1", "-p", port, "-U", "bench", "postgres"};
    bench.must_run(as_user + Words{tools / "initdb", "--no-sync", "--auth=trust", "--username=bench", "cluster"});
    const Subprocess master(as_user + Words{tools / "postgres", "-D", "cluster", "-h", "127.0.0.1", "-p", port, "-k",
                                            "", "-c", "shared_buffers=1GB", "-c", "fsync=off", "-c", "autovacuum=off"},
                            {bench.folder.path()});
    wait_for_words(master, "ready to accept");
    bench.must_run(Words{tools / "pgbench", "-q", "-i", "-s", std::to_string(rows / 100'000)} + address);
    const auto query = [&](const std::string& text) {
        return bench.must_run(Words{tools / "psql", "-XAtqc", text} + address).out;
    };
    query("create extension pg_prewarm; select pg_prewarm('pgbench_accounts'), pg_prewarm('pgbench_accounts_pkey')");
    query("checkpoint");
    const double data_bytes = std::stod(query("select pg_total_relation_size('pgbench_accounts')"));
    // The table that finds a page's buffer is a hash table, so any load touches all of it.
    const double lookup_bytes = data_bytes / (8 * kib) * 48 + 1.0 * mib;
    for (const int used : {rows, rows / 10}) {
        write_file(
            bench.folder / "load.sql",
            fmt::format("\\set key random(1, {})\nselect abalance from pgbench_accounts where aid = :key;", used));
        compare_touched(bench, fmt::format("PostgreSQL, {} of {} rows", used, rows), master.pid(),
                        Words{tools / "pgbench", "-n", "-M", "prepared", "-c", "4", "-t", std::to_string(used / 20),
                              "-f", "load.sql"} +
                            address,
                        data_bytes * used / rows + lookup_bytes);
    }
    // A server that is killed leaves its shared memory behind.
    bench.must_run(as_user + Words{tools / "pg_ctl", "stop", "-D", "cluster", "-m", "immediate"});
}

} // namespace

void bench_working_set(const Bench& bench) {
    measure_redis(bench, 60'000, 8 * kib);
    measure_redis(bench, 400'000, kib);
    measure_postgres(bench);
}

} // namespace memsample::test
