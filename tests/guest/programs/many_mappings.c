// many_mappings COUNT: maps that many pages, of which every other holds a function, and calls them
// all while a timer does too. Each is a mapping of its own, and all functions share their low bits.
#include "../cases/check.h"

static unsigned char **pages;
static int count;

static void tick(int number) {
    static int ticks;
    int i = ++ticks * 7919 % count / 2 * 2;
    CHECK(number == SIGALRM && call_code(pages[i]) == i);
    if (ticks < 2000) alarm_in_us(200);
}

static void map_function(int i) {
    pages[i] = map_pages(1, READ_WRITE);
    emit_return(pages[i], i);
    if (i % 2 == 0) CHECK(!mprotect(pages[i], PAGE, READ_EXECUTE));
}

static void call_all(void) {
    for (int i = 0; i < count; i += 2) CHECK(call_code(pages[i]) == i);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    count = (int)strtol(argv[1], NULL, 10);
    pages = calloc((size_t)count, sizeof *pages);
    for (int i = 0; i < count; i++) map_function(i);
    call_all();
    // The holes are filled again from the top, so other functions come to the same addresses.
    for (int i = 0; i < count; i += 3) CHECK(!munmap(pages[i], PAGE));
    for (int i = (count - 1) / 3 * 3; i >= 0; i -= 3) map_function(i);
    signal(SIGALRM, tick), alarm_in_us(200);
    for (int pass = 0; pass < 100; pass++) call_all();
    return pass();
}
