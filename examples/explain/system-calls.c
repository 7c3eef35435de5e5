// Flushes a log after each line. The fix lets the stream's buffer fill.
#include "example.h"

enum { LINES = 20000 };

int main(int argc, char **argv) {
    Choice choice = read_choice(argc, argv, 50);
    FILE *log = fopen("/dev/null", "w");
    if (!log) return 1;
    for (int i = 0; i < LINES * choice.rounds; i++) {
        fputs("a line of the log\n", log);
        if (!choice.is_fixed) fflush(log); // slow
    }
    printf("%d\n", fclose(log));
    return 0;
}
