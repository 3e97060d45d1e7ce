// A filter down the columns of a small image whose rows lie a power of two apart. The fix pads the rows.
#include "corpus.h"

enum { rows = 400, columns = 256 };

KERNEL void smooth(int* image, size_t pitch) {
    for (size_t column = 0; column < columns; ++column) {
        int above = 0;
        for (size_t row = 0; row < rows; ++row) {
            const int own = image[row * pitch + column];
            image[row * pitch + column] = own + above;
            above = own & 1;
        }
    }
}

int main(int argc, char** argv) {
    const size_t pitch = argc > 1 ? PITCH + 16 : PITCH;
    int* const image = pages(rows * pitch * sizeof(int), HUGE);
    for (int pass = 0; pass < 600; ++pass) {
        smooth(image, pitch);
    }
    printf("%d\n", image[1]);
}
