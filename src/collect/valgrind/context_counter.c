#include "collect/valgrind/context_counter.h"

#include "model/batch.h"

enum {
    MAX_FRAMES = 1 << 20, // twice what fits in 8 MiB of stack; past it, a call replaces the last
    MAX_LANDING_SEARCH = 256,        // frames, so that a deep stack does not make every jump slow
    NO_COLUMN = VALGRIND_MAX_EVENTS, // for the events that are not collected
};

#define ROOT_SLOT UINT64_MAX // of the frames whose call was not seen

// How the last block was left.
typedef struct {
    const Block *block; // NULL if there was none
    uint64_t slot;      // of its call or return
    uint8_t branch;
    bool is_counted, has_ended_call;
} BlockExit;

typedef struct {
    FunctionId function; // 0 in the frame below a signal's handler
    uint32_t context;    // its caller's, if it is skipped
    uint32_t call_row;   // or 0
    bool binds_lazily;
    const Block *charged;  // if it is skipped: the block with the call that pays for it
    uint64_t slot;         // of its return address; a function that was jumped to has its caller's
    BlockExit interrupted; // by that signal
    uint64_t totals_at_entry[VALGRIND_MAX_EVENTS];
} ContextFrame;

// A block mostly runs in the context that it last ran in, and jumps where it last did. So those
// counts gather here, and spare a search of the tables.
typedef struct {
    uint32_t context, row; // both 0 at first
    uint32_t target, jump_row;
    uint64_t runs, jumps; // not yet in the counts
} RecentUse;

struct ContextCounter {
    ContextTable *table;
    BlockFactsTable *facts;
    KeyCounts *counts;
    uint8_t columns[SIM_PRIMARY_COUNT];   // by event, its place in the totals
    uint64_t totals[VALGRIND_MAX_EVENTS]; // of all that has counted
    GArray *frames;                       // ContextFrame, outermost first
    GArray *depths;                       // by function: in how many frames it is
    GArray *recent;                       // RecentUse, by block
    BlockExit last;
    // These spare the table's lock. Each has a number of the table's in place of a count.
    KeyCounts block_rows, jump_rows, call_rows, callees;
};

ContextCounter *context_counter_new(ContextTable *table, BlockFactsTable *facts, KeyCounts *counts,
                                    const ContextCounter *parent) {
    ContextCounter *counter = g_new(ContextCounter, 1);
    *counter = (ContextCounter){table, facts, .counts = counts};
    memset(counter->columns, NO_COLUMN, sizeof counter->columns);
    for (uint8_t i = 0; facts->mode->events[i] != SIM_NONE; i++) {
        g_assert(i < VALGRIND_MAX_EVENTS);
        counter->columns[facts->mode->events[i]] = i;
    }
    counter->frames =
        parent ? g_array_copy(parent->frames) : g_array_new(FALSE, FALSE, sizeof(ContextFrame));
    counter->depths = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    counter->recent = g_array_new(FALSE, TRUE, sizeof(RecentUse));
    if (!parent) return counter;
    g_array_append_vals(counter->depths, parent->depths->data, parent->depths->len);
    memcpy(counter->totals, parent->totals, sizeof counter->totals);
    counter->last = parent->last;
    return counter;
}

void context_counter_free(ContextCounter *counter) {
    g_array_unref(counter->frames);
    g_array_unref(counter->depths);
    g_array_unref(counter->recent);
    key_counts_clear(&counter->block_rows);
    key_counts_clear(&counter->jump_rows);
    key_counts_clear(&counter->call_rows);
    key_counts_clear(&counter->callees);
    g_free(counter);
}

static ContextFrame *frame_at(const ContextCounter *counter, guint index) {
    return &g_array_index(counter->frames, ContextFrame, index);
}

static ContextFrame *top_frame(const ContextCounter *counter) {
    return counter->frames->len ? frame_at(counter, counter->frames->len - 1) : NULL;
}

static uint32_t *depth_of(ContextCounter *counter, FunctionId function) {
    const guint index = function >> FUNCTION_SHIFT;
    if (index >= counter->depths->len) g_array_set_size(counter->depths, index + 1);
    return &g_array_index(counter->depths, uint32_t, index);
}

