// The rule for the x87 stack, in which a value is either defined or not. Its shadow is by physical
// register, so nothing needs to follow the top of the stack while all is defined.
#include "recorder/tools/definedness/x86_64/rules.h"

enum { STACK_SIZE = 8 };

// A handler leaves the x87 state as the program has it.
static unsigned physical_bit(unsigned position) {
    enum { TOP_SHIFT = 11 };
    uint16_t status;
    __asm__ volatile("fnstsw %0" : "=a"(status));
    return 1U << ((status >> TOP_SHIFT) + position) % STACK_SIZE;
}

static bool is_undefined(Application *app, Place place) {
    if (place.kind == PLACE_MEMORY) {
        const GuestAddress start = app->addresses[place.index];
        const uint64_t defined_bytes = memory_defined_bytes(start, place.size_bytes);
        if (defined_bytes < place.size_bytes) note_memory_origin(app, start + defined_bytes);
        return defined_bytes < place.size_bytes;
    }
    if (place.kind != PLACE_X87 ||
        !(shadow_word(app->shadow, X87_INDEX) & physical_bit(place.index)))
        return false;
    note_register_origin(app, X87_INDEX);
    return true;
}

static void set_register(Application *app, unsigned position, bool undefined) {
    const uint64_t bit = physical_bit(position),
                   others = shadow_word(app->shadow, X87_INDEX) & ~bit;
    shadow_set_word(app->shadow, X87_INDEX, others | (undefined ? bit : 0),
                    undefined ? app->origin : app->shadow->origins[X87_INDEX]);
}

void x87_rule_apply(Application *app) {
    const Step *step = app->step;
    if (step->variant == X87_FORGET) return write_all(app, false);
    app->unwritten &= ~set_of(X87_INDEX);
    const bool first = step->input_count > 0 && is_undefined(app, step->inputs[0]);
    const bool second = step->input_count > 1 && is_undefined(app, step->inputs[1]);
    if (step->variant == X87_PUSH) return set_register(app, STACK_SIZE - 1, first);
    if (step->variant == X87_EXCHANGE) {
        set_register(app, step->inputs[0].index, second);
        return set_register(app, step->inputs[1].index, first);
    }
    write_all(app, first || second);
    if (step->output_count && step->outputs[0].kind == PLACE_X87)
        set_register(app, step->outputs[0].index, first || second);
}
