// work_and_leak: runs ten million instructions in the loop of hot(), and loses a block of 77 bytes.
#include <stdlib.h>

__attribute__((noinline)) static void hot(void) {
    long turns = 5000000;
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns));
}

int main(void) {
    void *volatile block = malloc(77);
    block = NULL;
    hot();
    return block != NULL;
}
