// The keys of an x86-64 core. A latency's loop is one chain of operations, and an interval's loop
// has operations that do not depend on each other.
#include "probe/x86_64/core_loops.h"

// clang-format off
// Every vector register holds 1.0000001 as a double. Unlike 1 it gives a divider no short cut, and
// no loop runs for long enough to leave the normal numbers.
#define NEARLY_ONE "movabs $0x3ff000001ad7f29b, %rax\n" \
    ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12\n movq %rax, %xmm\\r\n .endr"

// A division's time depends on its width and on the length of its quotient. So half of these have
// 32 bits and half have 64, and each quotient has 20 bits. `join` puts the dividend in %rax.
#define DIVISION_OPERANDS "mov $0x40000000, %r8d\n mov $1009, %r9d\n" \
    "movabs $0x10000000000, %r10\n mov $1000003, %r11d\n xor %eax, %eax"
#define DIVISIONS(join) TIMES(REPEATS / 2, \
    join " %r8d, %eax\n xor %edx, %edx\n div %r9d\n" \
    join " %r10, %rax\n xor %edx, %edx\n div %r11")

// Compilers copy and clear structures with these. The two arrays are at different places in their
// pages, or a load could be taken for an earlier store's.
#define COPY(words) "mov %rbp, %rsi\n lea 10240(%rbp), %rdi\n mov $" #words ", %ecx\n rep movsq\n"
#define CLEAR(words) "mov %rbp, %rdi\n mov $" #words ", %ecx\n rep stosq\n"

CORE_LOOP(add_chain, "", REPEATED("add %rbx, %rax"), "");
CORE_LOOP(forward_chain, "", REPEATED("mov (%rbp), %rax\n add %rbx, %rax\n mov %rax, (%rbp)"), "");
CORE_LOOP(vector_forward_chain, "", REPEATED("movdqa %xmm0, (%rbp)\n movdqa (%rbp), %xmm0"), "");
CORE_LOOP(failed_forward_chain, "", REPEATED("mov %eax, (%rbp)\n mov (%rbp), %rax"), "");
CORE_LOOP(load_chain, "mov %rbp, %rax\n mov %rax, (%rax)\n mfence", REPEATED("mov (%rax), %rax"), "");
CORE_LOOP(split_load_chain, "lea 60(%rbp), %rax\n mov %rax, (%rax)\n mfence", REPEATED("mov (%rax), %rax"), "");
CORE_LOOP(divide_chain, DIVISION_OPERANDS, DIVISIONS("or"), "");
// Some cores take longer for a scale, and others for three parts.
CORE_LOOP(address_chain, "", TIMES(REPEATS / 2, "lea (%rax,%rbx,4), %rax\n lea 1(%rax,%rbx), %rax"), "");
CORE_LOOP(word_multiply_chain, "", REPEATED("pmulld %xmm12, %xmm0"), "");
CORE_LOOP(vector_chain, "", REPEATED("paddd %xmm12, %xmm0"), "");
CORE_LOOP(float_add_chain, NEARLY_ONE, REPEATED("addsd %xmm12, %xmm0"), "");
CORE_LOOP(float_multiply_chain, NEARLY_ONE, REPEATED("mulsd %xmm12, %xmm0"), "");
CORE_LOOP(float_divide_chain, NEARLY_ONE, REPEATED("divsd %xmm12, %xmm0"), "");
CORE_LOOP(locked_adds, "", REPEATED("lock addq $1, (%rbp)"), "");
CORE_LOOP(short_strings, "", TIMES(4, COPY(8) CLEAR(8)), "");
CORE_LOOP(fences, "", TIMES(8, "mfence"), "");

// No kind of unit limits this mixture, so the width of the core does.
CORE_LOOP(mixed_instructions, "", TIMES(REPEATS / 12,
    "add %rbp, %rax\n mov (%rbp), %r8d\n add %rbp, %rcx\n mov %ebp, %r9d\n"
    "pand %xmm12, %xmm0\n add %rbp, %rdx\n mov 8(%rbp), %r10d\n xor %r11d, %r11d\n"
    "add %rbp, %rsi\n mov %ebp, %r12d\n add %rbp, %rdi\n pand %xmm12, %xmm1"), "");
