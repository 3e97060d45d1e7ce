// Large blocks, held in each way that C++ has. A comment gives the label that the line's block should get.
// Where it gives two, the compiler's inlining decides.
#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#define APART __attribute__((noinline))

namespace sim {
struct Body {
    double position[3];
    float mass;
};
} // namespace sim

APART void use(const void* pointer) {
    __asm__ volatile("" : : "r"(pointer) : "memory");
}

struct Logged {
    long id = 0;
    ~Logged() { use(this); }
};

class Mesh {
public:
    APART explicit Mesh(std::size_t n)
        : bodies_(10001 * n),                        // sim::Body[10001] Mesh::bodies_
          areas_(new float[20002 * n]) {             // float[20002] Mesh::areas_
        flags_ = std::make_unique<int[]>(20003 * n); // int[20003] Mesh::flags_
    }
    APART void refine(std::size_t n) {
        edges_.resize(10004 * n); // long[10004] Mesh::edges_
    }

private:
    int level_ = 0;
    std::vector<sim::Body> bodies_;
    float* areas_;
    std::unique_ptr<int[]> flags_;
    std::vector<long> edges_;
};

std::vector<double> history;
volatile std::size_t one = 1;

APART void arrays(std::size_t n) {
    auto* bodies = new sim::Body[10005 * n];                // sim::Body[10005] bodies
    auto* logged = new Logged[10006 * n];                   // Logged[10006] logged
    auto owned = std::make_unique<double[]>(10007 * n);     // double[10007] owned
    std::unique_ptr<short[]> adopted(new short[40008 * n]); // short[40008] adopted
    use(bodies), use(logged), use(owned.get()), use(adopted.get());
}

APART void vectors(std::size_t n) {
    std::vector<sim::Body> bodies(10009 * n); // sim::Body[10009] bodies
    std::vector<double> before(10010 * n, 1); // double[10010] before
    std::vector<double> after(10011 * n);     // double[10011] after
    std::vector<double> copy = before;        // double[10010] copy
    std::vector<int> sized;
    sized.resize(20012 * n); // int[20012] sized
    std::vector<float> reserved;
    reserved.reserve(20013 * n); // float[20013] reserved
    history.resize(10014 * n);   // double[10014] history
    use(bodies.data()), use(before.data()), use(after.data()), use(copy.data()), use(sized.data());
    use(reserved.data());
}

APART void grow(std::vector<long>& out, std::size_t n) {
    out.resize(20015 * n); // long[20015] out
}

APART std::vector<char> doubled(const std::vector<char>& input) {
    use(input.data());
    return {};
}

// None of these blocks is that of the variable on its line.
APART void strangers(std::vector<long>& keys, std::size_t n) {
    std::stable_sort(keys.begin(), keys.end());                       // (none)
    std::vector<char> result = doubled(std::vector<char>(80016 * n)); // char[80016]
    std::vector<std::vector<double>> rows;
    rows.emplace_back(10017 * n); // double[10017] | double[10017] rows[]
    use(result.data()), use(rows.data());
}

APART void others(std::size_t n) {
    std::unordered_map<int, int> index;
    index.reserve(10018 * n);         // std::unordered_map index
    std::string text(80019 * n, 'x'); // std::string text | char[80020] text
    use(&index), use(text.data());
}

int main() {
    Mesh mesh(one);
    mesh.refine(one);
    arrays(one);
    vectors(one);
    std::vector<long> keys;
    grow(keys, one);
    strangers(keys, one);
    others(one);
    use(&mesh);
}
