// Appends a line to placements.txt that tells where its blocks lie. It allocates them in several ways, and by turns.
#include <sys/mman.h>
#include <sys/prctl.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <list>
#include <set>
#include <string>
#include <thread>

namespace {

constexpr std::size_t mib = 1 << 20;
constexpr std::size_t count = 64;
using Blocks = std::array<std::uintptr_t, count>;

std::array<char, 8 * mib> large_variable;
std::array<char, 8 * mib> other_variable;

std::uintptr_t address_of(const void* block) {
    asm volatile("" : : "r"(block) : "memory");
    return reinterpret_cast<std::uintptr_t>(block);
}

[[gnu::noinline]] std::uintptr_t through_wrapper(std::size_t size) {
    return address_of(std::malloc(size));
}

// These keep their frames, as their calls are not their last steps.
[[gnu::noinline]] void for_one_caller(std::uintptr_t& block) {
    block = through_wrapper(24);
}

[[gnu::noinline]] void for_another_caller(std::uintptr_t& block) {
    block = through_wrapper(40);
}

/// Long enough for some samples.
[[gnu::noinline]] void use(std::uintptr_t address, std::size_t size) {
    auto* const bytes = reinterpret_cast<volatile char*>(address);
    for (std::size_t step = 0; step < 4'000'000; ++step) {
        bytes[step * 4160 % size] = static_cast<char>(bytes[step * 4160 % size] + 1);
    }
}

std::string facts_of(const char* name, const Blocks& blocks) {
    std::set<std::uintptr_t> places_in_page;
    std::size_t aligned = 0;
    std::size_t adjacent = 0;
    for (std::size_t index = 0; index < count; ++index) {
        places_in_page.insert(blocks[index] % 4096);
        aligned += blocks[index] % 256 == 0 ? 1 : 0;
        adjacent += index > 0 && blocks[index] - blocks[index - 1] <= 48 ? 1 : 0;
    }
    const auto fact = [name](const char* what, bool holds) {
        return holds ? std::string(" ") + name + "-" + what : "";
    };
    return fact("aligned", aligned == count) + fact("adjacent", adjacent == count - 1) +
           fact("staggered", places_in_page.size() == count);
}

std::string huge_fact(const char* name, std::uintptr_t address) {
    std::ifstream maps("/proc/self/smaps");
    bool is_inside = false;
    for (std::string line; std::getline(maps, line);) {
        char* rest = nullptr;
        if (const std::uintptr_t start = std::strtoul(line.c_str(), &rest, 16); *rest == '-') {
            is_inside = address >= start && address < std::strtoul(rest + 1, nullptr, 16);
        } else if (is_inside && line.starts_with("AnonHugePages:") && std::strtoul(&line[14], nullptr, 10) > 0) {
            return std::string(" ") + name + "-huge";
        }
    }
    return "";
}

std::uintptr_t fill_heap() {
    std::uintptr_t block = 0;
    for (std::size_t index = 0; index < 8 * mib / 512; ++index) {
        block = address_of(std::memset(std::malloc(500), 1, 500)); // filler
    }
    return block;
}

std::string huge_facts() {
    const std::uintptr_t block = address_of(std::malloc(8 * mib)); // block
    const std::uintptr_t zeros = address_of(std::calloc(8, mib));  // zeros
    const std::uintptr_t mapped =
        address_of(::mmap(nullptr, 8 * mib, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); // mapped
    const std::uintptr_t variable = address_of(large_variable.data());
    const std::uintptr_t other = address_of(other_variable.data());
    std::string facts;
    for (const auto& [name, address] :
         {std::pair("block", block), {"zeros", zeros}, {"mapped", mapped}, {"variable", variable}, {"other", other}}) {
        use(address, 8 * mib);
        facts += huge_fact(name, address + 4 * mib);
    }
    std::uintptr_t in_thread = 0;
    std::thread([&in_thread] { in_thread = fill_heap(); }).join();
    return facts + huge_fact("heap", fill_heap()) + huge_fact("thread", in_thread);
}

std::string place_facts() {
    Blocks small{};
    Blocks other{};
    Blocks large{};
    Blocks nodes{};
    Blocks first_caller{};
    Blocks second_caller{};
    std::list<long> list;
    for (std::size_t index = 0; index < count; ++index) {
        small[index] = address_of(std::malloc(24));                           // small
        other[index] = address_of(std::malloc(24));                           // other
        large[index] = address_of(std::malloc(256 << 10));                    // large
        nodes[index] = address_of(&list.emplace_back(1)) - 2 * sizeof(void*); // nodes
        for_one_caller(first_caller[index]);
        for_another_caller(second_caller[index]);
    }
    use(first_caller[0], 24);
    use(second_caller[0], 40);
    // Small blocks fall at many places anyway.
    const auto of_small = [](const char* name, const Blocks& blocks) {
        const std::string facts = facts_of(name, blocks);
        return facts.substr(0, facts.find(std::string(" ") + name + "-staggered"));
    };
    return of_small("small", small) + of_small("other", other) + facts_of("large", large) + of_small("nodes", nodes) +
           of_small("first", first_caller) + of_small("second", second_caller);
}

/// Its one small block comes after so many others that a draw all but surely misses it.
std::string rare_facts() {
    for (int round = 0; round < 1'000'000; ++round) {
        void* volatile passing = std::malloc(200);
        std::free(passing);
    }
    void* volatile rare = std::malloc(8); // rare
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(rare) % (1 << 20) == 0;
    std::free(rare);
    return is_aligned ? "rare-aligned" : "";
}

} // namespace

int main(int argc, char** argv) {
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "refusing") {
        ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    }
    const auto find_facts = mode == "rare" ? rare_facts : huge_facts;
    const std::string facts = mode.empty() ? place_facts() : find_facts();
    std::ofstream("placements.txt", std::ios::app) << facts << '\n';
}
