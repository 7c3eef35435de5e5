// A program of several cases, of which its first argument names one. "each" runs them all, each
// in a process of its own.
#pragma once

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_CASES 64

static struct {
    const char *name;
    void (*run)(void);
} cases[MAX_CASES];
static int case_count;

#define CASE(title)                                                                                \
    __attribute__((noinline)) static void title(void);                                             \
    __attribute__((constructor)) static void add_##title(void) {                                   \
        cases[case_count].name = #title;                                                           \
        cases[case_count++].run = title;                                                           \
    }                                                                                              \
    static void title(void)

// The compiler must take the value as used, and as changed.
#define OPAQUE(value)                                                                              \
    ({                                                                                             \
        AUTO opaque = (value);                                                                     \
        __asm__ volatile("" : "+r"(opaque) : : "memory");                                          \
        opaque;                                                                                    \
    })
#ifdef __cplusplus
#define AUTO auto
#else
#define AUTO __auto_type
#endif

static int run_each(void) {
    for (int i = 0, status = 0; i < case_count; i++) {
        if (fork() == 0) {
            cases[i].run();
            _exit(0);
        }
        if (wait(&status) < 0 || WIFSIGNALED(status)) return 98;
    }
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "each") == 0) return run_each();
    for (int i = 0; argc > 1 && i < case_count; i++) {
        if (strcmp(argv[1], cases[i].name) != 0) continue;
        cases[i].run();
        return 0;
    }
    return 99;
}
