// Checks the rule of each instruction against the processor. A few bits of the registers and of
// memory are made undefined, and the instruction is run with every value that they could have. The
// bits of its results that then vary are the ones that are truly undefined. It prints each
// instruction that fails.
#include "../heap/cases.h"

#include <stdbool.h>
#include <stdint.h>
#include <valgrind/memcheck.h>

// Vector registers 0 to 3, memory at rsi, and rax, rcx, rdx and k1. The flags come from comparing
// the two `compared` bytes, and go into `conditions`.
typedef struct {
    _Alignas(64) uint8_t vectors[4][64];
    uint8_t memory[64];
    uint64_t words[4];
    uint8_t conditions[8], compared[2];
} Machine;

enum { WORDS = 320, CONDITIONS = 352, COMPARED = 360, MACHINE_BYTES = 362 };
enum { EXACT = 0, SCALAR = 0x80 }; // or else the size of the lanes that are undefined as a whole

typedef struct {
    const char *text;
    void (*run)(Machine *);
    unsigned vector_bytes, lane_bytes, conditions;
} Rule;

// clang-format off
#define MOVE_VECTORS(move, name, direction) \
    ".irp n,0,1,2,3\n" move " " direction(name "\\n", "[rdi+64*\\n]") "\n.endr\n"
#define IN(reg, place) reg "," place
#define OUT(reg, place) place "," reg
#define VECTORS_16(direction) MOVE_VECTORS("movdqa", "xmm", direction)
#define VECTORS_32(direction) MOVE_VECTORS("vmovdqa", "ymm", direction)
#define VECTORS_64(direction) MOVE_VECTORS("vmovdqa64", "zmm", direction) "kmovq " direction("k1", "[rdi+344]") "\n"
#define WORDS_OF(direction) \
    "mov " direction("rax", "[rdi+320]") "\nmov " direction("rcx", "[rdi+328]") "\nmov " direction("rdx", "[rdi+336]") "\n"

// Each is a routine in assembly, with a row in the section `rules`.
#define RULE(vector_bytes, lane_bytes, conditions, text) \
    __asm__(".intel_syntax noprefix\n.pushsection .text\n1: lea rsi,[rdi+256]\n" VECTORS_##vector_bytes(IN) WORDS_OF(IN) \
            "mov r8b,[rdi+360]\ncmp r8b,[rdi+361]\n" text "\n" \
            "seto [rdi+352]\nsetb [rdi+353]\nsetz [rdi+354]\nsetbe [rdi+355]\n" \
            "sets [rdi+356]\nsetp [rdi+357]\nsetl [rdi+358]\nsetle [rdi+359]\n" \
            WORDS_OF(OUT) VECTORS_##vector_bytes(OUT) "ret\n" \
            ".section .rodata\n2: .asciz \"" text "\"\n.section rules,\"aw\"\n.balign 8\n.quad 2b,1b\n" \
            ".long " #vector_bytes "," #lane_bytes "," #conditions ",0\n.popsection\n.att_syntax\n");
__asm__("EXACT=0; SCALAR=0x80; F_B=2; F_Z=4; F_S=16; ORDER=2|4|8|64|128; LOGICAL=0xff");
#define INTEGER(lane_bytes, conditions, text) RULE(16, lane_bytes, conditions, text)
#define SSE(lane_bytes, text) RULE(16, lane_bytes, 0, text)
#define AVX2(lane_bytes, text) RULE(32, lane_bytes, 0, text)
#define AVX512(lane_bytes, text) RULE(64, lane_bytes, 0, text)
#define SOME_LANES "mov r9,0x93c5a61f0e7b24d9; kmovq k1,r9; "

#include "rules.inc"
// clang-format on

extern const Rule __start_rules[], __stop_rules[];

static uint64_t seed = 1;

static unsigned below(unsigned limit) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(seed >> 33) % limit;
}

static uint8_t *bytes_of(Machine *machine) {
    return (uint8_t *)machine;
}

// Plain random numbers are hardly ever equal or small, so some machines are made of a few values.
static void randomise(Machine *machine) {
    static const uint8_t few[] = {0, 0, 0, 1, 0x3f, 0x80, 0xff, 0xff};
    const unsigned variety = below(3);
    for (unsigned i = 0; i < MACHINE_BYTES; i++)
        bytes_of(machine)[i] =
            variety == 0 ? (uint8_t)below(256) : few[below(variety == 1 ? 8 : 4)];
}

// The offset of a byte in something that the instruction names, if it is not found soon.
static unsigned choose_byte(const Rule *rule) {
    static const char *const names[] = {"mm0", "mm1", "mm2", "mm3", "rsi"};
    for (unsigned tries = 0; tries < 3; tries++) {
        const unsigned which = below(5);
        if (strstr(rule->text, names[which]))
            return 64 * which + below(below(2) ? rule->vector_bytes : 8);
    }
    return below(5) ? WORDS + 8 * below(rule->vector_bytes == 64 ? 4 : 3) + below(below(2) ? 8 : 1)
                    : COMPARED + below(2);
}

