#include "recorder/tools/definedness/x86_64/apply.h"

#include "recorder/tools/definedness/x86_64/rules.h"

// Once reported, such registers count as defined, so that one mistake is one error.
static void check_address_registers(Application *app) {
    const RegisterSet tainted = app->shadow->tainted & app->step->address_registers;
    if (!tainted) return;
    const uint64_t used_bits = app->step->addresses[0].memory.address32 ? UINT32_MAX : UINT64_MAX;
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++) {
        if (!(tainted & set_of(reg)) || !(app->shadow->words[reg] & used_bits)) continue;
        note_register_origin(app, reg);
        report_use(app, USE_IN_ADDRESS);
        app->shadow->tainted &= ~tainted;
        return;
    }
}

static GuestAddress bit_string_address(Application *app) {
    const Place offset = app->step->inputs[1];
    const int64_t bit =
        (int64_t)sign_extended(read_word(app, offset).value, 8U * offset.size_bytes);
    return app->addresses[0] + round_down((uint64_t)(bit >> 3), offset.size_bytes);
}

void apply_step(Thread *thread, const void *data) {
    const Step *step = data;
    Application app = {thread, shadow_registers(thread), step, .unwritten = step->writes};
    check_address_registers(&app);
    for (unsigned i = 0; i < step->address_count; i++)
        app.addresses[i] = context_address(&thread->context, &step->addresses[i]);
    if (step->is_bit_string) app.addresses[0] = bit_string_address(&app);

    if (step->rule == RULE_DEFINED && !step->mask)
        write_all(&app, false);
    else if (step->rule != RULE_DEFINED && step->rule < FIRST_VECTOR_RULE)
        integer_rules_apply(&app);
    else if (step->rule < FIRST_BULK_RULE)
        vector_rules_apply(&app);
    else if (step->rule < RULE_X87)
        bulk_rules_apply(&app);
    else if (step->rule == RULE_X87)
        x87_rule_apply(&app);
    else
        branch_rules_apply(&app);
    app.shadow->tainted &= ~app.unwritten;
    app.shadow->applied_pc = thread->context.pc;
}
