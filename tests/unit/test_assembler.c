// Each instruction is decoded again by Zydis, and its text is compared with what was asked for.
#include "isa/x86_64/assembler.h"

#include <Zydis/Zydis.h>
#include <glib.h>
#include <inttypes.h>
#include <setjmp.h>

static uint8_t buffer[256] __attribute__((aligned(64)));
static Assembler assembler, *const code = &assembler;

static jmp_buf *on_failure;

static void fail(const char *reason) {
    if (!on_failure) g_error("the assembler failed: %s", reason);
    longjmp(*on_failure, 1);
}

static void restart(void) {
    assembler = asm_begin(buffer, sizeof buffer, fail);
}

// ---- What Zydis finds, in words of our own, so that no formatter's habits matter ----

static const char *or_none(ZydisRegister reg) {
    return reg ? ZydisRegisterGetString(reg) : "none";
}

static char *memory_text(bool in_gs, ZydisRegister base, ZydisRegister index, unsigned scale,
                         int64_t displacement) {
    return g_strdup_printf("%s[%s + %s * %u + %" PRId64 "]", in_gs ? "gs:" : "", or_none(base),
                           or_none(index), index ? scale : 0, displacement);
}

static uint64_t cut(OperandWidth width, int64_t value) {
    return (uint64_t)value & UINT64_MAX >> (64 - 8 * width);
}

static char *operand_text(const ZydisDecodedInstruction *decoded,
                          const ZydisDecodedOperand *operand) {
    const int64_t end = (intptr_t)buffer + decoded->length;
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) return g_strdup(or_none(operand->reg.value));
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        const ZydisDecodedOperandMem *memory = &operand->mem;
        return memory_text(memory->segment == ZYDIS_REGISTER_GS, memory->base, memory->index,
                           memory->scale,
                           memory->disp.value + (memory->base == ZYDIS_REGISTER_RIP ? end : 0));
    }
    if (operand->imm.is_relative)
        return g_strdup_printf("buffer%+" PRId64, decoded->length + operand->imm.value.s);
    return g_strdup_printf("%" PRIu64, cut(decoded->operand_width / 8, operand->imm.value.s));
}

static ZydisDecodedInstruction decoded;
static ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

// Decodes the buffer, which must hold exactly one instruction, and empties it.
static void decode(void) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    size_t size_bytes = (size_t)(code->at - buffer);
    g_assert_true(
        ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, buffer, size_bytes, &decoded, operands)));
    g_assert_cmpuint(decoded.length, ==, size_bytes);
    restart();
}

// The texts of operands that the next expect() frees.
static GPtrArray *texts;

G_GNUC_PRINTF(1, 2) static void expect(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *expected = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_ptr_array_set_size(texts, 0);
    decode();
    g_autoptr(GString) found = g_string_new(ZydisMnemonicGetString(decoded.mnemonic));
    for (unsigned i = 0; i < decoded.operand_count_visible; i++) {
        g_autofree char *text = operand_text(&decoded, &operands[i]);
        g_string_append_printf(found, "%s %s", i ? "," : "", text);
    }
    g_assert_cmpstr(found->str, ==, expected);
}

static ZydisRegister zydis_register(OperandWidth width, unsigned reg) {
    if (reg == NO_REGISTER) return ZYDIS_REGISTER_NONE;
    // Zydis lists ah to bh between bl and spl.
    if (width == BYTE) return reg < RSP ? ZYDIS_REGISTER_AL + reg : ZYDIS_REGISTER_SPL + reg - RSP;
    return reg + (width == WORD    ? ZYDIS_REGISTER_AX
                  : width == DWORD ? ZYDIS_REGISTER_EAX
                                   : ZYDIS_REGISTER_RAX);
}

static const char *named(OperandWidth width, Register reg) {
    return or_none(zydis_register(width, reg));
}

static const char *spelt(MemoryOperand memory) {
    OperandWidth width = memory.address32 ? DWORD : QWORD;
    char *text = memory_text(
        memory.in_gs, memory.rip_relative ? ZYDIS_REGISTER_RIP : zydis_register(width, memory.base),
        zydis_register(width, memory.index), memory.scale, memory.displacement);
    g_ptr_array_add(texts, text);
    return text;
}

// ---- Operands to try ----

// Both sides of each limit at which an encoding changes.
static const int64_t edges[] = {0,      1,     -1,    127,    128,    -128,      -129,     255,
                                0x7fff, 65535, 65536, -32768, -32769, INT32_MAX, INT32_MIN};

static GRand *random_numbers;

