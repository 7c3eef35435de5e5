#include "recorder/tools/definedness/x86_64/rule_table.h"

#include <string.h>

// A row lists names, with spaces between them. A name also stands for itself behind a v, and in it
//
//     #    is any number of digits
//     ?    is one of `suffixes`, which then gives the size of a lane
typedef struct {
    const char *names;
    uint8_t rule, variant, lane_bytes, source_bytes;
    bool is_scalar;
} RuleRow;

static const struct {
    const char *text;
    uint8_t lane_bytes;
    bool is_scalar;
} suffixes[] = {
    {"b", 1, false},  {"w", 2, false},  {"d", 4, false}, {"q", 8, false}, {"ph", 2, false},
    {"ps", 4, false}, {"pd", 8, false}, {"sh", 2, true}, {"ss", 4, true}, {"sd", 8, true},
};

enum { WITH_SIGN = 1, OWN_COUNTS = 1 };

// clang-format off
static const RuleRow rows[] = {
    {"mov movzx movnti not push pop leave lods? stos? movsb movsw movsq knot?", .rule = RULE_MOVE},
    {"movsx movsxd cbw cwde cdqe", .rule = RULE_SIGN_EXTEND},
    {"cwd cdq cqo", .rule = RULE_SIGN_FILL},
    {"xchg", .rule = RULE_EXCHANGE},
    {"bswap movbe", .rule = RULE_SWAP_BYTES},
    {"add adc inc adcx kadd?", .rule = RULE_ADD},
    {"sub sbb dec cmp", .rule = RULE_SUBTRACT},
    {"neg", .rule = RULE_NEGATE},
    {"xadd", .rule = RULE_EXCHANGE_ADD},
    {"cmpxchg", .rule = RULE_COMPARE_EXCHANGE},
    {"lea", .rule = RULE_ADDRESS},
    {"mul imul", .rule = RULE_MULTIPLY},
    {"mulx", RULE_MULTIPLY, .variant = 1},
    {"and test kand?", RULE_LOGIC, .variant = LOGIC_AND},
    {"andn kandn?", RULE_LOGIC, .variant = LOGIC_AND_NOT},
    {"or kor?", RULE_LOGIC, .variant = LOGIC_OR},
    {"xor kxor? kxnor?", RULE_LOGIC, .variant = LOGIC_XOR},
    {"ktest?", RULE_TEST_MASKS, .variant = LOGIC_AND},
    {"kortest?", RULE_TEST_MASKS, .variant = LOGIC_OR},
    {"shl shlx kshiftl?", RULE_SHIFT, .variant = SHIFT_LEFT},
    {"shr shrx kshiftr?", RULE_SHIFT, .variant = SHIFT_RIGHT},
    {"sar sarx", RULE_SHIFT, .variant = SHIFT_SIGNED},
    {"rol", RULE_SHIFT, .variant = ROTATE_LEFT},
    {"ror rorx", RULE_SHIFT, .variant = ROTATE_RIGHT},
    {"shld", RULE_SHIFT_DOUBLE, .variant = SHIFT_LEFT},
    {"shrd", RULE_SHIFT_DOUBLE, .variant = SHIFT_RIGHT},
    {"bt", RULE_BIT_TEST, .variant = LOGIC_NONE},
    {"btc", RULE_BIT_TEST, .variant = LOGIC_XOR},
    {"bts btr", RULE_BIT_TEST, .variant = LOGIC_OR},
    {"bsf tzcnt", RULE_COUNT_ZEROS, .variant = SHIFT_RIGHT},
    {"bsr lzcnt", RULE_COUNT_ZEROS, .variant = SHIFT_LEFT},
    {"blsr", RULE_LOWEST_BIT, .variant = LOGIC_AND},
    {"blsi", RULE_LOWEST_BIT, .variant = LOGIC_AND_NOT},
    {"blsmsk", RULE_LOWEST_BIT, .variant = LOGIC_XOR},
    {"bzhi", .rule = RULE_KEEP_LOW},
    {"bextr", .rule = RULE_BIT_FIELD},
    {"pext", .rule = RULE_EXTRACT_BITS},
    {"pdep", .rule = RULE_DEPOSIT_BITS},
    {"popcnt", RULE_MIX, .variant = 7},
    {"crc32", RULE_MIX, .variant = 32},
    {"div idiv adox rcl rcr cmpsb cmpsw cmpsq scas?", .rule = RULE_MIX},

    {"movaps movapd movups movupd movdqa# movdqu# lddqu movntdq movntdqa movntps movntpd", .rule = RULE_COPY},
    {"mov? kmov?", .rule = RULE_COPY_LOW},
    {"maskmov? pmaskmov?", .rule = RULE_COPY_BY_SIGNS},
    {"maskmovdqu", RULE_COPY_BY_SIGNS, .lane_bytes = 1},
    {"compress? pcompress?", .rule = RULE_COMPRESS},
    {"expand? pexpand?", .rule = RULE_EXPAND},

    {"punpcklbw", RULE_SHUFFLE, SHUFFLE_UNPACK_LOW, .lane_bytes = 1},
    {"punpcklwd", RULE_SHUFFLE, SHUFFLE_UNPACK_LOW, .lane_bytes = 2},
    {"punpckldq unpcklps", RULE_SHUFFLE, SHUFFLE_UNPACK_LOW, .lane_bytes = 4},
    {"punpcklqdq unpcklpd movlhps", RULE_SHUFFLE, SHUFFLE_UNPACK_LOW, .lane_bytes = 8},
    {"punpckhbw", RULE_SHUFFLE, SHUFFLE_UNPACK_HIGH, .lane_bytes = 1},
    {"punpckhwd", RULE_SHUFFLE, SHUFFLE_UNPACK_HIGH, .lane_bytes = 2},
    {"punpckhdq unpckhps", RULE_SHUFFLE, SHUFFLE_UNPACK_HIGH, .lane_bytes = 4},
    {"punpckhqdq unpckhpd", RULE_SHUFFLE, SHUFFLE_UNPACK_HIGH, .lane_bytes = 8},
    {"pshufd shufps permilps", RULE_SHUFFLE, SHUFFLE_FOUR, .lane_bytes = 4},
    {"shufpd permilpd", RULE_SHUFFLE, SHUFFLE_TWO, .lane_bytes = 8},
    {"pshuflw", RULE_SHUFFLE, SHUFFLE_LOW_WORDS, .lane_bytes = 2},
    {"pshufhw", RULE_SHUFFLE, SHUFFLE_HIGH_WORDS, .lane_bytes = 2},
    {"palignr", RULE_SHUFFLE, SHUFFLE_ALIGN_BYTES, .lane_bytes = 1},
    {"align?", RULE_SHUFFLE, .variant = SHUFFLE_ALIGN_LANES},
    {"pslldq", RULE_SHUFFLE, SHUFFLE_BYTES_UP, .lane_bytes = 1},
    {"psrldq", RULE_SHUFFLE, SHUFFLE_BYTES_DOWN, .lane_bytes = 1},
    {"blend? pblend?", RULE_SHUFFLE, .variant = SHUFFLE_BLEND},
    {"pinsr?", RULE_SHUFFLE, .variant = SHUFFLE_INSERT},
    {"movlps movlpd movhps movhpd", RULE_SHUFFLE, SHUFFLE_INSERT, .lane_bytes = 8},
    {"inserti128 insertf128 inserti32x4 insertf32x4 inserti64x2 insertf64x2", RULE_SHUFFLE, SHUFFLE_INSERT, .lane_bytes = 16},
    {"inserti32x8 insertf32x8 inserti64x4 insertf64x4", RULE_SHUFFLE, SHUFFLE_INSERT, .lane_bytes = 32},
    {"insertps", RULE_SHUFFLE, SHUFFLE_INSERT_SINGLE, .lane_bytes = 4},
    {"pextr? extract?", RULE_SHUFFLE, .variant = SHUFFLE_EXTRACT},
    {"extracti128 extractf128 extracti32x4 extractf32x4 extracti64x2 extractf64x2", RULE_SHUFFLE, SHUFFLE_EXTRACT, .lane_bytes = 16},
    {"extracti32x8 extractf32x8 extracti64x4 extractf64x4", RULE_SHUFFLE, SHUFFLE_EXTRACT, .lane_bytes = 32},
    {"movhlps", RULE_SHUFFLE, SHUFFLE_HIGH_TO_LOW, .lane_bytes = 8},
    {"pbroadcast?", RULE_SHUFFLE, .variant = SHUFFLE_BROADCAST},
    {"broadcastss", RULE_SHUFFLE, SHUFFLE_BROADCAST, .lane_bytes = 4},
    {"broadcastsd broadcasti32x2 broadcastf32x2", RULE_SHUFFLE, SHUFFLE_BROADCAST, .lane_bytes = 8},
    {"broadcasti128 broadcastf128 broadcasti32x4 broadcastf32x4 broadcasti64x2 broadcastf64x2", RULE_SHUFFLE, SHUFFLE_BROADCAST, .lane_bytes = 16},
    {"broadcasti32x8 broadcastf32x8 broadcasti64x4 broadcastf64x4", RULE_SHUFFLE, SHUFFLE_BROADCAST, .lane_bytes = 32},
    {"movsldup", RULE_SHUFFLE, SHUFFLE_EVEN, .lane_bytes = 4},
    {"movddup", RULE_SHUFFLE, SHUFFLE_EVEN, .lane_bytes = 8},
    {"movshdup", RULE_SHUFFLE, SHUFFLE_ODD, .lane_bytes = 4},
    {"perm2i128 perm2f128", RULE_SHUFFLE, SHUFFLE_HALVES, .lane_bytes = 16},
    {"pshufb", RULE_SHUFFLE, SHUFFLE_BYTES_BY_B, .lane_bytes = 1},
    {"perm?", RULE_SHUFFLE, .variant = SHUFFLE_BY_A},
    {"permi2?", RULE_SHUFFLE, .variant = SHUFFLE_TWO_TABLES_BY_A},
    {"permt2?", RULE_SHUFFLE, .variant = SHUFFLE_TWO_TABLES_BY_B},

    {"pmovzxb?", RULE_EXTEND, .source_bytes = 1},
    {"pmovzxw? pmovw?", RULE_EXTEND, .source_bytes = 2},
    {"pmovzxd? pmovd?", RULE_EXTEND, .source_bytes = 4},
    {"pmovq?", RULE_EXTEND, .source_bytes = 8},
    {"pmovsxb?", RULE_EXTEND, WITH_SIGN, .source_bytes = 1},
    {"pmovsxw?", RULE_EXTEND, WITH_SIGN, .source_bytes = 2},
    {"pmovsxd?", RULE_EXTEND, WITH_SIGN, .source_bytes = 4},
    {"blendm? pblendm?", .rule = RULE_BLEND_BY_MASK},
    {"blendv? pblendv?", .rule = RULE_BLEND_BY_SIGNS},
    {"pand pandd pandq andps andpd", RULE_VECTOR_LOGIC, .variant = LOGIC_AND},
    {"pandn pandnd pandnq andnps andnpd", RULE_VECTOR_LOGIC, .variant = LOGIC_AND_NOT},
    {"por por? orps orpd", RULE_VECTOR_LOGIC, .variant = LOGIC_OR},
    {"pxor pxor? xorps xorpd", RULE_VECTOR_LOGIC, .variant = LOGIC_XOR},
    {"pternlog?", .rule = RULE_TERNARY_LOGIC},

    {"add? sub? mul? div? min? max? cmp? addsub? scalef? range? fmadd#? fmsub#? fnmadd#? fnmsub#? fmaddsub#? fmsubadd#?", .rule = RULE_LANES},
    {"padd? padds? paddus? psub? psubs? psubus? pmull? pmulh? pmulhu? pmulhrs? pavg? prolv? prorv?", .rule = RULE_LANES},
    {"psign?", .rule = RULE_GIVE_SIGNS},
    {"pmaddubsw", RULE_LANES, .lane_bytes = 2},
    {"pmaddwd", RULE_LANES, .lane_bytes = 4},
    {"psadbw", RULE_LANES, .lane_bytes = 8},
    {"pmuldq pmuludq", RULE_LANES, .lane_bytes = 8, .source_bytes = 4},
    {"sqrt? rcp#? rsqrt#? round? rndscale? getexp? getmant? pabs? popcnt? plzcnt? prol? pror?", .rule = RULE_CONVERT},
    {"cvtdq2? cvtudq2? cvtps2?", RULE_CONVERT, .source_bytes = 4},
    {"cvtqq2? cvtuqq2? cvtpd2?", RULE_CONVERT, .source_bytes = 8},
    {"cvtph2?", RULE_CONVERT, .source_bytes = 2},
    {"cvtps2dq cvttps2dq cvtps2udq cvttps2udq", RULE_CONVERT, .lane_bytes = 4, .source_bytes = 4},
    {"cvtpd2dq cvttpd2dq cvtpd2udq cvttpd2udq", RULE_CONVERT, .lane_bytes = 4, .source_bytes = 8},
    {"cvtpd2qq cvttpd2qq cvtpd2uqq cvttpd2uqq", RULE_CONVERT, .lane_bytes = 8, .source_bytes = 8},
    {"cvtss2? cvtss2si cvttss2si cvtss2usi cvttss2usi", RULE_CONVERT, .source_bytes = 4, .is_scalar = true},
    {"cvtsd2? cvtsd2si cvttsd2si cvtsd2usi cvttsd2usi", RULE_CONVERT, .source_bytes = 8, .is_scalar = true},
    {"cvtsi2? cvtusi2?", .rule = RULE_CONVERT},
    {"packsswb packuswb", RULE_PACK, .lane_bytes = 1, .source_bytes = 2},
    {"packssdw packusdw phaddw phaddsw phsubw phsubsw", RULE_PACK, .lane_bytes = 2, .source_bytes = 4},
    {"phaddd phsubd haddps hsubps", RULE_PACK, .lane_bytes = 4, .source_bytes = 8},
    {"haddpd hsubpd", RULE_PACK, .lane_bytes = 8, .source_bytes = 16},

    {"pcmpeq?", RULE_COMPARE_LANES, .variant = COMPARE_EQUAL},
    {"pcmpgt?", RULE_COMPARE_LANES, .variant = COMPARE_GREATER},
    {"pcmp?", RULE_COMPARE_LANES, .variant = COMPARE_SIGNED},
    {"pcmpu?", RULE_COMPARE_LANES, .variant = COMPARE_UNSIGNED},
    {"ptestm? ptestnm?", RULE_COMPARE_LANES, .variant = COMPARE_AND_ZERO},
    {"pmins?", RULE_CHOOSE_LANES, .variant = COMPARE_LESS},
    {"pmaxs?", RULE_CHOOSE_LANES, .variant = COMPARE_GREATER},
    {"pminu?", RULE_CHOOSE_LANES, .variant = COMPARE_BELOW},
    {"pmaxu?", RULE_CHOOSE_LANES, .variant = COMPARE_ABOVE},
    {"psll?", RULE_SHIFT_LANES, .variant = SHIFT_LEFT},
    {"psrl?", RULE_SHIFT_LANES, .variant = SHIFT_RIGHT},
    {"psra?", RULE_SHIFT_LANES, .variant = SHIFT_SIGNED},
    {"psllv?", RULE_SHIFT_LANES, SHIFT_LEFT, .source_bytes = OWN_COUNTS},
    {"psrlv?", RULE_SHIFT_LANES, SHIFT_RIGHT, .source_bytes = OWN_COUNTS},
    {"psrav?", RULE_SHIFT_LANES, SHIFT_SIGNED, .source_bytes = OWN_COUNTS},
    {"movmsk? pmovmsk? pmov?2m", .rule = RULE_SIGNS_TO_BITS},
    {"pmovm2?", .rule = RULE_BITS_TO_LANES},
    {"ptest", .rule = RULE_TEST_VECTORS},
    {"comi? ucomi?", .rule = RULE_COMPARE_SCALARS},

    {"xsave# xsavec# xsaveopt# fxsave#", .rule = RULE_SAVE_STATE},
    {"xrstor# fxrstor#", .rule = RULE_LOAD_STATE},

    {"fld fild fldz fld1 fldpi", RULE_X87, .variant = X87_PUSH},
    {"fst fstp fist fistp fisttp fadd faddp fiadd fsub fsubp fisub fsubr fsubrp fisubr", RULE_X87, .variant = X87_MIX},
    {"fmul fmulp fimul fdiv fdivp fidiv fdivr fdivrp fidivr fchs fabs fsqrt frndint fcomi fcomip fucomi fucomip", RULE_X87, .variant = X87_MIX},
    {"fxch", RULE_X87, .variant = X87_EXCHANGE},
    {"fldcw fnstcw fnstsw fwait", .rule = RULE_DEFINED},
};
// clang-format on

