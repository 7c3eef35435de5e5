// x86-64 through Zydis, spelt as people know it from compilers and objdump.
#include "base/numbers.h"
#include "isa/disassembler.h"
#include "isa/x86_64/branch_kind.h"

#include <Zydis/Zydis.h>
#include <glib.h>
#include <string.h>

// Zydis says jnz and cmovnle where everyone else says jne and cmovg.
static void respell_condition(char *mnemonic, size_t size) {
    static const char *const stems[] = {"j", "set", "cmov"};
    static const char *const conditions[][2] = {{"z", "e"},   {"nz", "ne"}, {"nle", "g"},
                                                {"nl", "ge"}, {"nbe", "a"}, {"nb", "ae"}};
    for (size_t stem = 0; stem < G_N_ELEMENTS(stems); stem++) {
        if (!g_str_has_prefix(mnemonic, stems[stem])) continue;
        size_t at = strlen(stems[stem]);
        for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
            if (strcmp(mnemonic + at, conditions[i][0]) == 0)
                g_strlcpy(mnemonic + at, conditions[i][1], size - at);
    }
}

static const char *size_suffix(const ZydisDecodedOperand *operand) {
    return operand->size == 8    ? "b"
           : operand->size == 16 ? "w"
           : operand->size == 32 ? "l"
           : operand->size == 64 ? "q"
                                 : "";
}

static bool needs_size_suffix(const ZydisDecodedInstruction *instruction,
                              const ZydisDecodedOperand *operands) {
    bool has_memory = false;
    for (int i = 0; i < instruction->operand_count_visible; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER) return false;
        has_memory |= operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY;
    }
    ZydisInstructionCategory category = instruction->meta.category;
    return has_memory && (category == ZYDIS_CATEGORY_BINARY || category == ZYDIS_CATEGORY_LOGICAL ||
                          category == ZYDIS_CATEGORY_DATAXFER || category == ZYDIS_CATEGORY_SHIFT ||
                          category == ZYDIS_CATEGORY_ROTATE || category == ZYDIS_CATEGORY_BITBYTE);
}

// Zydis's own AT&T mnemonics are Intel's with a suffix, and no assembler takes them.
static void append_att_mnemonic(const ZydisDecodedInstruction *instruction,
                                const ZydisDecodedOperand *operands, GString *out) {
    static const char *const renamed[][2] = {{"cbw", "cbtw"}, {"cwde", "cwtl"}, {"cdqe", "cltq"},
                                             {"cwd", "cwtd"}, {"cdq", "cltd"},  {"cqo", "cqto"}};
    ZydisMnemonic id = instruction->mnemonic;
    const char *name = ZydisMnemonicGetString(id);
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        if (strcmp(name, renamed[i][0]) == 0) name = renamed[i][1];
    if (id == ZYDIS_MNEMONIC_MOVZX || id == ZYDIS_MNEMONIC_MOVSX || id == ZYDIS_MNEMONIC_MOVSXD)
        g_string_append_printf(out, "%.4s%s%s", name, size_suffix(&operands[1]),
                               size_suffix(&operands[0]));
    else
        g_string_append_printf(out, "%s%s", name,
                               needs_size_suffix(instruction, operands) ? size_suffix(operands)
                                                                        : "");
}

static void init_formatter(ZydisFormatter *formatter, Syntax syntax) {
    ZydisFormatterInit(formatter, syntax == SYNTAX_INTEL ? ZYDIS_FORMATTER_STYLE_INTEL
                                                         : ZYDIS_FORMATTER_STYLE_ATT);
    const ZydisFormatterProperty off[] = {
        ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
        ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE};
    for (size_t i = 0; i < G_N_ELEMENTS(off); i++) ZydisFormatterSetProperty(formatter, off[i], 0);
    ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_FORCE_SIZE, syntax == SYNTAX_INTEL);
}