static int random_below(int limit) {
    return g_rand_int_range(random_numbers, 0, limit);
}

static MemoryOperand random_memory(void) {
    if (random_below(10) == 0) return memory_rip_relative(buffer + random_below(sizeof buffer));
    Register index = (Register)random_below(NO_REGISTER + 1);
    MemoryOperand memory =
        memory_indexed((Register)random_below(NO_REGISTER + 1), index == RSP ? NO_REGISTER : index,
                       (uint8_t)(1 << random_below(4)), edges[random_below(G_N_ELEMENTS(edges))]);
    memory.in_gs = random_below(2);
    memory.address32 = random_below(2);
    return memory;
}

static bool fits(OperandWidth width, int64_t value) {
    return width >= DWORD || (value >= -(1 << (8 * width - 1)) && value < 1 << 8 * width);
}

// ---- Tests ----

static void check_address(MemoryOperand memory) {
    asm_mov_rm(code, QWORD, R9, memory);
    expect("mov r9, %s", spelt(memory));
    bool needs_none = memory.displacement == 0 && memory.base != RBP && memory.base != R13;
    bool is_small = memory.displacement >= -128 && memory.displacement <= 127;
    unsigned expected_bytes = memory.base == NO_REGISTER  ? 4
                              : memory.displacement_bytes ? memory.displacement_bytes
                              : needs_none                ? 0
                              : is_small                  ? 1
                                                          : 4;
    g_assert_cmpuint(decoded.raw.disp.size / 8, ==, expected_bytes);
    if (expected_bytes)
        g_assert_cmpuint(decoded.raw.disp.offset + expected_bytes, ==, decoded.length);
}

static void test_every_address(void) {
    for (Register base = RAX; base <= NO_REGISTER; base++)
        for (Register index = RAX; index <= NO_REGISTER; index++)
            for (size_t i = 0; index != RSP && i < G_N_ELEMENTS(edges); i++) {
                MemoryOperand memory = memory_indexed(base, index, (uint8_t)(1 << i % 4), edges[i]);
                check_address(memory);
                check_address(memory_with_displacement_bytes(memory, 4));
                if (edges[i] == (int8_t)edges[i])
                    check_address(memory_with_displacement_bytes(memory, 1));
            }
    asm_mov_mr(code, QWORD, memory_in_gs(160), RCX);
    expect("mov gs:[none + none * 0 + 160], rcx");
}

static void test_two_registers(void) {
    static const struct {
        const char *name;
        void (*write)(Assembler *, OperandWidth, Register, Register);
    } instructions[] = {{"mov", asm_mov_rr}, {"add", asm_add_rr},  {"or", asm_or_rr},
                        {"and", asm_and_rr}, {"sbb", asm_sbb_rr},  {"xor", asm_xor_rr},
                        {"cmp", asm_cmp_rr}, {"test", asm_test_rr}};
    for (OperandWidth width = BYTE; width <= QWORD; width *= 2)
        for (Register left = RAX; left < REGISTER_COUNT; left++)
            for (Register right = RAX; right < REGISTER_COUNT; right++) {
                for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++) {
                    instructions[i].write(code, width, left, right);
                    expect("%s %s, %s", instructions[i].name, named(width, left),
                           named(width, right));
                }
                if (width > WORD) continue;
                asm_movzx_rr(code, width, left, right);
                expect("movzx %s, %s", named(DWORD, left), named(width, right));
            }
}

static void test_register_and_memory(void) {
    static const struct {
        const char *name;
        void (*write)(Assembler *, OperandWidth, Register, MemoryOperand);
    } instructions[] = {{"mov", asm_mov_rm},
                        {"add", asm_add_rm},
                        {"sub", asm_sub_rm},
                        {"or", asm_or_rm},
                        {"cmp", asm_cmp_rm}};
    for (int round = 0; round < 20; round++)
        for (OperandWidth width = BYTE; width <= QWORD; width *= 2)
            for (Register reg = RAX; reg < REGISTER_COUNT; reg++) {
                MemoryOperand memory = random_memory();
                for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++) {
                    instructions[i].write(code, width, reg, memory);
                    expect("%s %s, %s", instructions[i].name, named(width, reg), spelt(memory));
                }
                asm_mov_mr(code, width, memory, reg);
                expect("mov %s, %s", spelt(memory), named(width, reg));
                asm_dec_m(code, width, memory);
                expect("dec %s", spelt(memory));
                g_assert_cmpuint(decoded.operand_width, ==, 8 * width);
                if (width <= WORD) {
                    asm_movzx_rm(code, width, reg, memory);
                    expect("movzx %s, %s", named(DWORD, reg), spelt(memory));
                    g_assert_cmpuint(operands[1].size, ==, 8 * width);
                }
                if (width == BYTE) continue;
                memory.in_gs = false;
                asm_lea(code, width, reg, memory);
                expect("lea %s, %s", named(width, reg), spelt(memory));
            }
}

