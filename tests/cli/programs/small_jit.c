// A runtime in miniature. It compiles `count` five times, the last at the address of the first, and
// then puts `other` where the second was. Each is called once from `caller`, for argv[1] rounds.
// The jitdump file is in the current folder; with a second argument, its lines are as node 20
// writes them: shifted, and with other bytes for the file's name.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static FILE *dump;
static uint64_t shift;

#define PUT(type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, dump)

static void put_line(const char *address, uint32_t line) {
    PUT(uint64_t, (uintptr_t)address + shift);
    PUT(uint32_t, line, 0);
    fwrite(shift ? "\1\0junk\2" : "/app.js", 8, 1, dump);
}

// The code's first instruction is on this line, and the rest on the next.
static void compile(char *at, const char *name, const char *code, uint32_t size, uint32_t line) {
    memcpy(at, code, size);
    PUT(uint32_t, 2, 32 + 2 * 24, 0, 0);
    PUT(uint64_t, (uintptr_t)at, 2);
    put_line(at, line);
    put_line(at + 2, line + 1);
    PUT(uint32_t, 0, 56 + strlen(name) + 1 + size, 0, 0, 0, 0);
    PUT(uint64_t, (uintptr_t)at, (uintptr_t)at, size, 0);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, size, 1, dump);
    fflush(dump);
}

int main(int argc, char **argv) {
    char path[64], *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sprintf(path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        return 1;
    shift = argc > 2 ? 64 : 0;
    PUT(uint32_t, 0x4a695444, 1, 40, 0, 0, getpid(), 0, 0, 0, 0);
    // push %rbp; nop; mov %rsp,%rbp; call *%rsi; pop %rbp; ret
    compile(memory, "JS:*caller /app.js:1:1", "\x55\x90\x48\x89\xe5\xff\xd6\x5d\xc3", 9, 2);
    void (*caller)(int, char *) = (void *)memory;
    for (int version = 0; version < 5; version++) {
        char *at = memory + 256 * (1 + version % 4);
        // 1: dec %edi; jnz 1b; ret
        compile(at, version % 2 ? "JS:+count /app.js:9:1" : "JS:*count /app.js:9:1",
                "\xff\xcf\x75\xfc\xc3", 5, 10);
        caller(atoi(argv[1]), at);
    }
    usleep(500000); // for the samples so far to be read
    // 1: dec %edi; jg 1b; ret $0
    compile(memory + 512, "JS:*other /app.js:19:1", "\xff\xcf\x7f\xfc\xc2\0\0", 7, 20);
    caller(atoi(argv[1]), memory + 512);
    return 0;
}
