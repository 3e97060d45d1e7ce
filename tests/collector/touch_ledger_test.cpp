#include "support/units.hpp"
#include "working_set/touch_ledger.hpp"

#include <gtest/gtest.h>

#include <random>

namespace memsample {
namespace {

/// A page of a MiB makes every mapping large enough for a row.
constexpr std::size_t ledger_pages = 64;

/// One process's page table, as the kernel would keep it.
struct SimulatedTable {
    PageSet present{ledger_pages};
    PageSet referenced{ledger_pages};

    SeenMapping seen(bool is_shared) const {
        SeenMapping mapping{{.end = ledger_pages * mib,
                             .resident_bytes = present.count() * mib,
                             .referenced_bytes = referenced.count() * mib}};
        if (is_shared) {
            mapping.pages.shared = {"00:01", 5};
            mapping.mapped_in = present;
        }
        return mapping;
    }
};

PageSet random_stretch(std::mt19937_64& random) {
    const std::size_t first = random() % ledger_pages;
    return PageSet(ledger_pages).set(first, 1 + random() % (ledger_pages - first), true);
}

/// Processes touch random stretches, and some end. The true unions must lie within the bounds.
void check_random_run(std::mt19937_64& random, Id processes) {
    const bool is_shared = processes > 1;
    const bool clears = random() % 2 == 0;
    std::map<Id, SimulatedTable> tables;
    for (Id process = 1; process <= processes; ++process) {
        tables[process].present = random() % 2 == 0 ? random_stretch(random) : PageSet(ledger_pages);
    }
    TouchLedger ledger(mib);
    PageSet ever(ledger_pages);
    PageSet since_clearing(ledger_pages);
    for (int interval = 0; interval < 4; ++interval) {
        for (auto& [process, table] : tables) {
            const PageSet touched = random_stretch(random);
            for (PageSet* const set : {&table.present, &table.referenced, &ever, &since_clearing}) {
                *set |= touched;
            }
            ledger.look(process, {table.seen(is_shared)});
        }
        if (tables.size() > 1 && random() % 2 == 0) {
            ledger.look(tables.extract(tables.begin()).key(), {});
        }
        const TouchedPages row = ledger.close_interval().at(0);
        ASSERT_LE(row.touched_bytes, since_clearing.count() * mib);
        ASSERT_GE(row.most_touched_bytes, since_clearing.count() * mib);
        ASSERT_LE(row.ever_touched_bytes, ever.count() * mib);
        ASSERT_GE(row.most_ever_touched_bytes, ever.count() * mib);
        ASSERT_TRUE(is_shared || clears || row.ever_touched_bytes == row.most_ever_touched_bytes);
        if (clears) {
            std::ranges::for_each(tables, [](auto& entry) { entry.second.referenced.reset(); });
            since_clearing.reset();
            ledger.note_clearing();
        }
    }
}

TEST(TouchLedger, ItsBoundsHoldWhatWasTrulyTouched) {
    std::mt19937_64 random(1);
    for (Id run = 0; run < 400 && !HasFailure(); ++run) {
        check_random_run(random, 1 + run % 4);
    }
}

TEST(TouchLedger, MemoryThatWasTouchedAtFirstStaysCountedAsItGrows) {
    TouchLedger ledger(mib);
    ledger.look(1,
                {{{.start = 100 * mib, .end = 110 * mib, .resident_bytes = 10 * mib, .referenced_bytes = 10 * mib}}});
    EXPECT_TRUE(ledger.is_all_touched());
    ledger.close_interval();
    ledger.note_clearing();
    ledger.look(1, {{{.start = 90 * mib, .end = 110 * mib, .resident_bytes = 15 * mib, .referenced_bytes = 6 * mib}}});
    const TouchedPages row = ledger.close_interval().at(0);
    EXPECT_EQ(row.touched_bytes, 6 * mib);
    EXPECT_EQ(row.ever_touched_bytes, 15 * mib);
    EXPECT_EQ(row.most_ever_touched_bytes, 15 * mib);
}

TEST(TouchLedger, AMappingThatEndsHasARowInItsLastInterval) {
    TouchLedger ledger(mib);
    ledger.look(1, {{{.end = 10 * mib, .resident_bytes = 10 * mib, .referenced_bytes = 3 * mib}}});
    EXPECT_FALSE(ledger.is_all_touched());
    ledger.look(1, {});
    EXPECT_EQ(ledger.close_interval().at(0).touched_bytes, 3 * mib);
    EXPECT_TRUE(ledger.close_interval().empty());
}

} // namespace
} // namespace memsample