static void check_immediate(OperandWidth width, Register reg, int64_t value) {
    static const struct {
        const char *name;
        void (*write)(Assembler *, OperandWidth, Register, int64_t);
    } instructions[] = {
        {"add", asm_add_ri}, {"xor", asm_xor_ri}, {"cmp", asm_cmp_ri}, {"test", asm_test_ri}};
    for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++) {
        instructions[i].write(code, width, reg, value);
        expect("%s %s, %" PRIu64, instructions[i].name, named(width, reg), cut(width, value));
    }
    asm_mov_ri(code, width, reg, (uint64_t)value);
    expect("mov %s, %" PRIu64, named(width == QWORD && value >= 0 ? DWORD : width, reg),
           cut(width, value));
    MemoryOperand memory = random_memory();
    asm_cmp_mi(code, width, memory, value);
    expect("cmp %s, %" PRIu64, spelt(memory), cut(width, value));
    g_assert_cmpuint(decoded.operand_width, ==, 8 * width);
    asm_cmp_mi_full(code, width, memory, value);
    expect("cmp %s, %" PRIu64, spelt(memory), cut(width, value));
    g_assert_cmpuint(decoded.raw.imm[0].size, ==, 8 * MIN(width, 4));
    if (width != BYTE) {
        asm_add_mi(code, width, memory, (int8_t)value);
        expect("add %s, %" PRIu64, spelt(memory), cut(width, (int8_t)value));
    }
    asm_test_mi(code, width, memory, value);
    expect("test %s, %" PRIu64, spelt(memory), cut(width, value));
    asm_or_mi(code, width, memory, value);
    expect("or %s, %" PRIu64, spelt(memory), cut(width, value));
    asm_and_mi(code, width, memory, value);
    expect("and %s, %" PRIu64, spelt(memory), cut(width, value));
    asm_mov_mi(code, width, memory, value);
    expect("mov %s, %" PRIu64, spelt(memory), cut(width, value));
    g_assert_cmpuint(decoded.operand_width, ==, 8 * width);
    g_assert_cmpuint(decoded.raw.imm[0].size, ==, 8 * MIN(width, 4));
}

static void test_immediates(void) {
    for (OperandWidth width = BYTE; width <= QWORD; width *= 2)
        for (Register reg = RAX; reg < REGISTER_COUNT; reg++) {
            for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
                if (fits(width, edges[i])) check_immediate(width, reg, edges[i]);
            if (width == DWORD) check_immediate(width, reg, UINT32_MAX);
            asm_shl_ri(code, width, reg, 5);
            expect("shl %s, 5", named(width, reg));
            asm_shr_ri(code, width, reg, 7);
            expect("shr %s, 7", named(width, reg));
        }
    asm_mov_ri(code, QWORD, R10, UINT64_C(1) << 32);
    expect("mov r10, 4294967296");
    asm_add_ri(code, QWORD, RSI, 127);
    expect("add rsi, 127");
    g_assert_cmpuint(decoded.length, ==, 4);
    asm_push_i(code, 1);
    expect("push 1");
    g_assert_cmpuint(decoded.length, ==, 5);
}

static void test_one_operand(void) {
    static const struct {
        const char *name;
        void (*write)(Assembler *, Register);
    } on_register[] = {{"push", asm_push_r},
                       {"pop", asm_pop_r},
                       {"jmp", asm_jmp_r},
                       {"call", asm_call_r},
                       {"wrfsbase", asm_wrfsbase}};
    static const struct {
        const char *name;
        void (*write)(Assembler *, MemoryOperand);
    } on_memory[] = {{"jmp", asm_jmp_m},
                     {"prefetcht0", asm_prefetcht0},
                     {"prefetchnta", asm_prefetchnta},
                     {"prefetchw", asm_prefetchw}};
    for (Register reg = RAX; reg < REGISTER_COUNT; reg++) {
        for (size_t i = 0; i < G_N_ELEMENTS(on_register); i++) {
            on_register[i].write(code, reg);
            expect("%s %s", on_register[i].name, named(QWORD, reg));
        }
        MemoryOperand memory = random_memory();
        for (size_t i = 0; i < G_N_ELEMENTS(on_memory); i++) {
            on_memory[i].write(code, memory);
            expect("%s %s", on_memory[i].name, spelt(memory));
        }
    }
}

