// Memcheck's client requests, and its rules for processes. What a case prints is what Memcheck's
// manual says that its requests return.
#define _GNU_SOURCE
#include "cases.h"

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/memcheck.h>

#define READ(address) (sink = *(volatile char *)(address)) // Valgrind drops a load that is not used
#define WRITE(address) (*(volatile char *)(address) = 1)
#define APART __attribute__((noinline)) static

static void *volatile held[4];
static volatile char sink;

static char *mapped(size_t size) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// Leaves no stale pointer on the stack or in a register.
APART void scrub(void) {
    OPAQUE(memset(OPAQUE((char[2048]){0}), 0, 2048));
    __asm__ volatile(
        ".irp r, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d\nxor %%\\r, %%\\r\n.endr"
        :
        :
        : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
}

APART void lose(size_t size) {
    OPAQUE(malloc(size));
}

CASE(moved_marks) {
    char *block = malloc(100), *pages = mapped(65536);
    VALGRIND_MAKE_MEM_NOACCESS(block + 50, 20);
    VALGRIND_MAKE_MEM_NOACCESS(pages + 50, 20);
    block = realloc(block, 200);
    pages = mremap(pages, 65536, 1 << 24, MREMAP_MAYMOVE);
    WRITE(block + 49), WRITE(block + 70), WRITE(pages + 49), WRITE(pages + 70);
    WRITE(block + 69); // out-of-bounds
    WRITE(pages + 50); // out-of-bounds
    free(block);
}

CASE(blocks) {
    char *arena = mapped(4096), *block = arena + 64;
    VALGRIND_MAKE_MEM_NOACCESS(arena, 4096);
    VALGRIND_MALLOCLIKE_BLOCK(block, 21, 8, 0);
    memset(block, 1, 21);
    WRITE(block + 21); // out-of-bounds
    READ(block - 1);   // out-of-bounds
    VALGRIND_RESIZEINPLACE_BLOCK(block, 21, 40, 8);
    WRITE(block + 39);
    VALGRIND_RESIZEINPLACE_BLOCK(block, 40, 10, 8);
    memset(block, 1, OPAQUE(11));                     // out-of-bounds
    VALGRIND_RESIZEINPLACE_BLOCK(block + 1, 9, 5, 8); // invalid-free
    VALGRIND_FREELIKE_BLOCK(block, 8);
    READ(block + 3);                   // use-after-free
    VALGRIND_FREELIKE_BLOCK(block, 8); // double-free
    VALGRIND_MALLOCLIKE_BLOCK(arena + 200, 30, 0, 0);
    VALGRIND_MALLOCLIKE_BLOCK(held[0] = arena + 300, 50, 0, 0);
    VALGRIND_FREELIKE_BLOCK(malloc(1), 0); // mismatched-free
}

// The first block points to the second, and both are lost. The superblock is no leak of its own.
CASE(pools) {
    char *pool = malloc(1000);
    VALGRIND_CREATE_MEMPOOL(held, 8, 0);
    VALGRIND_MAKE_MEM_NOACCESS(pool, 1000);
    for (int i = 0; i < 5; i++) VALGRIND_MEMPOOL_ALLOC(held, pool + 16 + 64 * i, 40);
    *(char **)(pool + 16) = pool + 80;
    WRITE(pool + 56); // out-of-bounds
    VALGRIND_MEMPOOL_FREE(held, pool + 144);
    READ(pool + 150);                       // use-after-free
    VALGRIND_MEMPOOL_FREE(held, pool + 20); // invalid-free
    VALGRIND_MEMPOOL_TRIM(held, pool, 260);
    READ(pool + 272); // use-after-free
    VALGRIND_MOVE_MEMPOOL(held, held + 1);
    VALGRIND_MEMPOOL_CHANGE(held + 1, pool + 208, pool + 500, 33);
    held[0] = pool + 500;
    printf("%u %u\n", VALGRIND_MEMPOOL_EXISTS(held), VALGRIND_MEMPOOL_EXISTS(held + 1));
    VALGRIND_MEMPOOL_ALLOC(held, pool + 600, 1); // unknown-pool
}

CASE(metapools) {
    char *arena = mapped(4096);
    VALGRIND_CREATE_MEMPOOL_EXT(held, 0, 0, VALGRIND_MEMPOOL_METAPOOL | VALGRIND_MEMPOOL_AUTO_FREE);
    VALGRIND_MEMPOOL_ALLOC(held, arena, 1000);
    for (int i = 1; i < 9; i++) VALGRIND_MALLOCLIKE_BLOCK(arena + 100 * i, 50, 0, 0);
    VALGRIND_MEMPOOL_FREE(held, arena);
    READ(arena + 310); // use-after-free
    VALGRIND_MEMPOOL_ALLOC(held, arena + 2000, 10);
    VALGRIND_DESTROY_MEMPOOL(held);
}

static char global[64];

CASE(marks) {
    char *block = calloc(1, 300), *huge = mapped(1 << 24);
    printf("%ld", (long)VALGRIND_MAKE_MEM_NOACCESS(block + 100, 3));
    READ(block + 99), READ(block + 103);
    READ(block + 102);                                                 // out-of-bounds
    memcpy(huge, block, OPAQUE(200));                                  // out-of-bounds
    write(open("/dev/null", O_WRONLY), block, 200);                    // out-of-bounds
    char *bad = (char *)VALGRIND_CHECK_MEM_IS_ADDRESSABLE(block, 300); // out-of-bounds
    printf(" %ld %ld", bad - block, (long)VALGRIND_CHECK_MEM_IS_DEFINED(block, 100));
    printf(" %u %u", VALGRIND_GET_VBITS(block, huge, 100), VALGRIND_GET_VBITS(block, huge, 101));
    VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(block, 300);
    READ(block + 101); // out-of-bounds
    VALGRIND_MAKE_MEM_UNDEFINED(block + 100, 3);
    memset(block, 0, OPAQUE(300));
    free(block);
    VALGRIND_MAKE_MEM_DEFINED(block, 1);
    READ(block);
    VALGRIND_MAKE_MEM_NOACCESS(huge + 5, 1 << 23);
    READ(huge + 4), READ(huge + 5 + (1 << 23));
    READ(huge + (1 << 22)); // out-of-bounds
    munmap(huge, 1 << 24);
    READ(mmap(huge, 1 << 24, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) + 100);
    VALGRIND_MAKE_MEM_NOACCESS(global + 8, 8);
    WRITE(global + 9); // out-of-bounds
    long handle = VALGRIND_CREATE_BLOCK(global, 64, "table");
    printf(" %ld %ld", handle, (long)VALGRIND_DISCARD(handle));
    printf(" %ld\n", (long)VALGRIND_DISCARD(handle));
}

static jmp_buf way_out;

APART void use_stack_marks(int marks, int jumps) {
    char buffer[64] = "";
    if (marks) VALGRIND_MAKE_MEM_NOACCESS(buffer, 64);
    if (marks) READ(buffer + 5); // out-of-bounds
    if (!marks) READ(OPAQUE((char *)buffer) + 5);
    if (jumps) longjmp(way_out, 1);
}

// A mark ends with its frame, also when the same function is called again from the same place.
CASE(stack_marks) {
    for (int i = 0; i < OPAQUE(2); i++) use_stack_marks(!i, OPAQUE(0));
    if (!setjmp(way_out)) use_stack_marks(OPAQUE(1), OPAQUE(1));
    use_stack_marks(OPAQUE(0), OPAQUE(0));
    scrub();
}

static void *use_muting(void *block) {
    READ(block + 11); // out-of-bounds
    return NULL;
}

CASE(muting) {
    char *block = malloc(10);
    pthread_t thread;
    VALGRIND_DISABLE_ERROR_REPORTING;
    VALGRIND_DISABLE_ERROR_REPORTING;
    VALGRIND_ENABLE_ERROR_REPORTING;
    READ(block + 10);
    pthread_create(&thread, NULL, use_muting, block);
    pthread_join(thread, NULL);
    VALGRIND_ENABLE_ERROR_REPORTING;
    printf("%u", VALGRIND_COUNT_ERRORS);
    VALGRIND_DISABLE_ADDR_ERROR_REPORTING_IN_RANGE(block + 10, 2);
    READ(block + 10);
    VALGRIND_ENABLE_ADDR_ERROR_REPORTING_IN_RANGE(block + 10, 2);
    for (int i = 0; i < OPAQUE(3); i++) READ(block + 10); // out-of-bounds
    printf(" %u\n", VALGRIND_COUNT_ERRORS);
    free(block);
}

static void print_counts(void) {
    unsigned long bytes[4], blocks[4];
    VALGRIND_COUNT_LEAKS(bytes[0], bytes[1], bytes[2], bytes[3]);
    VALGRIND_COUNT_LEAK_BLOCKS(blocks[0], blocks[1], blocks[2], blocks[3]);
    for (int i = 0; i < 4; i++) printf("%lu/%lu ", bytes[i], blocks[i]);
    printf("%u\n", VALGRIND_COUNT_ERRORS);
}

APART void start_searches(void) {
    setvbuf(stdout, NULL, _IONBF, 0);
    held[0] = malloc(100);
    held[1] = (char *)OPAQUE(malloc(200)) + 50;
    lose(10);
}

CASE(searches) {
    start_searches(), scrub();
    VALGRIND_DO_QUICK_LEAK_CHECK;
    print_counts();
    lose(20), scrub();
    VALGRIND_DO_ADDED_LEAK_CHECK;
    print_counts();
    free((char *)held[1] - 50), held[1] = NULL;
    VALGRIND_DO_CHANGED_LEAK_CHECK;
    print_counts();
    VALGRIND_DO_LEAK_CHECK;
    print_counts();
}

// Marks random ranges, keeps its own copy of them, and returns how many errors that copy predicts.
static unsigned try_random_marks(char *memory, size_t size) {
    static char is_forbidden[200000];
    unsigned expected = 0;
    memset(is_forbidden, 0, size);
    for (int round = 0; round < 3000; round++) {
        size_t length = rand() % (round % 50 ? 150 : size - 300), start = rand() % (size - length);
        int forbids = rand() % 2;
        if (forbids) VALGRIND_MAKE_MEM_NOACCESS(memory + start, length);
        if (!forbids) VALGRIND_MAKE_MEM_DEFINED(memory + start, length);
        memset(is_forbidden + start, forbids, length);
        size_t at = (rand() % 2 ? start : start + length) + rand() % 200 - 100;
        if (at > size - 8) continue;
        *(volatile long *)(memory + at) = 0;
        expected += memchr(is_forbidden + at, 1, 8) != NULL;
    }
    return expected;
}

CASE(random_marks) {
    unsigned expected = try_random_marks(mapped(200000), 200000);
    expected += try_random_marks(held[0] = malloc(200000), 200000);
    printf("%u %u\n", expected, VALGRIND_COUNT_ERRORS);
}

// Allocates and frees at random. A free of a place that has no block is an error.
CASE(random_blocks) {
    static char is_live[3000];
    char *arena = mapped(64 * sizeof is_live);
    unsigned expected = 0, live_count = 0;
    VALGRIND_CREATE_MEMPOOL(held, 0, 0);
    for (int round = 0; round < 20000; round++) {
        int index = 1 + rand() % (sizeof is_live - 1), frees = is_live[index] || rand() % 10 == 0;
        if (frees) VALGRIND_MEMPOOL_FREE(held, arena + 64 * index);
        if (!frees) VALGRIND_MEMPOOL_ALLOC(held, arena + 64 * index, 10);
        expected += frees && !is_live[index];
        live_count += !frees - is_live[index];
        is_live[index] = !frees;
    }
    printf("%u %u %u\n", expected, VALGRIND_COUNT_ERRORS, live_count);
}

static void in_child(void (*test)(void), void (*end)(int)) {
    fflush(stdout);
    int status;
    if (!fork()) test(), scrub(), end(0);
    wait(&status);
    printf("%d ", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
}

static void passes(void) {}

APART void leaks(void) {
    lose(40);
}

static void overruns(void) {
    char *block = malloc(40);
    WRITE(OPAQUE(block) + 40);
    free(block);
}

static void crashes(void) {
    READ(OPAQUE((char *)8));
}

static void prints(void) {
    printf("never flushed");
}

static void asks_too_much(void) {
    OPAQUE(malloc(OPAQUE(-1L)));
}

static void writes_nothing(void) {
    write(1, OPAQUE((char *)8), 1);
}

CASE(leak) {
    leaks(), scrub();
}

// The last child inherits its parent's error.
CASE(children) {
    in_child(passes, exit);
    in_child(leaks, exit);
    in_child(overruns, _exit);
    in_child(crashes, exit);
    in_child(prints, _exit);
    in_child(asks_too_much, exit);
    in_child(writes_nothing, exit);
    overruns();
    in_child(passes, exit);
}

static void *overruns_often(void *unused) {
    for (int i = 0; i < 5000; i++) overruns();
    return unused;
}

// The host reads each thread's errors apart from the question.
CASE(errors_of_threads) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, overruns_often, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    printf("%u\n", VALGRIND_COUNT_ERRORS);
}

// A child inherits its parent's leak.
CASE(inherited_leak) {
    leaks();
    in_child(passes, exit);
}
