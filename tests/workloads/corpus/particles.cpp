// Sums one member of large structs. The fix keeps that member in an array of its own.
#include "corpus.h"

#include <vector>

struct Particle {
    double position[3];
    double velocity[3];
    double mass;
    char label[LABEL];
};

struct Mass {
    double mass;
};

template <class Element> KERNEL double total_mass(const std::vector<Element>& elements) {
    double total = 0;
    for (const Element& element : elements) {
        total += element.mass;
    }
    return total;
}

template <class Element> double run(const std::vector<Element>& elements) {
    double total = 0;
    for (int pass = 0; pass < 160; ++pass) {
        keep(elements.data());
        total += total_mass(elements);
    }
    return total;
}

int main(int argc, char** argv) {
    const std::vector<Particle> particles(600'000);
    printf("%g\n", argc > 1 ? run(std::vector<Mass>(particles.size())) : run(particles));
}
