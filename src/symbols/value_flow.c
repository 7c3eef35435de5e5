#include "symbols/value_flow.h"

#include "symbols/address_search.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_INSTRUCTIONS = 1 << 15,
    MAX_PASSES = 32, // each carries values round one more level of loops
    // A *place* holds a value: a register, or one of the first stack slots that get a word.
    STACK_SLOTS = 46,
    PLACES = STEP_REGISTERS + STACK_SLOTS,
    PLACE_LOADED = PLACES,
    PLACE_ADDRESS,
    PLACE_BITS = 6,
    // A sum with a shorter step is more likely an index than an address. It gets a root of its own,
    // so that scaling it, as in 8 * x - x, loses nothing.
    LEAST_STEP_OF_SUM = 4,
    LEAST_STEP_OF_LOOP = 8,
};

// A root is made of an instruction's index, one of these, and a place.
typedef enum {
    ROOT_AT_ENTRY = 1,
    ROOT_COMPUTED,
    ROOT_COUNTER, // computed too, but known to be no pointer
    ROOT_IMAGE,
    ROOT_MET, // where paths meet before the instruction
    ROOT_MET_COUNTER,
    ROOT_KIND_BITS = 3,
} RootKind;

typedef struct {
    Value places[PLACES];
} State;

typedef struct {
    State state;
    uint32_t predecessor_count;
    bool is_reached;
} BlockEntry;

typedef struct {
    ValueFlow *flow;
    BlockEntry **entries; // by instruction; NULL within a block
    // The blocks that nothing leads to are taken for the targets of every indirect jump. They all
    // start from this entry, whose roots have the index after the last instruction's.
    BlockEntry after_indirect_jump;
    int64_t slot_offsets[STACK_SLOTS];
    unsigned slot_count;
    bool has_changed, notes_inputs;
} Analysis;

static ValueRoot make_root(uint32_t index, RootKind kind, unsigned place) {
    return (index << ROOT_KIND_BITS | kind) << PLACE_BITS | place;
}

static RootKind kind_of(ValueRoot root) {
    return root >> PLACE_BITS & ((1 << ROOT_KIND_BITS) - 1);
}

static Value new_value(uint32_t index, RootKind kind, unsigned place) {
    return (Value){make_root(index, kind, place), .scale = 1};
}

bool value_may_be_pointer(Value value) {
    return value.scale == 1 && kind_of(value.root) != ROOT_COUNTER &&
           kind_of(value.root) != ROOT_MET_COUNTER;
}

static bool values_are_equal(Value a, Value b) {
    return a.root == b.root && a.scale == b.scale && a.offset == b.offset && a.step == b.step;
}

// What all the values of something that is no pointer differ by.
static uint64_t spacing_of(Value value) {
    return common_step((uint64_t)llabs(value.scale), value.step);
}

static Value counter(ValueRoot root, uint64_t spacing, int64_t offset) {
    if (!spacing) return (Value){.offset = offset};
    return (Value){root, spacing <= INT32_MAX ? (int32_t)spacing : 1, offset, 0};
}

// Both return false on an overflow.
static bool multiply(Value *value, int64_t factor) {
    if (!factor) *value = (Value){0};
    return !__builtin_mul_overflow(value->scale, factor, &value->scale) &&
           !__builtin_mul_overflow(value->offset, factor, &value->offset) &&
           !__builtin_mul_overflow(value->step, offset_distance(factor, 0), &value->step);
}

static bool add(Value *sum, Value other, ValueRoot new_counter) {
    const int64_t offset = offset_sum(sum->offset, other.offset);
    if (sum->root == other.root || !sum->root || !other.root) {
        int32_t scale;
        if (__builtin_add_overflow(sum->scale, other.scale, &scale)) return false;
        const uint64_t step = common_step(sum->step, other.step);
        *sum = scale ? (Value){sum->root | other.root, scale, offset, step}
                     : counter(new_counter, step, offset);
        return true;
    }
    // Of a pointer and an offset in bytes, nothing tells which is which.
    if (value_may_be_pointer(*sum) && value_may_be_pointer(other)) return false;
    const Value base = value_may_be_pointer(other) ? other : *sum;
    const Value index = value_may_be_pointer(other) ? *sum : other;
    *sum = value_may_be_pointer(base)
               ? (Value){base.root, 1, offset, common_step(base.step, spacing_of(index))}
               : counter(new_counter, common_step(spacing_of(base), spacing_of(index)), offset);
    return true;
}

