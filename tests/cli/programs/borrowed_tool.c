// Stands for a tool such as sh or git in a root that has no library where one would be looked for.
// It runs the program of its own name from /borrowed, with the loader and the libraries there.
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARIES "/borrowed/lib/x86_64-linux-gnu"

int main(int argc, char **argv) {
    enum { LOADER_WORDS = 4 };
    char program[256];
    snprintf(program, sizeof program, "/borrowed/bin/%s", program_invocation_short_name);
    char *words[LOADER_WORDS + argc];
    words[0] = LIBRARIES "/ld-linux-x86-64.so.2";
    words[1] = "--library-path";
    words[2] = LIBRARIES;
    words[3] = program;
    memcpy(words + LOADER_WORDS, argv + 1, (size_t)argc * sizeof *argv);
    execv(words[0], words);
    perror(words[0]);
    return 127;
}
