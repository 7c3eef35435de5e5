// What the one decoder of dependences says of a few x86-64 instructions, by Intel's manual.
#include "isa/macro_op.h"
#include "isa/x86_64/registers.h"

#include <glib.h>

#define DECODE(code, before) macro_op_decode((const uint8_t *)(code), sizeof(code) - 1, before)

static uint8_t general(Register reg) {
    return (uint8_t)(OPERAND_FIRST_GENERAL + reg);
}

static OperandSet only(unsigned operand) {
    return UINT64_C(1) << operand;
}

static void test_load_and_add(void) {
    DecodedDependences add = DECODE("\x48\x03\x44\xce\x08", NULL); // add rax, [rsi + 8 * rcx + 8]
    g_assert_cmpint(add.op.kind, ==, OP_INTEGER);
    g_assert_cmpint(add.op.flags & (OP_LOADS | OP_STORES), ==, OP_LOADS);
    g_assert_cmpuint(add.op.sources[0], ==, general(RAX));
    g_assert_cmpuint(add.op.sources[1], ==, OPERAND_LOADED);
    g_assert_cmpuint(add.op.results[0], ==, general(RAX));
    g_assert_cmpuint(add.op.results[1], ==, OPERAND_FLAGS);
    g_assert_true(add.op.base == general(RSI) && add.op.index == general(RCX));
    g_assert_true(add.op.scale == 8);
    g_assert_cmphex(add.registers.address, ==, only(general(RSI)) | only(general(RCX)));
    g_assert_cmphex(add.registers.read, ==, only(general(RAX)));
    g_assert_cmphex(add.registers.written, ==, only(general(RAX)) | only(OPERAND_FLAGS));
}

static void test_lea_makes_no_access(void) {
    DecodedDependences lea = DECODE("\x48\x8d\x47\x10", NULL); // lea rax, [rdi + 16]
    g_assert_cmpint(lea.op.flags, ==, OP_COPIES);
    g_assert_cmphex(lea.registers.address, ==, 0);
    g_assert_cmphex(lea.registers.read, ==, only(general(RDI)));
}

static void test_partial_write_waits(void) {
    DecodedDependences move = DECODE("\x88\xd8", NULL); // mov al, bl
    g_assert_cmpuint(move.op.sources[0], ==, general(RAX));
    g_assert_cmpuint(move.op.sources[1], ==, general(RBX));
    g_assert_cmphex(move.registers.read, ==, only(general(RBX)));
}

static void test_zeroing_reads_nothing(void) {
    DecodedDependences zero = DECODE("\x31\xc0", NULL); // xor eax, eax
    g_assert_cmpint(zero.op.sources[0], ==, OPERAND_NONE);
    g_assert_cmphex(zero.registers.read, ==, 0);
}

static void test_fusion(void) {
    MacroOp compare = DECODE("\x39\xd8", NULL).op, move = DECODE("\x89\xd8", NULL).op;
    g_assert_true(DECODE("\x74\x00", &compare).op.flags & OP_FUSED); // je
    g_assert_false(DECODE("\x74\x00", &move).op.flags & OP_FUSED);
    g_assert_false(DECODE("\xeb\x00", &compare).op.flags & OP_FUSED); // jmp
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/macro-op/load-and-add", test_load_and_add);
    g_test_add_func("/macro-op/lea", test_lea_makes_no_access);
    g_test_add_func("/macro-op/partial-write", test_partial_write_waits);
    g_test_add_func("/macro-op/zeroing", test_zeroing_reads_nothing);
    g_test_add_func("/macro-op/fusion", test_fusion);
    return g_test_run();
}