static void format(const ZydisDecodedInstruction *instruction, const ZydisDecodedOperand *operands,
                   Syntax syntax, Disassembled *result) {
    ZydisFormatter formatter;
    init_formatter(&formatter, syntax);
    const char *name = ZydisMnemonicGetString(instruction->mnemonic);
    char text[sizeof result->operands] = "";
    ZydisFormatterFormatInstruction(&formatter, instruction, operands,
                                    instruction->operand_count_visible, text, sizeof text,
                                    ZYDIS_RUNTIME_ADDRESS_NONE, NULL);
    const char *start = strstr(text, name) ? strstr(text, name) : text, *space = strchr(start, ' ');
    g_autoptr(GString) mnemonic = g_string_new_len(text, start - text); // prefixes, such as "lock"
    if (syntax == SYNTAX_INTEL)
        g_string_append(mnemonic, name);
    else
        append_att_mnemonic(instruction, operands, mnemonic);
    g_strlcpy(result->mnemonic, mnemonic->str, sizeof result->mnemonic);
    respell_condition(result->mnemonic, sizeof result->mnemonic);
    bool is_indirect = branch_is_indirect(result->branch);
    if (space && instruction->mnemonic != ZYDIS_MNEMONIC_NOP)
        g_snprintf(result->operands, sizeof result->operands, "%s%s",
                   is_indirect && syntax != SYNTAX_INTEL && space[1] != '*' ? "*" : "", space + 1);
}

static uint64_t identify_memory(const ZydisDecodedOperand *operand, int64_t displacement) {
    const ZydisDecodedOperandMem *memory = &operand->mem;
    const uint64_t parts[] = {memory->segment, memory->base, memory->index, memory->scale,
                              (uint64_t)displacement};
    uint64_t identity = ZYDIS_OPERAND_TYPE_MEMORY;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) identity = digest_mix(identity, parts[i]);
    return identity;
}

// A displacement tells one variable from another, except in lea, which only adds it.
static void describe_operand(const ZydisDecodedOperand *operand, Disassembled *result) {
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        result->variables[result->variable_count++] = operand->reg.value;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        bool is_relative = operand->mem.base == ZYDIS_REGISTER_RIP;
        bool only_adds = operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN;
        int64_t displacement = is_relative ? 0 : operand->mem.disp.value;
        result->has_relative_address |= is_relative;
        result->variables[result->variable_count++] =
            identify_memory(operand, only_adds ? 0 : displacement);
        if (only_adds) result->constants = digest_mix(result->constants, (uint64_t)displacement);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operand->imm.is_relative) {
        result->constants = digest_mix(result->constants, operand->imm.value.u);
    }
}

// Zydis lists operands in Intel's order, which is the reverse of AT&T's.
static void describe_operands(const ZydisDecodedInstruction *instruction,
                              const ZydisDecodedOperand *operands, Disassembled *result) {
    G_STATIC_ASSERT(ZYDIS_MAX_OPERAND_COUNT_VISIBLE <= DISASSEMBLED_MAX_VARIABLES);
    result->is_nop = instruction->mnemonic == ZYDIS_MNEMONIC_NOP;
    for (int i = result->is_nop ? 0 : instruction->operand_count_visible; i-- > 0;)
        describe_operand(&operands[i], result);
}

void disassemble_x86_64(const uint8_t *bytes, size_t size_bytes, uint64_t address, Syntax syntax,
                        Disassembled *result) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    *result = (Disassembled){.size_bytes = 1, .mnemonic = "(bad)"};
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, bytes, size_bytes, &instruction, operands)))
        return;
    bool is_direct = instruction.raw.imm[0].is_relative;
    result->size_bytes = instruction.length;
    result->branch = branch_kind(&instruction);
    describe_operands(&instruction, operands, result);
    format(&instruction, operands, syntax, result);
    if (!is_direct) return;
    result->target = address + instruction.length + (uint64_t)instruction.raw.imm[0].value.s;
    g_snprintf(result->operands, sizeof result->operands, "%" G_GINT64_MODIFIER "x",
               result->target);
}
