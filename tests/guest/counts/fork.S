// A child starts on a cold core of its own, and none of its parent's work is counted twice. Parent
// and child each load 10 lines; the branch that parts them is taken, and missed, in the child. The
// fork flushes the parent's TLBs, so it misses its page of code again.
//
//              count       | missed
// conditional: 10 + 2 + 10 | 2 + 1 + 2
// direct:      1
//
//          count                               | L1    | L2 | LLC | L1 TLB | walks
// fetches: 42 + 2 + (2 + 6 + 3) + (2 + 42 + 3) | 2 + 2 | 4  | 4   | 3      | 3
// loads:   20                                  | 20    | 20 | 20  | 2      | 2
//
// not Cachegrind: its child inherits the counts
#include "program.inc"
    begin 4096
    load_each 0, 64, 10
    mov $57, %eax               // fork
    syscall
    test %eax, %eax
    jz child
    jmp parent
    .balign 64
parent:
    mov %eax, %edi
    mov $61, %eax               // wait4
    xor %esi, %esi
    xor %edx, %edx
    syscall
    exit
    .balign 64
child:
    load_each 0, 64, 10
    exit
