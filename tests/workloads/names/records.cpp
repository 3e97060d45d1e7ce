// Tests build this twice, with another NUMBER, so that dwz finds entries that two programs share.

#include <array>
#include <utility>

namespace store {

struct Position {
    double x;
    double y;
};

struct Record {
    Position position;
    std::array<long, 3> counts;
    std::pair<int, int> range;

    long total() const { return counts[0] + counts[2] * range.second; }
};

} // namespace store

#ifdef SECOND_UNIT
store::Record spare_records[NUMBER];

long spare_total(int index) {
    return spare_records[index].total();
}
#else
store::Record records[NUMBER * 10];
long spare_total(int index);

int main(int count, char** /*words*/) {
    long sum = 0;
    for (const store::Record& record : records) {
        sum += record.total() * count;
    }
    return static_cast<int>(sum + spare_total(count));
}
#endif
