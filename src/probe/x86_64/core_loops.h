// How the loops that time an x86-64 core are written.
#pragma once

#include "base/asm_function.h"
#include "probe/key_loops.h"

// Most loops repeat their operation this often in an iteration, so that the loop's own branch adds
// only 1%. It is a multiple of the number of registers that independent operations take in turn.
#define REPEATS 96

// clang-format off
// Defines a TimedCode. Its memory is in %rbp, and it may change any register but that and %rbx.
#define CORE_LOOP(name, before, body, after) \
    TimedCode name; \
    ASM_FUNCTION(name, \
        ".irp r, rbx, rbp, r12, r13, r14, r15\n push %\\r\n .endr\n" \
        "mov %rdi, %rbx\n mov %rsi, %rbp\n" \
        before "\n" \
        ".p2align 6\n" \
        "9:" body "\n" \
        "dec %rbx\n jnz 9b\n" \
        after "\n" \
        ".irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n .endr\n" \
        "ret\n")

#define TIMES(count, code) ".rept " G_STRINGIFY(count) "\n" code "\n.endr\n"
#define REPEATED(code) TIMES(REPEATS, code)

// These repeat the code with \r standing for each of 12 general registers, or vector numbers.
#define ON_REGISTERS(code) TIMES(REPEATS / 12, \
    ".irp r, rax, rcx, rdx, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n" code "\n.endr")
#define ON_VECTORS(code) TIMES(REPEATS / 12, \
    ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n" code "\n.endr")
// clang-format on

// The keys that take more than one loop and its control; see core_searches.c.
double measure_window(Workbench *bench, const KeyLoop *row);
double measure_scheduler(Workbench *bench, const KeyLoop *row);
double measure_store_queue(Workbench *bench, const KeyLoop *row);
double measure_vector_size(Workbench *bench, const KeyLoop *row);
double measure_masked_fault(Workbench *bench, const KeyLoop *row);
// What a jump that is not in the target buffer takes beyond an operation of the row's `control`.
double measure_btb_miss(Workbench *bench, const KeyLoop *row);

// Those of front_end_loops.c.
double measure_near_targets(Workbench *bench, const KeyLoop *row);
double measure_far_branch(Workbench *bench, const KeyLoop *row);
double measure_op_cache(Workbench *bench, const KeyLoop *row);
double measure_decode(Workbench *bench, const KeyLoop *row);
double measure_history(Workbench *bench, const KeyLoop *row);