static void test_bit_manipulation(void) {
    for (OperandWidth width = DWORD; width <= QWORD; width *= 2)
        for (Register to = RAX; to < REGISTER_COUNT; to++)
            for (Register from = RAX; from < REGISTER_COUNT; from++) {
                Register third = (Register)random_below(REGISTER_COUNT);
                MemoryOperand mask = random_memory();
                asm_bextr(code, width, to, from, third);
                expect("bextr %s, %s, %s", named(width, to), named(width, from),
                       named(width, third));
                asm_shrx(code, width, to, from, third);
                expect("shrx %s, %s, %s", named(width, to), named(width, from),
                       named(width, third));
                asm_rorx(code, width, to, from, 40);
                expect("rorx %s, %s, 40", named(width, to), named(width, from));
                asm_pext(code, width, to, from, mask);
                expect("pext %s, %s, %s", named(width, to), named(width, from), spelt(mask));
                asm_pdep(code, width, to, from, mask);
                expect("pdep %s, %s, %s", named(width, to), named(width, from), spelt(mask));
            }
}

static void test_vectors_and_masks(void) {
    for (unsigned number = 0; number < 32; number++) {
        for (unsigned size_bytes = 16; size_bytes <= 64; size_bytes *= 2) {
            MemoryOperand to = random_memory();
            char letter = "xyz"[size_bytes / 32];
            asm_vmovdqu_mr(code, size_bytes, to, number);
            if (number < 16 && size_bytes < 64)
                expect("vmovdqu %s, %cmm%u", spelt(to), letter, number);
            else // Zydis shows the lack of a mask as k0
                expect("vmovdqu32 %s, k0, %cmm%u", spelt(to), letter, number);
        }
        MemoryOperand to = random_memory();
        asm_kmov_mr(code, number < 16 ? WORD : QWORD, to, number % 8);
        expect("kmov%c %s, k%u", number < 16 ? 'w' : 'q', spelt(to), number % 8);
    }
}

static void test_conditions(void) {
    static const struct {
        FlagCondition condition;
        const char *name, *opposite;
    } conditions[] = {
        {IF_OVERFLOW, "o", "no"},      {IF_NOT_OVERFLOW, "no", "o"}, {IF_BELOW, "b", "nb"},
        {IF_NOT_BELOW, "nb", "b"},     {IF_ZERO, "z", "nz"},         {IF_NOT_ZERO, "nz", "z"},
        {IF_NOT_ABOVE, "be", "nbe"},   {IF_ABOVE, "nbe", "be"},      {IF_SIGN, "s", "ns"},
        {IF_NOT_SIGN, "ns", "s"},      {IF_PARITY, "p", "np"},       {IF_NOT_PARITY, "np", "p"},
        {IF_LESS, "l", "nl"},          {IF_NOT_LESS, "nl", "l"},     {IF_GREATER, "nle", "le"},
        {IF_NOT_GREATER, "le", "nle"},
    };
    for (Register reg = RAX; reg < REGISTER_COUNT; reg++) {
        FlagCondition condition = conditions[reg].condition;
        MemoryOperand memory = random_memory();
        asm_setcc(code, condition, reg);
        expect("set%s %s", conditions[reg].name, named(BYTE, reg));
        asm_cmov_rm(code, condition, QWORD, reg, memory);
        expect("cmov%s %s, %s", conditions[reg].name, named(QWORD, reg), spelt(memory));
        asm_jcc(code, condition, buffer);
        expect("j%s buffer+0", conditions[reg].name);
        g_assert_cmpuint(decoded.length, ==, ASM_JCC_BYTES);
        asm_invert_jcc(asm_jcc(code, condition, buffer + 9));
        expect("j%s buffer+9", conditions[reg].opposite);
    }
}

static void test_branches(void) {
    g_assert_true(asm_target(asm_call(code, buffer + 200)) == buffer + 200);
    expect("call buffer+200");
    asm_set_target(code, asm_jmp(code, NULL), buffer + 1);
    expect("jmp buffer+1");
    g_assert_cmpuint(decoded.length, ==, ASM_JMP_BYTES);
    asm_loop(code, buffer + 1);
    expect("loop buffer+1");
    uint8_t *site = asm_jrcxz(code);
    asm_reserve(code, 127);
    asm_land_short_jump(code, site);
    code->at = site + 1;
    expect("jrcxz buffer+129");
}