// The name ends at a space, and has at most one ?.
static bool fits(const char *name, const char *text, MnemonicRule *rule) {
    for (; *name && *name != ' '; name++) {
        if (*name == '#') {
            text += strspn(text, "0123456789");
        } else if (*name == '?') {
            size_t i = 0;
            while (i < COUNT_OF(suffixes) &&
                   strncmp(text, suffixes[i].text, strlen(suffixes[i].text)) != 0)
                i++;
            if (i == COUNT_OF(suffixes)) return false;
            text += strlen(suffixes[i].text);
            rule->lane_bytes = suffixes[i].lane_bytes;
            rule->is_scalar = suffixes[i].is_scalar;
        } else if (*name != *text++) {
            return false;
        }
    }
    return !*text;
}

static MnemonicRule search(const char *text) {
    for (const RuleRow *row = rows; row < rows + COUNT_OF(rows); row++) {
        for (const char *name = row->names; *name; name += strspn(name, " ")) {
            MnemonicRule rule = {
                true, row->rule, row->variant, row->lane_bytes, row->source_bytes, row->is_scalar};
            if (fits(name, text + (text[0] == 'v'), &rule)) return rule;
            name += strcspn(name, " ");
        }
    }
    return (MnemonicRule){.rule = RULE_DEFINED};
}

MnemonicRule rule_table_find(ZydisMnemonic mnemonic) {
    static struct {
        bool is_known;
        MnemonicRule rule;
    } found[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    if (!found[mnemonic].is_known) {
        arch_enter_library();
        const char *text = ZydisMnemonicGetString(mnemonic);
        arch_leave_library();
        found[mnemonic].rule = search(text);
        found[mnemonic].is_known = true;
    }
    return found[mnemonic].rule;
}