// `owner` and `part` tell the row from the others in that cache.
static uint32_t cached_row(ContextCounter *counter, KeyCounts *cache, uint32_t owner, uint32_t part,
                           ContextRow row) {
    const uint64_t key = (uint64_t)owner << 32 | part;
    uint32_t number = (uint32_t)key_counts_get(cache, key);
    if (!number) key_counts_add(cache, key, number = contexts_row(counter->table, row));
    return number;
}

static void flush_jumps(ContextCounter *counter, RecentUse *use) {
    if (use->jumps)
        key_counts_add(counter->counts, context_key(use->jump_row, 0, CONTEXT_COUNT), use->jumps);
    use->jumps = 0;
}

static void flush_use(ContextCounter *counter, RecentUse *use) {
    if (use->runs)
        key_counts_add(counter->counts, context_key(use->row, 0, CONTEXT_COUNT), use->runs);
    use->runs = 0;
    flush_jumps(counter, use);
}

static G_GNUC_NO_INLINE void begin_use(ContextCounter *counter, uint32_t context, uint32_t block) {
    if (block >= counter->recent->len) g_array_set_size(counter->recent, block + 1);
    RecentUse *use = &g_array_index(counter->recent, RecentUse, block);
    flush_use(counter, use);
    *use = (RecentUse){context, .row = cached_row(counter, &counter->block_rows, context, block,
                                                  (ContextRow){ROW_OF_BLOCK, context, block, 0})};
}

static inline RecentUse *use_of(ContextCounter *counter, uint32_t context, uint32_t block) {
    if (block >= counter->recent->len ||
        g_array_index(counter->recent, RecentUse, block).context != context)
        begin_use(counter, context, block);
    return &g_array_index(counter->recent, RecentUse, block);
}

// The row of a call or a jump at the end of the block.
static uint32_t edge_row(ContextCounter *counter, ContextRow row) {
    return cached_row(counter, row.kind == ROW_OF_CALL ? &counter->call_rows : &counter->jump_rows,
                      use_of(counter, row.context, row.block)->row, row.target, row);
}

// Nearly all calls are on the first level or the last, so only those are cached.
static uint32_t callee_context(ContextCounter *counter, uint32_t caller, FunctionId function) {
    const unsigned levels = counter->facts->mode->contexts->recursion_levels;
    const unsigned level = MIN(*depth_of(counter, function) + 1, levels);
    if (level > 1 && level < levels) return contexts_enter(counter->table, caller, function, level);
    const uint64_t key = (uint64_t)caller << 32 | (function >> FUNCTION_SHIFT) << 1 | (level > 1);
    uint32_t context = (uint32_t)key_counts_get(&counter->callees, key);
    if (!context)
        key_counts_add(&counter->callees, key,
                       context = contexts_enter(counter->table, caller, function, level));
    return context;
}

static void settle_frame(ContextCounter *counter, ContextFrame *frame) {
    const SimEvent *events = counter->facts->mode->events;
    for (size_t i = 0; frame->call_row && events[i] != SIM_NONE; i++) {
        const uint64_t cost = counter->totals[i] - frame->totals_at_entry[i];
        if (cost) key_counts_add(counter->counts, context_key(frame->call_row, 0, events[i]), cost);
        frame->totals_at_entry[i] = counter->totals[i];
    }
}

static void pop_frame(ContextCounter *counter) {
    ContextFrame *frame = top_frame(counter);
    settle_frame(counter, frame);
    --*depth_of(counter, frame->function);
    counter->frames->len--;
}

static void push_frame(ContextCounter *counter, const ContextFrame *frame) {
    if (counter->frames->len == MAX_FRAMES) pop_frame(counter);
    ++*depth_of(counter, frame->function);
    g_array_append_vals(counter->frames, frame, 1);
    memcpy(frame_at(counter, counter->frames->len - 1)->totals_at_entry, counter->totals,
           sizeof frame->totals_at_entry);
}

