#include "report/views.hpp"
#include "support/expanded_tree.hpp"
#include "support/traces.hpp"

#include <gmock/gmock.h>

#include <rapidcheck/gtest.h>

namespace memsample::test {
namespace {

/// Writes the trace of a made-up program, and keeps its own account of what each path did.
class CallingProgram {
public:
    static constexpr std::uint64_t step = 10;
    static constexpr std::size_t function_count = 5;

    CallingProgram() {
        add_trace_stream(builder_);
        for (std::size_t function = 0; function < function_count; ++function) {
            for (const SiteRole role : {SiteRole::none, SiteRole::none, SiteRole::call, SiteRole::function_return}) {
                const Id site = sites_.emplace_back(builder_.site({{name_of(function), "a.c", 1}}));
                builder_.writer().add(Site{.id = site, .module = 1, .size = 8, .role = role});
            }
        }
        enter(0, 1 << 20);
    }

    std::size_t depth() const { return stack_.size(); }
    std::size_t function() const { return stack_.back().function; }
    std::size_t rows() const { return accesses_.size(); }

    void work(std::uint64_t accesses) {
        for (; accesses > 0; --accesses) {
            access(1, 0x1000);
        }
    }
    void call(std::size_t function) {
        access(2, stack_.back().slot - 32);
        enter(function, stack_.back().slot - 32);
    }
    void jump(std::size_t function) { enter(function, stack_.back().slot); }
    void leave() {
        const std::uint64_t slot = stack_.back().slot;
        access(3, slot);
        std::erase_if(stack_, [&](const Frame& frame) { return frame.slot == slot; });
    }
    /// As longjmp does.
    void unwind_to(std::size_t depth) { stack_.resize(depth); }

    std::unique_ptr<Profile> finish(std::size_t rows_a_chunk = 700) {
        for (std::size_t row = 0; row < rows(); row += rows_a_chunk) {
            builder_.writer().add(encode_trace(std::span(accesses_).subspan(row, std::min(rows_a_chunk, rows() - row)),
                                               row * step, step));
        }
        return builder_.finish();
    }

    ExpandedTree::ByPath truth;

private:
    struct Frame {
        std::size_t function = 0;
        std::uint64_t slot = 0;
        ExpandedTree::ByPath::value_type* path = nullptr;
    };

    static std::string name_of(std::size_t function) { return fmt::format("f{}", function); }

    void enter(std::size_t function, std::uint64_t slot) {
        auto& path =
            *truth.try_emplace((stack_.empty() ? "" : stack_.back().path->first + ";") + name_of(function)).first;
        ++path.second.calls;
        stack_.push_back({function, slot, &path});
        access(0, 0x1000);
    }

    void access(std::size_t kind, std::uint64_t address) {
        accesses_.push_back({sites_[4 * function() + kind], address});
        for (const Frame& frame : stack_) {
            ++frame.path->second.accesses;
        }
    }

