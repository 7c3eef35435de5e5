// What each kind of instruction loads and stores. A * marks the first touch of a line.
//
//          count  | L1   | L2   | LLC  | L1 TLB | walks
// fetches: 26 + 3 | CODE | CODE | CODE | 1      | 1
// loads:   14     | 7    | 7    | 7    | 2      | 2
// stores:  13     | 5    | 5    | 5    | 1      | 1
//
// not Cachegrind: it has its own ways with locked instructions, clflush and the x87
#include "program.inc"
    begin 4 * 4096
    mov $data, %ebx
    lea 1024(%rbx), %rsp
    mov (%rbx), %rax            // load *, on a new page
    mov %rax, 64(%rbx)          // store *
    add %rax, 128(%rbx)         // load *, store
    cmp %rax, 128(%rbx)         // load
    cmovnz 192(%rbx), %rax      // load *, though nothing moves
    xchg %rax, (%rbx)           // load, store
    lock cmpxchg %rcx, (%rbx)   // load, store
    setz 256(%rbx)              // store *
    push %rax                   // store *
    pushq (%rbx)                // load, store
    popq 320(%rbx)              // load, store *
    mov %rsp, %rbp
    leave                       // load
    movups 376(%rbx), %xmm0     // load, load *
    fldt 448(%rbx)              // load *
    fstpt 440(%rbx)             // store, store
    mov 4095(%rbx), %ax         // load *, load * on a new page
    mov %eax, 4094(%rbx)        // store, store: the same two lines
    movb $1, 8192(%rbx)         // store *, on a new page
    prefetcht0 64(%rbx)         // no load; test_prefetching.py has those of absent lines
    prefetchw 256(%rbx)
    lea 12288(%rbx), %rax
    nopl 12288(%rbx)
    clflush 12288(%rbx)
    exit
