// Uses blocks in the ways that DHAT counts. Each case has blocks of its own, so a site stands for
// one. Compile it with -O0 -fno-builtin.
#define _GNU_SOURCE
#include <fcntl.h>
#include <immintrin.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wchar.h>

static volatile long sink;

static char *text(const char *letters) {
    return strcpy(malloc(64), letters);
}

static wchar_t *wide(const wchar_t *letters) {
    return wcscpy(malloc(128), letters);
}

#define CASE(name, ...)                                                                            \
    __attribute__((constructor)) static void case_##name(void) {                                   \
        char *a = text("the quick brown fox jumps"), *b = text("the quick brown cat");             \
        __VA_ARGS__;                                                                               \
        free(a), free(b);                                                                          \
    }
#define CALL(name, ...) CASE(name, sink = (long)name(__VA_ARGS__))
#define WIDE_CALL(name, ...)                                                                       \
    CASE(name, wchar_t *c = wide(L"quick fox"), *d = wide(L"quick cat");                           \
         sink = (long)name(__VA_ARGS__); free(c); free(d))

CALL(strlen, a)
CALL(strnlen, a, 7)
CALL(strchr, a, 'b')
CALL(strchrnul, a, 'z')
CALL(strrchr, a, 'q')
CALL(memchr, a, 'k', 20)
CALL(memrchr, a, 'k', 20)
CALL(rawmemchr, a, 'k')
CALL(strcmp, a, b)
CALL(strncmp, a, b, 9)
CALL(strcasecmp, a, b)
CALL(strncasecmp, a, b, 30)
CALL(memcmp, a, b, 30)
CALL(memcpy, a, b, 19)
CALL(memmove, a, a + 3, 19)
CALL(mempcpy, a, b, 19)
CALL(memset, a, 0, 37)
CALL(strcpy, a, b)
CALL(stpcpy, a, b)
CALL(strncpy, a, b, 40)
CALL(stpncpy, a, b, 40)
CALL(strcat, a, b)
CALL(strncat, a, b, 5)
CALL(strspn, a, b)
CALL(strcspn, a, b + 16)
CALL(strpbrk, a, b + 10)
CASE(strstr, b[15] = 0; sink = (long)strstr(a, b + 10))
CASE(equal_strings, sink = strcmp(a + 25, b + 19); sink = strncmp(a + 25, b + 19, 5);
     sink = memcmp(a, b, 13))
CASE(short_limits, strncpy(a, b, 5); stpncpy(a, b, 5); strncat(a, b, 30); sink = strnlen(b, 40))
CASE(different_strings, sink = strncmp(a, b, 30); sink = memcmp(a + 1, b + 1, 30))
WIDE_CALL(wcslen, c)
WIDE_CALL(wcschr, c, L'f')
WIDE_CALL(wcsrchr, c, L'f')
WIDE_CALL(wcscmp, c, d)
WIDE_CALL(wcsncmp, c, d, 8)
WIDE_CALL(wmemchr, c, L'f', 9)

CASE(sizes, sink = a[1] + *(short *)(a + 3) + *(int *)(a + 6) + *(long *)(a + 13); b[63] = 1)
CASE(vectors, _mm_storeu_si128((void *)(b + 5), _mm_loadu_si128((void *)(a + 41))))
CASE(modifies, __asm__ volatile("incl (%0)" ::"r"(a) : "memory"))
CASE(atomics, __sync_fetch_and_add((int *)a, 1); __sync_lock_test_and_set((long *)a + 1, 1);
     __sync_val_compare_and_swap((int *)b, 1, 2))
CASE(repeats, char *to = a, *from = b; long count = 5;
     __asm__ volatile("rep movsl"
                      : "+D"(to), "+S"(from), "+c"(count)::"memory"))
CASE(scans, char *at = a; long count = -1; __asm__ volatile("repne scasb"
                                                            : "+D"(at), "+c"(count)
                                                            : "a"(0)
                                                            : "memory", "cc"))
CASE(kept_registers,
     __asm__ volatile("mov %0, %%r10; mov $3, %%r11d; addw $1, (%%r10,%%r11,2)" ::"r"(a)
                      : "r10", "r11", "memory", "cc"))
CASE(kernel, int file = open(strcpy(b, "/dev/zero"), O_RDWR);
     sink = read(file, a, 50) + write(file, a, 9))
CASE(resized, a = realloc(a, 3000); a[2999] = 1; a = realloc(a, 10))
CASE(large, char *c = calloc(100000, 1); for (int i = 0; i < 100000; i += 7) c[i]++;
     memset(c, 1, 99999); free(c))
CASE(empty, free(malloc(0)))
CASE(
    mixed, for (int size = 1; size < 5000; size += 13) {
        char *c = malloc(size);
        c[size - 1] = c[0] = 1;
        free(c);
    })

int main(void) {}
