// Replaces its hot code with a copy at the same address, as programs do to get huge pages, and then
// runs that for argv[2] rounds. argv[1] is "remap", "memfd", or "new" for other code in its place.
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, ALL = PROT_READ | PROT_WRITE | PROT_EXEC };

void churn(int rounds);
__asm__(".text; .balign 4096; .type churn, @function\n"
        "churn: nop; nop; dec %edi; jnz churn; ret; .size churn, . - churn; .balign 4096");

int main(int argc, char **argv) {
    static char saved[PAGE];
    memcpy(saved, (void *)churn, PAGE);
    if (strcmp(argv[1], "new") == 0) memcpy(saved, "\x66\x90", 2);
    if (strcmp(argv[1], "memfd") == 0) {
        int fd = memfd_create("text", 0);
        if (write(fd, saved, PAGE) != PAGE) return 1;
        if (mmap((void *)churn, PAGE, ALL, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) return 1;
    } else {
        memcpy(mmap((void *)churn, PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
               saved, PAGE);
    }
    if (argc > 3 && write(STDOUT_FILENO, "\n", 1) != 1) return 1; // it may be attached to now
    churn(atoi(argv[2]));
    return 0;
}