static void test_the_rest(void) {
    asm_ret(code);
    expect("ret");
    asm_lahf(code);
    expect("lahf");
    asm_sahf(code);
    expect("sahf");
    asm_0f_group(code, QWORD, 0xae, 4, memory_at(R10, 0));
    expect("xsave64 [r10 + none * 0 + 0]");
    asm_bytes(code, "\x48", 1);
    asm_byte(code, 0x8b);
    asm_modrm(code, RDX, memory_at(NO_REGISTER, 4096));
    expect("mov rdx, [none + none * 0 + 4096]");
    for (unsigned size_bytes = 1; size_bytes <= 8; size_bytes++) {
        asm_nop(code, size_bytes);
        decode();
        g_assert_cmpint(decoded.mnemonic, ==, ZYDIS_MNEMONIC_NOP);
        g_assert_cmpuint(decoded.length, ==, size_bytes);
        g_assert_null(memchr(buffer, ASM_JMP_OPCODE, size_bytes));
    }
    for (unsigned start = 0; start <= 32; start++) {
        code->at = buffer + start;
        asm_align(code, 32);
        g_assert_cmpint(code->at - buffer, ==, start ? 32 : 0);
    }
    restart();
}

#define ASSERT_REFUSED(call)                                                                       \
    do {                                                                                           \
        jmp_buf failure;                                                                           \
        on_failure = &failure;                                                                     \
        if (!setjmp(failure)) g_error("not refused: %s", (call, #call));                           \
        on_failure = NULL;                                                                         \
    } while (0)

static void test_refusals(void) {
    const uint8_t *far = (const uint8_t *)((uintptr_t)buffer + (UINT64_C(1) << 32));
    ASSERT_REFUSED(asm_add_ri(code, QWORD, RAX, UINT32_MAX));
    ASSERT_REFUSED(asm_cmp_mi(code, BYTE, memory_at(RAX, 0), 256));
    ASSERT_REFUSED(asm_mov_ri(code, DWORD, RAX, UINT64_C(1) << 32));
    ASSERT_REFUSED(asm_lea(code, QWORD, RAX, memory_at(RAX, INT32_MAX + INT64_C(1))));
    ASSERT_REFUSED(asm_jmp_m(code, memory_with_displacement_bytes(memory_at(RAX, 128), 1)));
    ASSERT_REFUSED(asm_jmp_m(code, memory_indexed(RAX, RSP, 1, 0)));
    ASSERT_REFUSED(asm_jmp_m(code, memory_indexed(RAX, RCX, 3, 0)));
    ASSERT_REFUSED(asm_jmp_m(code, memory_rip_relative(far)));
    ASSERT_REFUSED(asm_jmp(code, far));
    g_assert_true(code->at == buffer);
    asm_reserve(code, 129);
    ASSERT_REFUSED(asm_land_short_jump(code, buffer));
    restart();
}

static void test_bound(void) {
    enum { UNTOUCHED = 0xcc };
    MemoryOperand longest = memory_indexed(R8, R9, 2, 1000);
    longest.in_gs = longest.address32 = true;
    memset(buffer, UNTOUCHED, sizeof buffer);
    assembler = asm_begin(buffer, ASM_MAX_INSTRUCTION_BYTES, fail);
    asm_mov_mi(code, QWORD, longest, 1000);
    ASSERT_REFUSED(asm_ret(code));
    ASSERT_REFUSED(asm_bytes(code, "ab", 2));
    asm_byte(code, 0);
    g_assert_cmpuint(asm_room_bytes(code), ==, 0);
    ASSERT_REFUSED(asm_byte(code, 0));
    g_assert_cmpuint(*code->end, ==, UNTOUCHED);
    restart();
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    texts = g_ptr_array_new_with_free_func(g_free);
    random_numbers = g_rand_new_with_seed(1);
    restart();
    g_test_add_func("/assembler/every-address", test_every_address);
    g_test_add_func("/assembler/two-registers", test_two_registers);
    g_test_add_func("/assembler/register-and-memory", test_register_and_memory);
    g_test_add_func("/assembler/immediates", test_immediates);
    g_test_add_func("/assembler/one-operand", test_one_operand);
    g_test_add_func("/assembler/bit-manipulation", test_bit_manipulation);
    g_test_add_func("/assembler/vectors-and-masks", test_vectors_and_masks);
    g_test_add_func("/assembler/conditions", test_conditions);
    g_test_add_func("/assembler/branches", test_branches);
    g_test_add_func("/assembler/the-rest", test_the_rest);
    g_test_add_func("/assembler/refusals", test_refusals);
    g_test_add_func("/assembler/bound", test_bound);
    return g_test_run();
}
