// The rules for branches, at which an undefined value is an error.
#include "recorder/tools/definedness/x86_64/rules.h"

// Of cmp, or of test. The parity is left out, since paired_branch.c does not ask for it.
static uint64_t flags_after(LaterTest test, uint64_t a, uint64_t b, unsigned bits) {
    const bool subtracts = test == LATER_COMPARES;
    const uint64_t result = (subtracts ? a - b : a & b) & low_bits(bits);
    return (result ? 0 : ZYDIS_CPUFLAG_ZF) | (result & top_bit(bits) ? ZYDIS_CPUFLAG_SF : 0) |
           (subtracts && a < b ? ZYDIS_CPUFLAG_CF : 0) |
           (subtracts && ((a ^ b) & (a ^ result) & top_bit(bits)) ? ZYDIS_CPUFLAG_OF : 0);
}

// See paired_branch.h.
static bool later_test_decides(Application *app) {
    const Step *step = app->step;
    if (step->later_test == LATER_NOTHING || step->later_test == LATER_UNKNOWN)
        return step->later_test;
    const unsigned bits = 8U * step->inputs[0].size_bytes;
    const Word a = read_word(app, step->inputs[0]),
               b = word_cut(read_word(app, step->inputs[1]), bits);
    const unsigned undefined = step->later_test == LATER_COMPARES
                                   ? word_compare(a, b, bits)
                                   : word_result_conditions(word_and(a, b), bits);
    return !(undefined & condition_bit(step->later_condition)) &&
           condition_holds(step->later_condition,
                           flags_after(step->later_test, a.value, b.value, bits));
}

void branch_rules_apply(Application *app) {
    const Step *step = app->step;
    if (step->rule == RULE_JUMP) {
        if (read_undefined(app, step->inputs[0])) report_use(app, USE_IN_ADDRESS);
    } else if (step->rule == RULE_BRANCH_ON_COUNT) {
        if (word_zero_is_open(read_word(app, step->inputs[0]))) report_use(app, USE_IN_BRANCH);
    } else if (read_condition_undefined(app)) {
        if (!later_test_decides(app)) report_use(app, USE_IN_BRANCH);
        app->shadow->tainted &= ~set_of(FLAGS_INDEX); // so that one comparison is one error
    }
}
