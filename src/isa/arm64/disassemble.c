// arm64 through Capstone. There is one syntax.
#include "base/numbers.h"
#include "isa/disassembler.h"

#include <capstone/capstone.h>
#include <glib.h>
#include <string.h>

enum { INSTRUCTION_BYTES = 4 };
#define NOP_WORD 0xd503201fU

// Branches are read from their bits, since Capstone 4 lacks those with pointer authentication. A
// direct one has a signed distance, in instructions.
static const struct {
    uint32_t mask, bits;
    BranchKind kind;
    int distance_shift, distance_width;
} branches[] = {
    {0xfc000000, 0x14000000, BRANCH_JUMP, 0, 26},
    {0xfc000000, 0x94000000, BRANCH_CALL, 0, 26},
    {0xff000000, 0x54000000, BRANCH_CONDITIONAL, 5, 19}, // b.cond
    {0x7e000000, 0x34000000, BRANCH_CONDITIONAL, 5, 19}, // cbz, cbnz
    {0x7e000000, 0x36000000, BRANCH_CONDITIONAL, 5, 14}, // tbz, tbnz
    {0xfefff000, 0xd61f0000, BRANCH_INDIRECT_JUMP, 0, 0},
    {0xfefff000, 0xd63f0000, BRANCH_INDIRECT_CALL, 0, 0},
    {0xfffff000, 0xd65f0000, BRANCH_RETURN, 0, 0},
};

// What compilers put into ordinary functions, and Capstone 4 calls "hint" or does not know.
static const struct {
    uint32_t word;
    const char *mnemonic, *operands;
} newer[] = {
    {0xd503233f, "paciasp", ""}, {0xd503237f, "pacibsp", ""}, {0xd50323bf, "autiasp", ""},
    {0xd50323ff, "autibsp", ""}, {0xd50320ff, "xpaclri", ""}, {0xd503241f, "bti", ""},
    {0xd503245f, "bti", "c"},    {0xd503249f, "bti", "j"},    {0xd50324df, "bti", "jc"},
    {0xd65f0bff, "retaa", ""},   {0xd65f0fff, "retab", ""},
};

static void set_text(Disassembled *result, const char *mnemonic, const char *operands) {
    g_strlcpy(result->mnemonic, mnemonic, sizeof result->mnemonic);
    g_strlcpy(result->operands, operands, sizeof result->operands);
}

static void close_decoder(void *decoder) {
    cs_close(decoder);
    g_free(decoder);
}

static csh thread_decoder(void) {
    static GPrivate kept = G_PRIVATE_INIT(close_decoder);
    csh *decoder = g_private_get(&kept);
    if (decoder) return *decoder;
    decoder = g_new0(csh, 1);
    cs_open(CS_ARCH_ARM64, CS_MODE_ARM, decoder);
    g_private_set(&kept, decoder);
    return *decoder;
}

// One that Capstone does not know may still be an instruction (SVE, atomics), so it is not "(bad)".
static void write_text(const uint8_t *bytes, uint32_t word, uint64_t address,
                       Disassembled *result) {
    for (size_t i = 0; i < G_N_ELEMENTS(newer); i++)
        if (newer[i].word == word) {
            set_text(result, newer[i].mnemonic, newer[i].operands);
            return;
        }
    cs_insn *instruction;
    if (cs_disasm(thread_decoder(), bytes, INSTRUCTION_BYTES, address, 1, &instruction) == 1) {
        set_text(result, instruction->mnemonic, instruction->op_str);
        cs_free(instruction, 1);
    } else {
        set_text(result, ".inst", "");
        g_snprintf(result->operands, sizeof result->operands, "0x%08x", word);
    }
}

// The target is the last operand.
static void write_target(Disassembled *result) {
    char *space = strrchr(result->operands, ' ');
    size_t start = space ? (size_t)(space + 1 - result->operands) : 0;
    g_snprintf(result->operands + start, sizeof result->operands - start, "%" G_GINT64_MODIFIER "x",
               result->target);
}

// Capstone's details of operands differ between its versions, but its text does not: commas part
// the operands, and a constant starts with #.
static void describe_operands(Disassembled *result) {
    for (const char *at = result->operands; *at; at += strspn(at, ", ")) {
        bool is_constant = *at == '#';
        uint64_t digest = 0;
        for (; *at && *at != ','; at++) digest = digest_mix(digest, (uint8_t)*at);
        if (is_constant || result->variable_count == DISASSEMBLED_MAX_VARIABLES)
            result->constants = digest_mix(result->constants, digest);
        else
            result->variables[result->variable_count++] = digest;
    }
}

void disassemble_arm64(const uint8_t *bytes, size_t size_bytes, uint64_t address,
                       G_GNUC_UNUSED Syntax syntax, Disassembled *result) {
    *result = (Disassembled){.size_bytes = (uint32_t)MIN(size_bytes, INSTRUCTION_BYTES),
                             .mnemonic = "(bad)"};
    if (size_bytes < INSTRUCTION_BYTES) return;
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    write_text(bytes, word, address, result);
    describe_operands(result);
    result->is_nop = word == NOP_WORD;
    for (size_t i = 0; i < G_N_ELEMENTS(branches); i++) {
        if ((word & branches[i].mask) != branches[i].bits) continue;
        result->branch = branches[i].kind;
        int width = branches[i].distance_width;
        if (!width) return;
        int32_t distance =
            (int32_t)(word >> branches[i].distance_shift << (32 - width)) >> (32 - width);
        result->target = address + (uint64_t)((int64_t)distance * INSTRUCTION_BYTES);
        result->constants = 0; // the target was among them
        if (result->mnemonic[0] != '.') write_target(result);
    }
}