static Value operand_value(const State *state, uint8_t operand, Value loaded) {
    if (operand == STEP_LOADED) return loaded;
    return operand < STEP_REGISTERS ? state->places[operand] : (Value){0};
}

static Value evaluate(const State *state, LinearSum sum, Value loaded, uint32_t index,
                      unsigned place) {
    if (sum.base == STEP_IMAGE) return new_value(index, ROOT_IMAGE, place);
    Value base = operand_value(state, sum.base, loaded),
          scaled = operand_value(state, sum.index, loaded);
    const bool is_twice = sum.base == sum.index && sum.base != STEP_NONE;
    if (is_twice) base = (Value){0};
    base.offset = offset_sum(base.offset, sum.constant);
    return multiply(&scaled, sum.scale + is_twice) &&
                   add(&base, scaled, make_root(index, ROOT_COUNTER, place))
               ? base
               : new_value(index, ROOT_COMPUTED, place);
}

static void note_input(Analysis *analysis, ValueRoot root, Value input) {
    GArray *inputs = g_hash_table_lookup(analysis->flow->inputs, GUINT_TO_POINTER(root));
    if (!inputs) {
        inputs = g_array_new(FALSE, FALSE, sizeof(Value));
        g_hash_table_insert(analysis->flow->inputs, GUINT_TO_POINTER(root), inputs);
    }
    if (!inputs->len || !values_are_equal(g_array_index(inputs, Value, inputs->len - 1), input))
        g_array_append_val(inputs, input);
}

static Value result_of(Analysis *analysis, const State *state, uint32_t index, Value loaded) {
    const AddressStep *step = &value_flow_at(analysis->flow, index)->step;
    const Value unknown = new_value(index, ROOT_COMPUTED, step->result);
    if (step->form == RESULT_IS_MULTIPLE)
        return counter(make_root(index, ROOT_COUNTER, step->result), (uint64_t)step->sum.scale, 0);
    if (step->form == RESULT_IS_EITHER) {
        if (!analysis->notes_inputs) return unknown;
        note_input(analysis, unknown.root, operand_value(state, step->sum.base, loaded));
        note_input(analysis, unknown.root, operand_value(state, step->sum.index, loaded));
        return unknown;
    }
    const Value sum = evaluate(state, step->sum, loaded, index, step->result);
    return sum.step && sum.step < LEAST_STEP_OF_SUM ? unknown : sum;
}

static bool is_in_frame(Value address) {
    return address.root == make_root(0, ROOT_AT_ENTRY, STEP_STACK_POINTER) && address.scale == 1 &&
           !address.step;
}

// The place of the stack slot at this offset, or 0 if there are too many.
static unsigned slot_at(Analysis *analysis, int64_t offset) {
    for (unsigned slot = 0; slot < analysis->slot_count; slot++)
        if (analysis->slot_offsets[slot] == offset) return STEP_REGISTERS + slot;
    if (analysis->slot_count == STACK_SLOTS) return 0;
    analysis->slot_offsets[analysis->slot_count] = offset;
    return STEP_REGISTERS + analysis->slot_count++;
}

static void take_access(Analysis *analysis, State *state, uint32_t index, FlowInstruction *own) {
    const AddressStep *step = &own->step;
    own->accessed = evaluate(state, step->address, (Value){0}, index, PLACE_ADDRESS);
    if (step->stored != STEP_NONE) own->transferred = state->places[step->stored];
    if (!is_in_frame(own->accessed)) return;
    for (unsigned slot = 0; step->writes && slot < analysis->slot_count; slot++)
        if ((uint64_t)offset_difference(analysis->slot_offsets[slot], own->accessed.offset) <
            step->access_bytes)
            state->places[STEP_REGISTERS + slot] =
                new_value(index, ROOT_COMPUTED, STEP_REGISTERS + slot);
    const unsigned place =
        step->access_bytes == POINTER_BYTES ? slot_at(analysis, own->accessed.offset) : 0;
    if (place && step->stored != STEP_NONE) state->places[place] = own->transferred;
    // A constant is no spill. It is mostly a null pointer that a callee has replaced since.
    if (place && !step->writes && state->places[place].root)
        own->transferred = state->places[place];
}

