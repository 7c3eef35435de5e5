// The rules for instructions that access memory at many addresses.
#include "recorder/arch/x86_64/saved_vectors.h"
#include "recorder/arch/x86_64/switch.h"
#include "recorder/tools/definedness/x86_64/rules.h"
#include "recorder/tools/heap/slots.h"

static uint64_t repeat_count(Application *app) {
    const uint8_t size_bytes = app->step->addresses[0].memory.address32 ? DWORD : QWORD;
    const Word count = read_word(app, (Place){PLACE_WORD, RCX, .size_bytes = size_bytes});
    // Trusted code has no address registers.
    if (count.undefined && app->step->address_registers) report_use(app, USE_IN_BRANCH);
    app->shadow->tainted &= ~set_of(RCX);
    return count.value;
}

// The distance from one element to the next.
static uint64_t stride(const Application *app, unsigned element_bytes) {
    return app->thread->context.flags & FLAG_DIRECTION ? -(uint64_t)element_bytes : element_bytes;
}

// The instruction faults long before it has done a wild count, so its shadow is left alone.
static bool is_wild(GuestAddress start, uint64_t count, unsigned element_bytes) {
    const uint64_t most_bytes = UINT64_C(1) << 36, past_block_bytes = 1 << 20;
    return count > (min_u64(slots_room(start), most_bytes) + past_block_bytes) / element_bytes;
}

static void repeat_store(Application *app) {
    const Step *step = app->step;
    const Place source = step->inputs[0], target = step->outputs[0];
    const GuestAddress to = app->addresses[target.index], from = app->addresses[0];
    const unsigned element_bytes = target.size_bytes;
    const uint64_t count = repeat_count(app), distance = stride(app, element_bytes);
    const bool copies = step->rule == RULE_REPEAT_MOVE, goes_up = distance == element_bytes;
    const uint64_t undefined = copies ? 0 : read_undefined(app, source);
    if (is_wild(goes_up ? to : to - (count - 1) * element_bytes, count, element_bytes)) return;
    if (goes_up && copies) return memory_copy(to, from, count * element_bytes);
    if (goes_up && !undefined) return memory_define(to, count * element_bytes);
    for (uint64_t i = 0; i < count; i++)
        write_memory(app, to + i * distance, element_bytes,
                     copies ? read_memory_undefined(app, from + i * distance, element_bytes)
                            : undefined);
}

static void repeat_compare(Application *app) {
    const Step *step = app->step;
    const Place last = step->inputs[1];
    const uint64_t count = repeat_count(app), distance = stride(app, last.size_bytes);
    for (uint64_t i = 0; i < count; i++) {
        uint8_t unused;
        const Word difference =
            word_logic(LOGIC_XOR, read_word(app, step->inputs[0]), read_word(app, last));
        if (word_zero_is_open(difference)) return report_use(app, USE_IN_BRANCH);
        if ((difference.value == 0) != step->variant ||
            !guest_read(&unused, app->addresses[last.index], 1))
            return;
        for (unsigned each = 0; each < step->address_count; each++)
            app->addresses[each] += distance;
    }
}

// The inputs are the data, the indices and the mask, and the immediate is the number of lanes.
static void gather_or_scatter(Application *app) {
    const Step *step = app->step;
    const unsigned lane_bytes = step->lane_bytes, index_bytes = step->source_bytes;
    Vector data, indices, undefined_indices, mask, result;
    read_vector_undefined(app, step->inputs[1], &undefined_indices);
    read_vector_undefined(app, step->inputs[0], &data);
    read_vector_value(app, step->inputs[1], &indices);
    read_vector_value(app, step->inputs[2], &mask);
    clear_vector(&result);
    bool has_undefined_address = false;
    for (unsigned lane = 0; lane < step->immediate; lane++) {
        const bool is_live = step->inputs[2].kind == PLACE_WORD
                                 ? mask.words[0] >> lane & 1
                                 : lane_of(&mask, lane, lane_bytes) & top_bit(8 * lane_bytes);
        const uint64_t index = sign_extended(lane_of(&indices, lane, index_bytes), 8 * index_bytes);
        const GuestAddress address = app->addresses[0] + index * step->addresses[0].memory.scale;
        uint64_t undefined = lane_of(&data, lane, lane_bytes);
        has_undefined_address |= is_live && lane_of(&undefined_indices, lane, index_bytes);
        if (is_live && step->rule == RULE_SCATTER)
            write_memory(app, address, lane_bytes, undefined);
        if (is_live && step->rule == RULE_GATHER)
            undefined = read_memory_undefined(app, address, lane_bytes);
        set_lane(&result, lane, lane_bytes, undefined);
    }
    if (step->rule == RULE_GATHER) write_vector(app, step->inputs[0], &result);
    if (has_undefined_address) report_use(app, USE_IN_ADDRESS);
}

// Only the first 16 bytes of the first 16 registers keep their shadow through a saved state. Those
// hold the arguments of a call that the loader binds.
static void save_or_load_state(Application *app) {
    enum { REGISTERS = 16, XMM_BYTES = 16, LEGACY_BYTES = 512, HEADER_BYTES = 64 };
    const bool saves = app->step->rule == RULE_SAVE_STATE;
    const GuestAddress area = app->addresses[0];
    const bool has_header =
        app->step->input_count >= 2; // which names the components, in edx and eax
    if (saves) memory_define(area, LEGACY_BYTES + (has_header ? HEADER_BYTES : 0));
    for (unsigned number = 0; number < REGISTERS; number++) {
        const Place reg = {PLACE_VECTOR, (uint8_t)(FIRST_VECTOR_INDEX + number),
                           .size_bytes = XMM_BYTES};
        const Place slot = {PLACE_MEMORY, .size_bytes = XMM_BYTES};
        Vector undefined;
        app->addresses[0] = area + SAVED_XMM_OFFSET + (uint64_t)number * XMM_BYTES;
        app->origin = 0;
        read_vector_undefined(app, saves ? reg : slot, &undefined);
        write_vector(app, saves ? slot : reg, &undefined);
    }
}

void bulk_rules_apply(Application *app) {
    switch (app->step->rule) {
    case RULE_REPEAT_MOVE:
    case RULE_REPEAT_STORE:
        return repeat_store(app);
    case RULE_REPEAT_COMPARE:
        return repeat_compare(app);
    case RULE_GATHER:
    case RULE_SCATTER:
        return gather_or_scatter(app);
    default:
        return save_or_load_state(app);
    }
}
