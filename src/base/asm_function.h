// A whole function in assembly, for code whose every instruction matters.
#pragma once

// Defines the global function `name`, which starts a cache line. `body` is a string literal.
#define ASM_FUNCTION(name, body)                                                                   \
    __asm__(".pushsection .text\n.p2align 6\n.globl " #name "\n.type " #name ", %function\n" #name \
            ":\n" body ".size " #name ", . - " #name "\n.popsection")