static void run_instruction(Analysis *analysis, State *state, uint32_t index) {
    FlowInstruction *own = &g_array_index(analysis->flow->instructions, FlowInstruction, index);
    const AddressStep *step = &own->step;
    own->is_reached = true;
    memcpy(own->registers, state->places, sizeof own->registers);
    own->transferred = new_value(index, ROOT_COMPUTED, PLACE_LOADED);
    if (step->access_bytes) take_access(analysis, state, index, own);
    const Value result = step->result == STEP_NONE
                             ? (Value){0}
                             : result_of(analysis, state, index, own->transferred);
    for (uint32_t rest = step->clobbered; rest; rest &= rest - 1)
        state->places[__builtin_ctz(rest)] =
            new_value(index, ROOT_COMPUTED, (unsigned)__builtin_ctz(rest));
    if (step->result != STEP_NONE) state->places[step->result] = result;
    Value *stack = &state->places[STEP_STACK_POINTER];
    stack->offset = offset_sum(stack->offset, step->stack_change);
}

// It keeps the offset of the first value that came, which in a loop is that of its first round.
static Value meet(Value known, Value coming, uint32_t index, unsigned place) {
    if (values_are_equal(known, coming)) return known;
    const uint64_t distance = offset_distance(known.offset, coming.offset);
    if (!value_may_be_pointer(known) && !value_may_be_pointer(coming))
        return counter(make_root(index, ROOT_MET_COUNTER, place),
                       common_step(common_step(spacing_of(known), spacing_of(coming)), distance),
                       known.offset);
    const Value either = new_value(index, ROOT_MET, place);
    known.step = common_step(common_step(known.step, coming.step), distance);
    const bool only_steps = known.root == coming.root && known.scale == coming.scale &&
                            known.root != either.root && known.step >= LEAST_STEP_OF_LOOP;
    return only_steps ? known : either;
}

static void flow_into(Analysis *analysis, BlockEntry *entry, uint32_t index, const State *state) {
    for (unsigned place = 0; place < PLACES; place++) {
        Value *known = &entry->state.places[place];
        const Value coming = state->places[place];
        const Value met = entry->is_reached && entry->predecessor_count > 1
                              ? meet(*known, coming, index, place)
                              : coming;
        analysis->has_changed |= !entry->is_reached || !values_are_equal(*known, met);
        *known = met;
        if (analysis->notes_inputs && met.root == make_root(index, ROOT_MET, place))
            note_input(analysis, met.root, coming);
    }
    entry->is_reached = true;
}

uint32_t value_flow_find(const ValueFlow *flow, uint64_t address) {
    const FlowInstruction *found = address_floor(flow->instructions, sizeof *found, address);
    return found ? (uint32_t)(found - value_flow_at(flow, 0)) + (found->address < address) : 0;
}

// Writes the indexes of the instructions that can follow within the function, but for the targets
// of an indirect jump. Returns how many there are.
static unsigned find_successors(const ValueFlow *flow, uint32_t index, uint32_t successors[2]) {
    const AddressStep *step = &value_flow_at(flow, index)->step;
    const uint32_t end = flow->instructions->len;
    unsigned count = 0;
    if (step->branch != BRANCH_JUMP && step->branch != BRANCH_INDIRECT_JUMP &&
        step->branch != BRANCH_RETURN && index + 1 < end)
        successors[count++] = index + 1;
    if (step->branch != BRANCH_JUMP && step->branch != BRANCH_CONDITIONAL) return count;
    const uint32_t target = value_flow_find(flow, step->target);
    if (target < end && value_flow_at(flow, target)->address == step->target)
        successors[count++] = target;
    return count;
}

