// Maps a new buffer for each piece of work, so the kernel clears new pages each time. malloc does
// the same for large blocks. The fix keeps one buffer.
#include "example.h"

#include <sys/mman.h>

enum { BYTES = 1 << 20, PIECES = 20, LINE_BYTES = 64 };

KERNEL long work(char *buffer, int piece) {
    for (int i = 0; i < BYTES; i += LINE_BYTES) buffer[i] = (char)piece; // slow
    BARRIER();
    return buffer[BYTES / 2];
}

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 40);
    char *buffer = NULL;
    long sum = 0;
    for (int piece = 0; piece < PIECES * choice.rounds; piece++) {
        if (!buffer || !choice.is_fixed)
            buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (buffer == MAP_FAILED) return 1;
        sum += work(buffer, piece);
        if (!choice.is_fixed) munmap(buffer, BYTES);
    }
    printf("%ld\n", sum);
    return 0;
}
