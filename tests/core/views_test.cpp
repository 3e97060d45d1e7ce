#include "profile/code_map.hpp"
#include "profile/trace_model.hpp"
#include "report/dump.hpp"
#include "report/views.hpp"
#include "support/traces.hpp"
#include "support/view_json.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <random>
#include <sstream>

namespace memsample::test {
namespace {

using testing::HasSubstr;

std::uint64_t samples_in(const Json& view) {
    std::uint64_t samples = 0;
    for (const Json& row : view["rows"]) {
        samples += row["samples"].get<std::uint64_t>();
    }
    return samples;
}

/// Random samples, kept so that each view can be checked against a plain count.
struct RandomSession {
    explicit RandomSession(std::uint64_t seed) {
        std::mt19937_64 random(seed);
        for (std::uint32_t index = 0; index < 4; ++index) {
            sites.push_back(builder.site({{index < 2 ? "ns::f(int)" : "g", "a.c", 10 + index}},
                                         index % 2 == 0 ? AccessKind::load : AccessKind::store));
            regions.push_back(
                builder.variable(fmt::format("v{}", index), std::uint64_t{index + 1} << 32, kib << 5 * index));
        }
        for (std::uint64_t time = 0; time < 600; ++time) {
            const std::uint64_t variable = random() % 5;
            SessionBuilder::Access access{
                time * millisecond, sites[random() % 4], 0, 0, 1 + random() % 9, static_cast<Id>(1 + random() % 2)};
            if (variable < 4) {
                access.region = regions[variable];
                access.address = ((variable + 1) << 32) + random() % (kib << 5 * variable);
            }
            builder.sample(accesses.emplace_back(access));
            if (random() % 100 == 0) {
                builder.writer().flush();
            }
        }
        profile = builder.finish();
    }