static void find_blocks(Analysis *analysis) {
    const ValueFlow *flow = analysis->flow;
    const uint32_t count = flow->instructions->len;
    g_autofree uint32_t *predecessors = g_new0(uint32_t, count);
    g_autofree bool *is_target = g_new0(bool, count);
    predecessors[0] = is_target[0] = true;
    for (uint32_t i = 0, successors[2]; i < count; i++) {
        if (!predecessors[i] && value_flow_at(flow, i)->step.is_padding) continue;
        const unsigned found = find_successors(flow, i, successors);
        for (unsigned k = 0; k < found; k++) {
            predecessors[successors[k]]++;
            is_target[successors[k]] |= successors[k] != i + 1;
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        FlowInstruction *own = &g_array_index(flow->instructions, FlowInstruction, i);
        own->starts_block = is_target[i] || (!predecessors[i] && !own->step.is_padding);
        if (!own->starts_block) continue;
        analysis->entries[i] = g_new0(BlockEntry, 1);
        analysis->entries[i]->predecessor_count = predecessors[i];
    }
}

static void run_pass(Analysis *analysis) {
    const uint32_t count = analysis->flow->instructions->len;
    State state;
    for (unsigned place = 0; place < PLACES; place++)
        state.places[place] = new_value(0, ROOT_AT_ENTRY, place);
    analysis->has_changed = false;
    flow_into(analysis, analysis->entries[0], 0, &state);
    bool is_reached = true;
    for (uint32_t i = 0, successors[2]; i < count; i++) {
        const BlockEntry *entry = analysis->entries[i];
        if (entry && !entry->predecessor_count) entry = &analysis->after_indirect_jump;
        if (entry && (is_reached = entry->is_reached)) state = entry->state;
        if (!is_reached) continue;
        run_instruction(analysis, &state, i);
        if (value_flow_at(analysis->flow, i)->step.branch == BRANCH_INDIRECT_JUMP)
            flow_into(analysis, &analysis->after_indirect_jump, count, &state);
        const unsigned found = find_successors(analysis->flow, i, successors);
        for (unsigned k = 0; k < found; k++)
            if (analysis->entries[successors[k]])
                flow_into(analysis, analysis->entries[successors[k]], successors[k], &state);
        is_reached = found && successors[0] == i + 1;
    }
}

// Returns whether the values have settled.
static bool analyse(ValueFlow *flow) {
    Analysis analysis = {flow, g_new0(BlockEntry *, flow->instructions->len),
                         .after_indirect_jump.predecessor_count = UINT32_MAX, .has_changed = true};
    find_blocks(&analysis);
    for (unsigned pass = 0; pass < MAX_PASSES && analysis.has_changed; pass++) run_pass(&analysis);
    analysis.notes_inputs = true;
    run_pass(&analysis);
    for (guint i = 0; i < flow->instructions->len; i++) g_free(analysis.entries[i]);
    g_free(analysis.entries);
    return !analysis.has_changed;
}

ValueFlow *value_flow_new(const uint8_t *code, size_t size_bytes, uint64_t address) {
    g_autoptr(ValueFlow) flow = g_new(ValueFlow, 1);
    *flow = (ValueFlow){g_array_new(FALSE, FALSE, sizeof(FlowInstruction)),
                        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    for (size_t at = 0; at < size_bytes;) {
        FlowInstruction next = {.address = address + at};
        if (flow->instructions->len == MAX_INSTRUCTIONS ||
            !address_step_decode_x86_64(code + at, size_bytes - at, next.address, &next.step))
            return NULL;
        g_array_append_val(flow->instructions, next);
        at += next.step.size_bytes;
    }
    return size_bytes && analyse(flow) ? g_steal_pointer(&flow) : NULL;
}

void value_flow_free(ValueFlow *flow) {
    g_array_unref(flow->instructions);
    g_hash_table_unref(flow->inputs);
    g_free(flow);
}

bool value_flow_is_image_address(const ValueFlow *flow, ValueRoot root, uint64_t *address) {
    if (kind_of(root) != ROOT_IMAGE) return false;
    const AddressStep *step = &value_flow_at(flow, root >> PLACE_BITS >> ROOT_KIND_BITS)->step;
    *address = (uint64_t)(step->access_bytes ? step->address : step->sum).constant;
    return true;
}