// `site` is the block that has called or jumped. A function that has no caller is never skipped.
static void enter(ContextCounter *counter, BlockFacts facts, const Block *site, uint64_t slot,
                  bool is_counted) {
    const ContextFrame *caller = top_frame(counter);
    const uint32_t from = caller ? caller->context : 0;
    if (caller && caller->charged) site = caller->charged;
    ContextFrame frame = {facts.function, from, .binds_lazily = facts.flags & FACT_BINDS_LAZILY,
                          .slot = slot};
    if (from && site && (facts.flags & FACT_IS_SKIPPED)) {
        frame.charged = site;
    } else {
        frame.context = callee_context(counter, from, facts.function);
        if (from && site)
            frame.call_row =
                edge_row(counter, (ContextRow){ROW_OF_CALL, from, site->number, frame.context});
        if (frame.call_row && is_counted)
            key_counts_add(counter->counts, context_key(frame.call_row, 0, CONTEXT_COUNT), 1);
    }
    push_frame(counter, &frame);
}

// Stacks grow down, so a call or a return ends the frames at and below its slot. A signal's handler
// may be on another stack, and so ends none of those that it has interrupted.
static bool end_calls(ContextCounter *counter, uint64_t slot) {
    const guint count = counter->frames->len;
    for (const ContextFrame *top; (top = top_frame(counter)) && top->function && top->slot <= slot;)
        pop_frame(counter);
    return counter->frames->len < count;
}

// A jump into the middle of a function further out is a longjmp, an exception or the way back from
// a part that the compiler has split off. One to a function that has itself led here by jumps, as
// in an interpreter, goes back too. Returns whether this is either.
static bool land(ContextCounter *counter, BlockFacts facts) {
    const guint count = counter->frames->len;
    for (guint i = count; i-- > count - MIN(count, MAX_LANDING_SEARCH);) {
        const ContextFrame *frame = frame_at(counter, i);
        if ((facts.flags & FACT_IS_ENTRY) && frame->slot != top_frame(counter)->slot) return false;
        if (frame->function != facts.function) continue;
        while (counter->frames->len > i + 1) pop_frame(counter);
        return true;
    }
    return false;
}

static void count_jump(ContextCounter *counter, const Block *target) {
    const BlockExit *last = &counter->last;
    const ContextFrame *top = top_frame(counter);
    if (!counter->facts->mode->contexts->collects_jumps || !last->is_counted || top->charged)
        return;
    if (last->branch != BRANCH_JUMP && last->branch != BRANCH_INDIRECT_JUMP &&
        (last->branch != BRANCH_CONDITIONAL ||
         target->address == last->block->address + last->block->size_bytes))
        return;
    RecentUse *use = use_of(counter, top->context, last->block->number);
    if (!use->jump_row || use->target != target->number) {
        flush_jumps(counter, use);
        use->target = target->number;
        use->jump_row = edge_row(
            counter, (ContextRow){ROW_OF_JUMP, top->context, last->block->number, target->number});
    }
    use->jumps++;
}

// Makes the top frame that of the block's function.
static void arrive(ContextCounter *counter, const Block *block, BlockFacts facts, bool is_counted) {
    const BlockExit *last = &counter->last;
    const ContextFrame *top = top_frame(counter);
    if (last->branch == BRANCH_CALL || last->branch == BRANCH_INDIRECT_CALL)
        return enter(counter, facts, last->block, last->slot, is_counted);
    if (top && top->function == facts.function) return count_jump(counter, block);
    if (!top ||
        (last->branch == BRANCH_RETURN && !last->has_ended_call && top->slot == ROOT_SLOT)) {
        context_counter_forget_calls(counter);
        return enter(counter, facts, NULL, ROOT_SLOT, is_counted);
    }
    if (land(counter, facts)) return;
    const uint64_t slot = top->slot;
    if (top->binds_lazily && counter->frames->len > 1 && top[-1].charged) pop_frame(counter);
    enter(counter, facts, last->block, slot, is_counted);
}

// To an instruction of a block of the top frame.
static void add_event(ContextCounter *counter, const Block *block, unsigned instruction,
                      unsigned event, uint64_t count) {
    if (counter->columns[event] == NO_COLUMN || !count) return;
    const ContextFrame *top = top_frame(counter);
    if (top->charged) {
        block = top->charged;
        instruction = block->instruction_count - 1U;
    }
    counter->totals[counter->columns[event]] += count;
    key_counts_add(
        counter->counts,
        context_key(use_of(counter, top->context, block->number)->row, instruction, event), count);
}