    SessionBuilder builder_;
    std::vector<Id> sites_;
    std::vector<Frame> stack_;
    Accesses accesses_;
};

/// Function 4 is only jumped to, and only function 3 unwinds.
void call_at_random(CallingProgram& program, std::mt19937_64& random, std::uint64_t shape) {
    const std::size_t depth = program.depth();
    for (std::uint64_t passes = 1 + shape / 8 % 5; passes > 0 && program.depth() == depth; --passes) {
        program.work(shape % 3 == 0 ? 50 + random() % 10 : shape % 7);
        program.call(1 + shape / 64 % 3);
        if (depth < 5 && shape % 4 != 0) {
            call_at_random(program, random, shape % 5 == 0 ? random() : shape / 11);
        }
        if (program.depth() == depth + 1 && program.function() == 3 && random() % 16 == 0) {
            program.unwind_to(1);
            program.work(2);
        } else if (program.depth() == depth + 1) {
            if (shape % 13 == 0) {
                program.jump(4);
            }
            program.leave();
        }
    }
}

std::unique_ptr<Profile> random_calls(CallingProgram& program, std::uint64_t seed) {
    for (std::mt19937_64 random(seed); program.rows() < 3000;) {
        call_at_random(program, random, seed % 2 == 0 ? random() : seed * (1 + random() % 3));
    }
    program.call(1);
    return program.finish();
}

ExpandedTree::ByPath shared_totals(const Profile& profile, double tolerance = 0, const Selection& selection = {}) {
    const CallTree tree(profile, tolerance, {}, {});
    return ExpandedTree::totals_of(tree, total_paths(tree, profile, selection, {}));
}

RC_GTEST_PROP(CallTree, KnowsWhatTheProgramDid, (std::uint64_t seed)) {
    CallingProgram program;
    const auto profile = random_calls(program, seed);
    RC_ASSERT_FALSE(shared_totals(*profile) != program.truth);
    const CallTree tree(*profile, 0, {}, {});
    const auto paths = total_paths(tree, *profile, {}, {});
    RC_ASSERT_FALSE(paths.empty());
    for (const CallPath& path : paths) {
        RC_ASSERT(std::abs(path.time - CallingProgram::step * path.accesses) < 0.01);
    }
}

RC_GTEST_PROP(CallTree, AnswersForATimeAsTheExpandedTreeDoes,
              (std::uint64_t seed, std::uint16_t from, std::uint16_t count)) {
    CallingProgram program;
    const auto profile = random_calls(program, seed);
    const Range rows{from % 3000U, from % 3000U + count % 3000U + 1};
    // Between two accesses, so that rounding decides nothing.
    const Range time{rows.begin == 0 ? 0 : rows.begin * CallingProgram::step - 5, rows.end * CallingProgram::step - 5};
    RC_ASSERT_FALSE(shared_totals(*profile, 0, {.time = time}) != ExpandedTree(*profile).totals(rows));
}

RC_GTEST_PROP(CallTree, KeepsWithinItsTolerance, (std::uint64_t seed, std::uint8_t percent)) {
    CallingProgram program;
    const double tolerance = percent % 50 / 100.0;
    const ExpandedTree::ByPath merged = shared_totals(*random_calls(program, seed), tolerance);
    RC_ASSERT(merged.size() == program.truth.size());
    for (const auto& [path, truth] : program.truth) {
        RC_ASSERT(merged.at(path).calls == truth.calls);
        RC_ASSERT(std::abs(ratio(merged.at(path).accesses, truth.accesses) - 1) <= tolerance + 1e-9);
    }
}

TEST(CallTree, SharesIterationsAndWithAToleranceAlsoThoseThatDiffer) {
    for (const std::uint64_t spread : {1, 4}) {
        CallingProgram program;
        std::mt19937_64 random(1);
        for (int iteration = 0; iteration < 3000; ++iteration) {
            for (const std::size_t function : {1, 2, 3}) {
                program.call(function);
                program.work(30 + random() % spread);
                program.leave();
            }
        }
        const auto profile = program.finish(100'000);
        const std::uint64_t expanded = ExpandedTree(*profile).bytes();
        EXPECT_EQ(100 * CallTree(*profile, 0, {}, {}).bytes() < expanded, spread == 1);
        EXPECT_LT(100 * CallTree(*profile, 0.1, {}, {}).bytes(), expanded);
    }
}

TEST(CallTree, TheViewListsCalleesUnderCallersAndKeepsTheHeaviest) {
    CallingProgram program;
    for (const std::size_t function : {1, 2, 3}) {
        program.call(function);
        program.call(4);
        program.work(function == 2 ? 100 : function);
        program.leave();
        program.leave();
    }
    const auto profile = program.finish();
    const auto paths = [&](const Query& query) {
        std::vector<std::string> names;
        for (const Report report = run_view(find_view("calls"), *profile, query, {});
             const Row& row : report.table.rows) {
            names.push_back(std::get<std::string>(row.cells.front()));
        }
        return names;
    };
    EXPECT_THAT(paths({.top = 4}), testing::ElementsAre("f0", "f0;f2", "f0;f2;f4", "f0;f3"));
    EXPECT_THAT(paths({{.function = "f1"}}), testing::ElementsAre("f0", "f0;f1", "f0;f1;f4"));
    EXPECT_THAT(paths({{.tid = 101}}), testing::IsEmpty());
}

} // namespace
} // namespace memsample::test
