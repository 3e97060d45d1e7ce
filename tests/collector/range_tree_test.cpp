#include "convert/address_set.hpp"

#include <gtest/gtest.h>

#include <random>

namespace memsample::test {
namespace {

struct Painted {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    int colour = 0;
};

constexpr std::uint64_t canvas = 400;

/// A tree, and the colour that each address should have in it.
struct Painting {
    RangeTree<Painted> tree;
    std::vector<int> colours = std::vector<int>(canvas);

    void paint(Extent range, int colour) { std::fill_n(&colours[range.begin], range.end - range.begin, colour); }

    std::vector<int> colours_in_tree() const {
        std::vector<int> found;
        for (std::uint64_t address = 0; address < canvas; ++address) {
            const Painted* const item = tree.at(address);
            found.push_back(item != nullptr ? item->colour : 0);
        }
        return found;
    }
};

Extent draw_range(std::mt19937_64& random) {
    const std::uint64_t begin = random() % canvas;
    return {begin, std::min(begin + 1 + random() % (random() % 8 == 0 ? 60 : 4), canvas)};
}

TEST(RangeTree, CopiesChangeApartAndAgreeWithAnArray) {
    std::mt19937_64 random(1);
    std::vector<Painting> paintings(4);
    for (int colour = 1; colour < 3000; ++colour) {
        Painting& painting = paintings[random() % paintings.size()];
        const Extent range = draw_range(random);
        if (const std::uint64_t choice = random() % 20; choice == 0) {
            painting = Painting(paintings[random() % paintings.size()]);
        } else if (choice < 5) {
            painting.tree.clear(range);
            painting.paint(range, 0);
        } else if (Painted* const item = choice < 9 ? painting.tree.edit(range.begin) : nullptr) {
            item->colour = colour;
            painting.paint({item->start, item->end}, colour);
        } else {
            painting.tree.clear(range);
            painting.tree.insert({range.begin, range.end, colour});
            painting.paint(range, colour);
        }
        for (const Painting& each : paintings) {
            ASSERT_EQ(each.colours_in_tree(), each.colours) << "after step " << colour;
        }
    }
}

/// Counts its copies, which is what a change to a shared tree costs.
struct Counted {
    static inline int copies = 0;

    Counted(std::uint64_t place) : start(place), end(place + 1) {}
    Counted(const Counted& other) : start(other.start), end(other.end) { ++copies; }

    std::uint64_t start;
    std::uint64_t end;
};

TEST(RangeTree, AChangeAfterACopyTouchesOnlyOnePath) {
    constexpr std::uint64_t count = 1 << 14;
    // These fill it upwards, downwards and all over.
    for (const std::uint64_t step : {std::uint64_t{1}, count - 1, std::uint64_t{7919}}) {
        RangeTree<Counted> tree;
        for (std::uint64_t index = 0; index < count; ++index) {
            tree.insert(index * step % count);
        }
        for (std::uint64_t address = 0; address < count; address += 127) {
            Counted::copies = 0;
            RangeTree<Counted> copy = tree;
            copy.erase(address);
            ASSERT_LE(Counted::copies, 3 * 14);
            ASSERT_EQ(copy.at(address), nullptr);
            ASSERT_NE(tree.at(address), nullptr);
        }
    }
}

TEST(AddressSet, FindsTheRunsThatAnArrayHas) {
    std::mt19937_64 random(1);
    AddressSet set;
    std::vector<char> model(canvas + 1);
    for (int step = 0; step < 3000; ++step) {
        const Extent range = draw_range(random);
        const bool adds = random() % 2 == 0;
        if (adds) {
            set.add(range);
        } else {
            set.remove(range);
        }
        std::fill_n(&model[range.begin], range.end - range.begin, adds ? 1 : 0);
        const std::uint64_t address = random() % canvas;
        Extent run{address, address};
        while (model[run.end] != 0) {
            ++run.end;
        }
        while (model[address] != 0 && run.begin > 0 && model[run.begin - 1] != 0) {
            --run.begin;
        }
        ASSERT_EQ(set.run_at(address).begin, run.begin);
        ASSERT_EQ(set.run_at(address).end, run.end);
    }
}

} // namespace
} // namespace memsample::test