static void count_block(ContextCounter *counter, const Block *block, BlockFacts facts) {
    static const SimEvent events[] = {SIM_INSTRUCTIONS, SIM_LOADS, SIM_STORES, SIM_CONDITIONALS,
                                      SIM_INDIRECTS};
    const uint64_t costs[] = {facts.instructions, facts.loads, facts.stores,
                              facts.branch == BRANCH_CONDITIONAL, branch_is_indirect(facts.branch)};
    const ContextFrame *top = top_frame(counter);
    if (top->charged) {
        for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
            add_event(counter, block, 0, events[i], costs[i]);
        return;
    }
#pragma GCC unroll 5
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
        if (counter->columns[events[i]] != NO_COLUMN)
            counter->totals[counter->columns[events[i]]] += costs[i];
    use_of(counter, top->context, block->number)->runs++;
}

void context_counter_batch(ContextCounter *counter, const BatchResult *batch,
                           const bool *is_counted) {
    // The events come in no order, so each block gets a list of its own. The links count from 1.
    g_autofree uint32_t *first_event =
        g_new0(uint32_t, batch->block_count + batch->event_count + 1);
    uint32_t *next_event = first_event + batch->block_count;
    for (uint32_t i = 1; i <= batch->event_count; i++) {
        next_event[i] = first_event[batch->events[i - 1].position];
        first_event[batch->events[i - 1].position] = i;
    }
    const uint64_t *slots = batch->return_slots;
    for (uint32_t position = 0; position < batch->block_count; position++) {
        const Block *block = batch->table[batch->blocks[position]];
        const BlockFacts facts = block_facts_at(counter->facts, batch, position);
        const bool counts = !is_counted || is_counted[position];
        arrive(counter, block, facts, counts);
        if (counts) count_block(counter, block, facts);
        for (uint32_t i = counts ? first_event[position] : 0; i; i = next_event[i]) {
            const AttributedEvent *event = &batch->events[i - 1];
            add_event(counter, block, event->instruction, event->event, event->count);
        }
        counter->last = (BlockExit){block, .branch = facts.branch, .is_counted = counts};
        if (facts.branch != BRANCH_CALL && facts.branch != BRANCH_INDIRECT_CALL &&
            facts.branch != BRANCH_RETURN)
            continue;
        counter->last.slot = *slots++;
        counter->last.has_ended_call = end_calls(counter, counter->last.slot);
        // If a call has ended frames, its block need not be in the function that is now on top.
        if (facts.branch != BRANCH_RETURN && counter->last.has_ended_call && top_frame(counter) &&
            top_frame(counter)->function != facts.function)
            enter(counter, facts, NULL, top_frame(counter)->slot, false);
    }
}

void context_counter_add_to_last(ContextCounter *counter, SimEvent event, uint64_t count) {
    const Block *block = counter->last.block;
    if (block && top_frame(counter) && top_frame(counter)->function)
        add_event(counter, block, block->instruction_count - 1U, event, count);
}

// A handler has no caller, as in Callgrind.
void context_counter_event(ContextCounter *counter, const ThreadEvent *event) {
    if (event->kind == THREAD_ENTERS_HANDLER) {
        push_frame(counter, &(ContextFrame){.slot = event->address, .interrupted = counter->last});
        counter->last = (BlockExit){.slot = event->address, .branch = BRANCH_CALL};
    } else if (event->kind == THREAD_LEAVES_HANDLER && *depth_of(counter, 0)) {
        while (top_frame(counter)->function) pop_frame(counter);
        counter->last = top_frame(counter)->interrupted;
        pop_frame(counter);
    }
}

void context_counter_settle(ContextCounter *counter) {
    for (guint i = 0; i < counter->recent->len; i++)
        flush_use(counter, &g_array_index(counter->recent, RecentUse, i));
    for (guint i = 0; i < counter->frames->len; i++) settle_frame(counter, frame_at(counter, i));
}

void context_counter_forget_calls(ContextCounter *counter) {
    while (counter->frames->len) pop_frame(counter);
    counter->last = (BlockExit){0};
}