static void add_differences(const Rule *rule, Machine left, Machine right, Machine *varying) {
    rule->run(&left);
    rule->run(&right);
    for (unsigned i = 0; i < MACHINE_BYTES; i++)
        bytes_of(varying)[i] |= bytes_of(&left)[i] ^ bytes_of(&right)[i];
}

enum { UNDEFINED_BITS = 3 };

static Machine truly_undefined(const Rule *rule, const Machine *start, const unsigned *bits) {
    Machine varying = {0};
    for (unsigned choice = 1; choice < 1 << UNDEFINED_BITS; choice++) {
        Machine other = *start;
        for (unsigned i = 0; i < UNDEFINED_BITS; i++)
            bytes_of(&other)[bits[i] / 8] ^= (uint8_t)((choice >> i & 1) << bits[i] % 8);
        add_differences(rule, *start, other, &varying);
    }
    return varying;
}

// What the lanes with those bits can reach, for any values at all.
static Machine reachable(const Rule *rule, const unsigned *bits, unsigned lane_bytes) {
    Machine varying = {0};
    for (unsigned round = 0; round < 100; round++) {
        Machine one, other;
        randomise(&one);
        other = one;
        for (unsigned i = 0; i < UNDEFINED_BITS; i++)
            for (unsigned at = 0; at < lane_bytes; at++)
                bytes_of(&other)[bits[i] / 8 / lane_bytes * lane_bytes + at] ^=
                    (uint8_t)(below(2) * below(256));
        add_differences(rule, one, other, &varying);
    }
    return varying;
}

static Machine said_undefined(const Rule *rule, Machine machine, const unsigned *bits) {
    Machine undefined = {0};
    for (unsigned i = 0; i < UNDEFINED_BITS; i++)
        bytes_of(&undefined)[bits[i] / 8] |= (uint8_t)(1 << bits[i] % 8);
    (void)VALGRIND_SET_VBITS(&machine, &undefined, MACHINE_BYTES);
    rule->run(&machine);
    (void)VALGRIND_GET_VBITS(&machine, &undefined, MACHINE_BYTES);
    return undefined;
}

static bool is_checked(const Rule *rule, unsigned at) {
    if (at >= CONDITIONS) return at < COMPARED && rule->conditions >> (at - CONDITIONS) & 1;
    return at >= 64 || !(rule->lane_bytes & SCALAR) || at < rule->lane_bytes - SCALAR;
}

static bool lane_is_set(Machine *machine, unsigned at, unsigned lane_bytes) {
    static const uint8_t zeros[8];
    if (at >= CONDITIONS) return bytes_of(machine)[at];
    return memcmp(bytes_of(machine) + at / lane_bytes * lane_bytes, zeros, lane_bytes) != 0;
}

static bool holds_once(const Rule *rule) {
    const unsigned lane_bytes = rule->lane_bytes & ~SCALAR;
    unsigned bits[UNDEFINED_BITS];
    Machine start, reach = {0};
    randomise(&start);
    for (unsigned i = 0; i < UNDEFINED_BITS; i++) bits[i] = 8 * choose_byte(rule) + below(8);
    Machine truth = truly_undefined(rule, &start, bits), said = said_undefined(rule, start, bits);
    bool has_reach = false;
    for (unsigned at = 0; at < MACHINE_BYTES; at++) {
        const uint8_t truly = bytes_of(&truth)[at], claimed = bytes_of(&said)[at];
        if (!is_checked(rule, at) || truly == claimed) continue;
        if (lane_bytes && !(truly & ~claimed)) {
            if (lane_is_set(&truth, at, lane_bytes)) continue;
            if (!has_reach) reach = reachable(rule, bits, lane_bytes);
            has_reach = true;
            if (lane_is_set(&reach, at, lane_bytes)) continue;
        }
        printf("%s: with bits %u, %u and %u, byte %u is %02x and not %02x\n", rule->text, bits[0],
               bits[1], bits[2], at, claimed, truly);
        return false;
    }
    return true;
}

static void check_rules(unsigned vector_bytes) {
    enum { ROUNDS = 60 };
    unsigned count = 0;
    for (const Rule *rule = __start_rules; rule < __stop_rules; rule++) {
        if (rule->vector_bytes != vector_bytes) continue;
        unsigned round = 0;
        while (round < ROUNDS && holds_once(rule)) round++;
        count++;
    }
    printf("%u checked\n", count);
}

CASE(sse) {
    check_rules(16);
}

CASE(avx2) {
    check_rules(32);
}

CASE(avx512) {
    check_rules(64);
}