    SessionBuilder builder;
    std::vector<Id> sites;
    std::vector<Id> regions;
    std::vector<SessionBuilder::Access> accesses;
    std::unique_ptr<Profile> profile;
};

TEST(Views, AnySelectionAgreesWithAPlainCount) {
    EXPECT_TRUE(
        rc::check([](std::uint64_t seed, bool by_time, bool by_thread, bool by_function, bool by_object, bool by_kind) {
            const RandomSession session(seed);
            const Selection selection{.tid = by_thread ? std::optional(101U) : std::nullopt,
                                      .time = by_time ? std::optional(parse_time_range("0.1,400ms")) : std::nullopt,
                                      .function = by_function ? "f" : "",
                                      .object = by_object ? "v[12]" : "",
                                      .kind = by_kind ? std::optional(AccessKind::store) : std::nullopt};
            std::map<std::uint64_t, double> line_weights;
            double total = 0;
            std::uint64_t count = 0;
            std::uint64_t with_address = 0;
            for (const auto& access : session.accesses) {
                const auto site =
                    static_cast<std::uint64_t>(std::ranges::find(session.sites, access.site) - session.sites.begin());
                if ((!by_thread || access.thread == 2) &&
                    (!by_time || (access.elapsed >= 100 * millisecond && access.elapsed < 400 * millisecond)) &&
                    (!by_function || site < 2) && (!by_kind || site % 2 == 1) &&
                    (!by_object || access.region == session.regions[1] || access.region == session.regions[2])) {
                    line_weights[10 + site] += static_cast<double>(access.weight);
                    total += static_cast<double>(access.weight);
                    ++count;
                    with_address += access.address != 0 ? 1 : 0;
                }
            }
            const Json code = view_json(*session.profile, "code", {selection});
            double previous = 1;
            for (const Json& row : code["rows"]) {
                RC_ASSERT(std::abs(row["share"].get<double>() - line_weights[row["line"]] / total) < 1e-9);
                RC_ASSERT(std::exchange(previous, row["share"].get<double>()) >= row["share"].get<double>());
            }
            RC_ASSERT(samples_in(code) == count);
            RC_ASSERT(samples_in(view_json(*session.profile, "summary", {selection})) == count);
            RC_ASSERT(samples_in(view_json(*session.profile, "objects", {selection, {Key::line, Key::thread}})) ==
                      with_address);
            RC_ASSERT(samples_in(view_json(*session.profile, "heatmap", {selection})) == with_address);
        }));
}

TEST(Views, EachHeatmapCellCountsTheSamplesWithinItsBounds) {
    const RandomSession session(7);
    const Json rows = view_json(*session.profile, "heatmap")["rows"];
    ASSERT_GT(rows.size(), 100U);
    for (const Json& row : rows) {
        const Range addresses{*to_number(row["address_low"].get<std::string>()),
                              *to_number(row["address_high"].get<std::string>())};
        EXPECT_EQ(row["samples"], std::ranges::count_if(session.accesses,
                                                        [&](const auto& access) {
                                                            return addresses.contains(access.address) &&
                                                                   to_seconds(access.elapsed) >= row["start_s"] &&
                                                                   to_seconds(access.elapsed) < row["end_s"];
                                                        }))
            << row;
        EXPECT_LE(addresses.end - addresses.begin, 32 * mib) << "a gap was not folded";
    }
}

TEST(Views, InlinedLibraryCodeIsChargedToTheUsersLine) {
    SessionBuilder builder;
    builder.sample({0, builder.site({{"std::vector<int>::operator[]", "/usr/include/c++/12/bits/stl_vector.h", 1124},
                                     {"helper", "/src/a.cpp", 7},
                                     {"main", "/src/a.cpp", 20}})});
    const auto profile = builder.finish();
    const Json row = view_json(*profile, "code", {.by = {Key::line, Key::caller}})["rows"][0];
    EXPECT_EQ(row["function"], "helper");
    EXPECT_EQ(row["line"], 7);
    EXPECT_EQ(row["via"], "/usr/include/c++/12/bits/stl_vector.h");
    EXPECT_EQ(row["caller"], "main");
    EXPECT_EQ(row["caller_line"], 20);
}

TEST(Views, AnAnchorJustBeforeAnArrayNamesNothing) {
    SessionBuilder builder;
    const Id region = builder.variable("first", mib, mib);
    builder.variable("second", 2 * mib, mib);
    const auto profile = builder.finish();
    const ObjectMap& objects = profile->objects();
    EXPECT_EQ(objects[objects.find_by_anchor(region, mib + 8, 0)].name, "first");
    EXPECT_EQ(objects.find_by_anchor(region, 2 * mib - 4000, 0), 0U);
}

TEST(Views, UnitsAreNeverAddedTogether) {
    SessionBuilder builder;
    builder.writer().add(Stream{.id = 2, .source = Source::faults, .event = "page-faults", .period = 1});
    builder.sample({.site = builder.site({{"timed", "a.c", 1}})});
    builder.sample({.site = builder.site({{"faulted", "a.c", 2}}), .weight = 1, .stream = 2});
    const auto profile = builder.finish();
    const Json fittest = view_json(*profile, "code");
    EXPECT_EQ(fittest["rows"].size(), 1U);
    EXPECT_EQ(fittest["rows"][0]["function"], "timed");
    EXPECT_THAT(fittest["notes"].dump(), HasSubstr("page-faults"));
    EXPECT_EQ(view_json(*profile, "code", {{.source = Source::faults}})["rows"][0]["function"], "faulted");
    EXPECT_THROW(view_json(*profile, "code", {{.source = Source::pebs}}), Error);
}

TEST(Views, HostileNamesStayTextInEveryFormat) {
    const std::string name = "=cmd|\"x\",\x1b[2J\n\xff";
    SessionBuilder builder;
    const Id site = builder.site({{name, name, 1}});
    const Id region = builder.variable(name, 4096, 64);
    builder.writer().add(memsample::Run{.run_id = "1", .command = name});
    for (int count = 0; count < 50; ++count) {
        builder.sample({0, site, region, 4096});
    }
    const auto profile = builder.finish();
    std::ostringstream out;
    draw_overview(out, *profile, {}, {}, {});
    draw_heatmap(out, *profile, {}, {}, {});
    dump_samples(out, *profile, {}, DumpFormat::csv, {});
    for (const View& view : all_views()) {
        const Report report = run_view(view, *profile, {}, {});
        write_text(out, report, {});
        write_csv(out, report.table);
        write_json(out, report);
    }
    EXPECT_EQ(out.str().find_first_of("\x1b\xff"), std::string::npos);
    EXPECT_THAT(out.str(), testing::Not(HasSubstr(",\"=cmd")));
    EXPECT_THAT(out.str(), HasSubstr(",\"'=cmd|\"\"x\"\","));
    EXPECT_THAT(view_json(*profile, "code")["rows"][0]["function"].get<std::string>(),
                testing::StartsWith(name.substr(0, name.size() - 1)));
}

TEST(Views, AnEmptySessionStillHasItsColumnsAndSaysWhy) {
    SessionBuilder builder;
    const auto profile = builder.finish({.time = 2 * second, .has_usage = true});
    struct Expected {
        std::string column = "samples";
        std::string note = "slept";
    };
    std::map<std::string_view, Expected> by_view{{"reuse", {"miss_ratio"}},
                                                 {"overhead", {"slowdown", "memsample overhead"}},
                                                 {"try", {"speedup", "memsample try"}},
                                                 {"heap", {"peak_bytes", "no allocations"}},
                                                 {"calls", {"accesses", "needs call chains"}},
                                                 {"pattern", {"address", "need bursts or a trace"}},
                                                 {"ranks", {"samples", "no MPI"}},
                                                 {"messages", {"peer", "no MPI"}}};
    for (const View& view : all_views()) {
        const Report report = run_view(view, *profile, {}, {});
        std::ostringstream out;
        write_csv(out, report.table);
        EXPECT_THAT(out.str(), HasSubstr(by_view[view.name].column)) << view.name;
        EXPECT_THAT(report.notes, testing::Contains(HasSubstr(by_view[view.name].note))) << view.name;
    }
}

TEST(Views, AStopCancelsTheWork) {
    const RandomSession session(1);
    std::stop_source stop;
    stop.request_stop();
    EXPECT_THROW(code_view(*session.profile, {}, {stop.get_token()}), Cancelled);
}

TEST(Names, PlainFormsAndGlobs) {
    EXPECT_EQ(plain_name("void ns::sort<std::pair<int, int> >(int*, int*) [clone .omp]"), "ns::sort");
    EXPECT_EQ(plain_name("(anonymous namespace)::Grid::operator()(int) const"), "Grid::operator()");
    EXPECT_EQ(plain_name("bool operator< <int>(A<int>, A<int>)"), "operator<");
    EXPECT_EQ(plain_name("operator new(unsigned long)"), "operator new");
    EXPECT_EQ(plain_name("main::{lambda(int)#1}::operator()(int) const"), "main::{lambda#1}::operator()");
    for (const char* glob : {"step", "Solver::step", "st*", "*Solver<double>*", "app::Solver<double>::step(int)"}) {
        EXPECT_TRUE(name_matches(glob, "app::Solver<double>::step(int)")) << glob;
    }
    EXPECT_FALSE(name_matches("tep", "app::Solver<double>::step(int)"));
}

TEST(Views, ATraceIsNotModelledWhereTheCachesAreNotKnown) {
    SessionBuilder builder;
    add_trace_stream(builder);
    builder.writer().add(encode_trace(Accesses(100, {builder.site({{"f", "a.c", 1}}), 0x1000})));
    const auto profile = builder.finish();
    Tables tables = profile->tables();
    tables.caches.clear();
    DecodedChunk chunk;
    chunk.trace.head.thread = 1;
    EXPECT_NO_THROW(TraceModel(tables, {}).add(chunk));
}

} // namespace
} // namespace memsample::test
