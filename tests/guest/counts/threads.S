// Each thread has a cold core of its own, but they share the last level. The first thread loads 10
// lines and starts a second, and then both load those lines again: hits in the first, and misses
// of L1 and L2 in the second. So does the line of code that starts it. The branch that parts them is
// taken, and missed, in the second. Neither waits for the other, so no count depends on which runs when.
//
//              count            | missed
// conditional: 10 + 2 + 10 + 10 | 2 + 1 + 2 + 2
// direct:      1
//
//          count                                      | L1    | L2 | LLC | L1 TLB | walks
// fetches: 42 + 4 + (2 + 1 + 42 + 3) + (2 + 42 + 3)   | 2 + 2 | 4  | 3   | 2      | 2
// loads:   30                                         | 20    | 20 | 10  | 2      | 2
//
// not Cachegrind: its threads share one set of caches
#include "program.inc"
    begin 4096
    load_each 0, 64, 10
    mov $56, %eax               // clone
    mov $0x10900, %edi          // CLONE_THREAD, CLONE_SIGHAND, CLONE_VM
    xor %esi, %esi              // the same stack, which neither uses
    syscall
    test %eax, %eax
    jz second
    jmp first
    .balign 64
first:
    load_each 0, 64, 10
    exit                        // of this thread only
    .balign 64
second:
    load_each 0, 64, 10
    exit
