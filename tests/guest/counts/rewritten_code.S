// Code is counted as it was when it ran: first four nops, then one nop of four bytes. The store
// finds the line in the L2, and the page in the L2 TLB. The mprotect flushes that page from the
// TLBs, so it is fetched with two walks.
//
//          count | missed
// direct:  2
// returns: 2     | 0
//
//          count                         | L1 | L2 | LLC | L1 TLB | walks
// fetches: 6 + (1 + 5) + 1 + (1 + 2) + 3 | 1  | 1  | 1   | 2      | 2
// loads:   2                             | 0  | 0  | 0   | 0      | 0
// stores:  3                             | 2  | 1  | 1   | 2      | 1
//
// not Cachegrind: it does not notice the change
#include "program.inc"
    begin 4096
    mov $10, %eax               // mprotect
    mov $_start, %edi
    mov $4096, %esi
    mov $7, %edx
    syscall
    mov $data + 4096, %esp
    call 1f
    movl $0x00401f0f, 1f(%rip)
    call 1f
    exit
1:  .byte 0x90, 0x90, 0x90, 0x90
    ret