CORE_LOOP(adds, "", ON_REGISTERS("add %rbp, %\\r"), "");
CORE_LOOP(multiplies, "", ON_REGISTERS("imul %rbp, %\\r"), "");
CORE_LOOP(divides, DIVISION_OPERANDS, DIVISIONS("mov"), "");
CORE_LOOP(vector_adds, "", ON_VECTORS("paddd %xmm12, %xmm\\r"), "");
CORE_LOOP(word_multiplies, "", ON_VECTORS("pmulld %xmm12, %xmm\\r"), "");
CORE_LOOP(float_multiplies, NEARLY_ONE, ON_VECTORS("mulsd %xmm12, %xmm\\r"), "");
CORE_LOOP(float_divides, NEARLY_ONE, ON_VECTORS("divsd %xmm12, %xmm\\r"), "");
CORE_LOOP(loads, "", TIMES(REPEATS / 8, ".irp at, 0, 8, 16, 24, 32, 40, 48, 56\n mov \\at(%rbp), %rax\n .endr"), "");
CORE_LOOP(stores, "", TIMES(REPEATS / 8, ".irp at, 0, 8, 16, 24, 64, 72, 80, 88\n mov %rax, \\at(%rbp)\n .endr"), "");
// With the loop's own branch, 32 are taken. Some cores are quicker with the few of a tiny loop.
CORE_LOOP(jumps, "", TIMES(31, "jmp 1f\n .p2align 5\n 1:"), "");
CORE_LOOP(empty_loop, "", "", "");
CORE_LOOP(calls, "jmp 9f\n .p2align 6\n 1: ret", TIMES(8, "call 1b\n .p2align 4"), "");
// Two handlers of an interpreter run in the order 1, 1, 2, 2. So each one's jump has two targets.
#define HANDLER(label) ".p2align 6\n" #label ": add $64, %cl\n movzbl %cl, %edx\n dec %rbx\n jz 3f\n jmp *(%rbp,%rdx)\n"
CORE_LOOP(dispatches,
    "xor %ecx, %ecx\n lea 1f(%rip), %rax\n mov %rax, (%rbp)\n mov %rax, 64(%rbp)\n"
    "lea 2f(%rip), %rax\n mov %rax, 128(%rbp)\n mov %rax, 192(%rbp)",
    HANDLER(1) HANDLER(2) "3: inc %rbx", "");
CORE_LOOP(copy_2k, "", COPY(256), "");
CORE_LOOP(copy_8k, "", COPY(1024), "");
// clang-format on

enum { LINES_FROM_2K_TO_8K = 2 * (8192 - 2048) / 64 }; // those read and those written

// The model charges a string instruction's lines apart from its latency.
static double measure_string(Workbench *bench, const KeyLoop *row) {
    const double mean_lines = 1.5; // a short copy has two, and a clear one
    const KeyLoop line = {.code = copy_8k, .control = copy_2k, .operations = LINES_FROM_2K_TO_8K};
    return key_loop_measure_code(bench, row) - mean_lines * key_loop_measure_code(bench, &line);
}

#define TIMED(key, code, control, operations)                                                      \
    { key, PROBE_CORE, 0.1, key_loop_measure_code, code, control, operations }

const KeyLoop core_key_loops[] = {
    {"cost.btb_miss", PROBE_BRANCH, 0.1, measure_btb_miss, NULL, jumps, 32},
    {"btb.near_entries", PROBE_BRANCH, 0.2, .measure = measure_near_targets},
    {"interval.far_branch", PROBE_BRANCH, 0.1, .measure = measure_far_branch},
    {"predictor.history3", PROBE_BRANCH, 0.25, .measure = measure_history},
    {"core.op_cache", PROBE_CORE, 0.15, .measure = measure_op_cache},
    {"interval.decode", PROBE_CORE, 0.1, .measure = measure_decode},
    {"core.window", PROBE_CORE, 0.1, .measure = measure_window},
    {"core.scheduler", PROBE_CORE, 0.1, .measure = measure_scheduler},
    {"core.stores", PROBE_CORE, 0.1, .measure = measure_store_queue},
    {"core.vector_size", PROBE_CORE, 0, .measure = measure_vector_size},
    TIMED("latency.forward", forward_chain, add_chain, REPEATS),
    TIMED("latency.vector_forward", vector_forward_chain, NULL, REPEATS),
    TIMED("latency.failed_forward", failed_forward_chain, NULL, REPEATS),
    TIMED("latency.split", split_load_chain, load_chain, REPEATS),
    {"latency.masked_fault", PROBE_CORE, 0.1, .measure = measure_masked_fault},
    TIMED("latency.divide", divide_chain, add_chain, REPEATS),
    TIMED("latency.scaled_address", address_chain, NULL, REPEATS),
    TIMED("latency.word_multiply", word_multiply_chain, NULL, REPEATS),
    TIMED("latency.vector", vector_chain, NULL, REPEATS),
    TIMED("latency.float_add", float_add_chain, NULL, REPEATS),
    TIMED("latency.float_multiply", float_multiply_chain, NULL, REPEATS),
    TIMED("latency.float_divide", float_divide_chain, NULL, REPEATS),
    TIMED("latency.locked", locked_adds, NULL, REPEATS),
    {"latency.string", PROBE_CORE, 0.1, measure_string, short_strings, NULL, 8},
    TIMED("latency.fence", fences, NULL, 8),
    TIMED("interval.instruction", mixed_instructions, NULL, REPEATS + 1),
    TIMED("interval.integer", adds, NULL, REPEATS + 1),
    TIMED("interval.multiply", multiplies, NULL, REPEATS),
    TIMED("interval.divide", divides, NULL, REPEATS),
    TIMED("interval.vector", vector_adds, NULL, REPEATS),
    TIMED("interval.word_multiply", word_multiplies, NULL, REPEATS),
    TIMED("interval.floating", float_multiplies, NULL, REPEATS),
    TIMED("interval.float_divide", float_divides, NULL, REPEATS),
    TIMED("interval.load", loads, NULL, REPEATS),
    TIMED("interval.store", stores, NULL, REPEATS),
    TIMED("interval.taken_branch", jumps, NULL, 32),
    TIMED("interval.loop_branch", empty_loop, NULL, 1),
    TIMED("interval.call", calls, NULL, 2 * 8 + 1),
    TIMED("interval.indirect_branch", dispatches, NULL, 1),
    TIMED("interval.string_line", copy_8k, copy_2k, LINES_FROM_2K_TO_8K),
    {0},
};
