// Cases for Memcheck's options, to be built with -O0.
#define _GNU_SOURCE
#include "cases.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>
#include <wchar.h>

static char *volatile held;
static volatile uint64_t seen;

static inline __attribute__((always_inline)) void poke(size_t offset) {
    held[offset] = 1;
}

static __attribute__((noinline)) void lose(size_t size) {
    held = malloc(size);
    held = NULL;
}

CASE(mixed) {
    held = malloc(10);
    for (int i = 0; i < 3; i++) poke(10);
    char copy[32];
    memcpy(copy, held, 21);
    write(open("/dev/null", O_WRONLY), held + 10, 1);
    free(held);
    free(held);
    held = malloc((size_t)-1);
    void *aligned;
    posix_memalign(&aligned, 64, 64);
    aligned = held = realloc(held, 5);
    aligned = NULL;
    lose(7);
    puts("done");
}

CASE(undefined) {
    held = malloc(8);
    if (held[0]) seen++;
    seen += (uint64_t) "ab"[held[1] & 1];
    held[7] = 0;
    printf("%d\n", strlen(held) < 8);
    write(open("/dev/null", O_WRONLY), held, 4);
    free(held);
}

// The C library's functions have several names, and some of those have versions.
CASE(library_leaks) {
    regex_t pattern;
    regcomp(&pattern, "a*b", 0);
    (void)regexec(&pattern, "ab", 0, NULL, 0);
    held = realpath("/", NULL);
    dlopen("libm.so.6", RTLD_NOW);
}

CASE(clean) {
    free(malloc(1));
}

CASE(leak) {
    lose(7);
}

CASE(overlaps) {
    char text[64] = "abcdefghijkl";
    wchar_t wide[16] = L"abcdef";
    memmove(text, text + 1, 4);
    memcpy(text, text, 4);
    memcpy(text, text + 4, 4);
    strncpy(text + 4, text, 4);
    strcpy(text + 32, text);
    memcpy(text, text + 3, 4);
    mempcpy(text + 3, text, 4);
    strcpy(text, text + 3);
    stpcpy(text, text + 1);
    strncpy(text + 1, text, 2);
    strncat(text, text + 1, 1);
    wcscpy(wide, wide + 1);
}

CASE(descriptors) {
    int kept = open("/dev/null", O_RDONLY), copy = dup(kept), pair[2];
    close(copy);
    close(copy);
    read(copy, pair, 1);
    fcntl(90, F_GETFD);
    close(91);
    write(92, "", 1);
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    close(pair[1]);
}

CASE(prints) {
    int length = VALGRIND_PRINTF("%d|%5s|%-4u|%04x|%lld|%c|%%|<&>\nsecond", -3, "ab", 7, 255,
                                 1LL << 40, 'z');
    VALGRIND_PRINTF(" line %d\n", length);
    VALGRIND_PRINTF_BACKTRACE("here %p\n", (void *)0xabc);
}

CASE(partial_load) {
    held = calloc(5, 1);
    seen = *(uint64_t *)held;
}

CASE(fills) {
    held = malloc(4);
    VALGRIND_MAKE_MEM_DEFINED(held, 4);
    printf("%02x %d ", held[3] & 0xff,
           (uintptr_t)held % 256 == 0 && (uintptr_t)malloc(4) % 256 == 0);
    free(held);
    VALGRIND_DISABLE_ERROR_REPORTING;
    printf("%02x\n", held[3] & 0xff);
    VALGRIND_ENABLE_ERROR_REPORTING;
}

// The first block is out of the default quarantine, and in use again, when it is read.
CASE(late_use) {
    char *first = malloc(900000);
    free(first);
    for (int i = 0; i < 30; i++) free(malloc(800000));
    held = calloc(900000, 1);
    seen = (uint64_t)first[0];
}

CASE(far_overrun) {
    char *blocks[64];
    for (int i = 0; i < 64; i++) blocks[i] = malloc(16);
    for (size_t offset = 128; offset < 256; offset++) blocks[0][offset] = 1;
}

CASE(interior) {
    uint64_t *block = calloc(5, 8);
    block[0] = 4;
    held = (char *)(block + 1);
}

CASE(empty_realloc) {
    printf("%d\n", (held = realloc(malloc(4), 0)) != NULL);
}

CASE(marked_page) {
    held = mmap((void *)0x30000000, 4096, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    VALGRIND_MAKE_MEM_NOACCESS(held, 16);
    poke(8);
}

CASE(two_callers) {
    lose(1);
    lose(2);
}

static void *overrun(void *unused) {
    held = malloc(1);
    poke(1);
    free(held);
    return unused;
}

CASE(family) {
    pthread_t thread;
    pthread_create(&thread, NULL, overrun, NULL);
    pthread_join(thread, NULL);
    if (!fork()) exit(overrun(NULL) != NULL);
    if (!fork()) execl("/bin/true", "true", NULL);
    while (wait(NULL) > 0) continue;
}

CASE(deep) {
    volatile char large[12 << 20];
    large[0] = 1;
    seen = (uint64_t)large[0];
}
