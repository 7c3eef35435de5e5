// much_code SHAPE COUNT: generates that many functions and calls each once, or makes that many
// mappings.
//
//     packed       functions side by side, each below the one before
//     rewritten    functions that replace each other at one address
//     pages        functions that each begin a page
//     mappings     no code, but pages whose protection differs from their neighbours'
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BYTES = 4096, FUNCTION_BYTES = 16, ANY_USE = PROT_READ | PROT_WRITE | PROT_EXEC };

static unsigned char *map(size_t size_bytes, int protection) {
    void *memory = mmap(NULL, size_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) abort();
    return memory;
}

// Writes `mov $value, %eax; ret`, and calls it.
static int generate_and_call(unsigned char *code, int value) {
    code[0] = 0xb8;
    memcpy(code + 1, &value, sizeof value);
    code[5] = 0xc3;
    return ((int (*)(void))code)();
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const char *shape = argv[1];
    size_t count = strtoul(argv[2], NULL, 10);
    unsigned char *room = map(count * FUNCTION_BYTES, ANY_USE);
    long sum = 0;
    for (size_t i = count; i-- > 0;) {
        if (strcmp(shape, "packed") == 0)
            sum += generate_and_call(room + i * FUNCTION_BYTES, (int)i);
        if (strcmp(shape, "rewritten") == 0) sum += generate_and_call(room, (int)i);
        if (strcmp(shape, "pages") == 0) sum += generate_and_call(map(PAGE_BYTES, ANY_USE), (int)i);
        if (strcmp(shape, "mappings") == 0)
            sum += *map(PAGE_BYTES, i % 2 ? PROT_READ : PROT_READ | PROT_WRITE);
    }
    printf("%ld\n", sum);
    return 0;
}
