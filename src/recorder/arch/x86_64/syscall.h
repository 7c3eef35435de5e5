// The system call instruction, for linux/sys.h. A failure is a negated errno.
#pragma once

// In switch.S. Its one instruction is exempt from the program's filters: see linux/seccomp.h.
long own_syscall(long number, long a, long b, long c, long d, long e, long f);

static inline long filtered_syscall(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}
