#include "isa/x86_64/macro_op_kind.h"

#include <glib.h>
#include <string.h>

// How vector and x87 mnemonics start, after any leading v. The first match counts, so a longer
// start comes before a shorter one that it begins with. A family goes to the kind that is nearest
// in timing, whatever it computes.
// clang-format off
static const struct {
    MacroOpKind kind;
    const char *starts[16];
} families[] = {
    {OP_SHUFFLE, {"movhl", "movlh", "movhp", "movlp", "movddup", "movshdup", "movsldup"}},
    {OP_FREE, {"mov", "lddqu", "zero", "fld", "fst", "fxch"}},
    {OP_MULTIPLY_ADD, {"fmadd", "fmsub", "fnmadd", "fnmsub", "hadd", "hsub", "phadd", "pdp", "aes",
                       "sha", "pclmul"}},
    {OP_FLOAT_ADD, {"add", "sub", "min", "max", "cmp", "comi", "ucomi"}},
    {OP_WORD_MULTIPLY, {"pmulld", "pmullq"}},
    {OP_FLOAT_MULTIPLY, {"mul", "pmul", "pmadd", "psad", "rcp", "rsqrt", "round", "rndscale"}},
    {OP_SINGLE_DIVIDE, {"divss", "divps"}},
    {OP_FLOAT_DIVIDE, {"div", "sqrtss", "sqrtps", "fdiv", "dpp"}},
    {OP_SQUARE_ROOT, {"sqrt", "fsqrt"}},
    {OP_GATHER, {"gather", "pgather", "scatter", "pscatter"}},
    {OP_CONVERT, {"cvt", "fadd", "fsub", "fmul", "fild", "fist", "pcmpistr", "pcmpestr", "perm",
                  "pcompress", "pexpand"}},
    {OP_TRANSCENDENTAL, {"fsin", "fcos", "fptan", "fpatan", "fyl2x", "f2xm1", "fprem"}},
    {OP_SHUFFLE, {"shuf", "pshuf", "unpck", "punpck", "pack", "palign", "insert", "extract", "pmovzx",
                  "pmovsx", "psl", "psr"}},
};
// clang-format on

static MacroOpKind search_families(ZydisMnemonic mnemonic) {
    const char *name = ZydisMnemonicGetString(mnemonic);
    name += *name == 'v';
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
        for (const char *const *start = families[i].starts; *start; start++)
            if (**start == *name && g_str_has_prefix(name, *start)) return families[i].kind;
    return OP_VECTOR;
}

static MacroOpKind general_kind(ZydisMnemonic mnemonic) {
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_LEAVE:
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_VZEROUPPER:
        return OP_FREE;
    case ZYDIS_MNEMONIC_IMUL:
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_MULX:
    case ZYDIS_MNEMONIC_CRC32:
    case ZYDIS_MNEMONIC_PDEP:
    case ZYDIS_MNEMONIC_PEXT:
    case ZYDIS_MNEMONIC_SHLD:
    case ZYDIS_MNEMONIC_SHRD:
        return OP_MULTIPLY;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
        return OP_DIVIDE;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_LFENCE:
        return OP_LOCKED;
    case ZYDIS_MNEMONIC_MFENCE:
    case ZYDIS_MNEMONIC_PAUSE:
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
    case ZYDIS_MNEMONIC_XSAVE:
    case ZYDIS_MNEMONIC_XSAVEC:
    case ZYDIS_MNEMONIC_XRSTOR:
        return OP_FENCE;
    case ZYDIS_MNEMONIC_SYSCALL:
        return OP_SYSCALL;
    default:
        return OP_INTEGER;
    }
}

MacroOpKind macro_op_kind(const ZydisDecodedInstruction *instruction, RegisterClasses classes) {
    enum { REPEATS = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE };
    enum { MOD_REGISTER = 3 };
    bool has_memory = instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
                      instruction->raw.modrm.mod != MOD_REGISTER;
    if (instruction->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
        (instruction->mnemonic == ZYDIS_MNEMONIC_XCHG && has_memory))
        return OP_LOCKED;
    if (instruction->meta.category == ZYDIS_CATEGORY_STRINGOP && instruction->attributes & REPEATS)
        return OP_STRING;
    if (classes.vector)
        return classes.general ? OP_CONVERT : search_families(instruction->mnemonic);
    // A load that extends its value takes no longer than a plain one.
    bool only_loads = instruction->meta.category == ZYDIS_CATEGORY_DATAXFER && has_memory;
    return only_loads ? OP_FREE : general_kind(instruction->mnemonic);
}
