#include "collect/valgrind/triggers.h"

#include <inttypes.h>

// Fibers that never return leave their calls behind. This is twice what fits in 8 MiB of stack.
enum { MAX_CALLS = 1 << 20 };

typedef struct {
    uint64_t slot;      // of its return address
    FunctionId watched; // if this is the outermost call of a function with a trigger; else 0
    bool dumps_after;
} OpenCall;

// A place between two blocks of a batch.
typedef struct {
    uint32_t blocks, slots; // before it
} BatchPlace;

typedef struct {
    TriggerWatch *watch;
    BlockFactsTable *facts;
    const BatchResult *batch;
    const TriggerListener *listener;
    BatchPlace counted, now;
    // A zero takes long, and of several in a row only the last matters. So each waits here.
    BatchPlace zero;
    bool has_zero;
} Division;

TriggerWatch trigger_watch_new(const TriggerWatch *parent) {
    TriggerWatch watch = parent ? *parent : (TriggerWatch){0};
    watch.calls =
        parent ? g_array_copy(parent->calls) : g_array_new(FALSE, FALSE, sizeof(OpenCall));
    watch.running = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < watch.calls->len; i++)
        g_hash_table_add(watch.running,
                         GUINT_TO_POINTER(g_array_index(watch.calls, OpenCall, i).watched));
    return watch;
}

void trigger_watch_clear(TriggerWatch *watch) {
    g_array_unref(watch->calls);
    g_hash_table_unref(watch->running);
}

static void count_up_to(Division *division, BatchPlace end) {
    const BatchResult *batch = division->batch;
    const BatchPlace start = division->counted;
    division->counted = end;
    if (end.blocks == start.blocks) return;
    g_autofree AttributedEvent *events = g_new(AttributedEvent, batch->event_count + 1);
    BatchResult part = *batch;
    part.blocks += start.blocks;
    part.work += start.blocks;
    part.return_slots += start.slots;
    part.block_count = end.blocks - start.blocks;
    if (end.blocks < batch->block_count)
        part.next_address = batch->table[batch->blocks[end.blocks]]->address;
    part.events = events;
    part.event_count = 0;
    for (uint32_t i = 0; i < batch->event_count; i++) {
        AttributedEvent event = batch->events[i];
        if (event.position < start.blocks || event.position >= end.blocks) continue;
        event.position = (uint16_t)(event.position - start.blocks);
        events[part.event_count++] = event;
    }
    division->listener->count(division->listener->self, &part);
}

static void catch_up(Division *division) {
    if (division->has_zero) {
        count_up_to(division, division->zero);
        division->listener->trigger(division->listener->self, NULL);
        division->has_zero = false;
    }
    count_up_to(division, division->now);
}

// Frees the value.
static void dump(Division *division, const char *option, char *value) {
    g_autofree char *reason = g_strconcat(option, "=", value, NULL);
    g_free(value);
    catch_up(division);
    division->listener->trigger(division->listener->self, reason);
    division->watch->blocks_since_dump = 0;
}

static OpenCall *last_call(const TriggerWatch *watch) {
    return watch->calls->len ? &g_array_index(watch->calls, OpenCall, watch->calls->len - 1) : NULL;
}

// Past the limit, a call is taken as a part of the one before.
static void open_call(TriggerWatch *watch, OpenCall call) {
    if (watch->calls->len < MAX_CALLS || call.watched) g_array_append_val(watch->calls, call);
}

// As in Callgrind, a recursive call triggers nothing. A function that was jumped to ends with the
// call that led to it.
static void enter(Division *division, BlockFacts facts) {
    TriggerWatch *watch = division->watch;
    if (!(facts.flags & (FACT_DUMPS_BEFORE | FACT_DUMPS_AFTER | FACT_ZEROES_BEFORE)) ||
        g_hash_table_contains(watch->running, GUINT_TO_POINTER(facts.function)))
        return;
    if (facts.flags & FACT_DUMPS_BEFORE) {
        dump(division, "--dump-before", block_facts_function_name(division->facts, facts.function));
    } else if (facts.flags & FACT_ZEROES_BEFORE) {
        division->zero = division->now;
        division->has_zero = true;
    }
    if (!last_call(watch)) return;
    open_call(watch,
              (OpenCall){last_call(watch)->slot, facts.function, facts.flags & FACT_DUMPS_AFTER});
    g_hash_table_add(watch->running, GUINT_TO_POINTER(facts.function));
}

// Stacks grow down, so any call or return ends the calls at and below its slot. That also covers
// those that an exception or a longjmp has left.
static void end_calls(Division *division, uint64_t slot) {
    TriggerWatch *watch = division->watch;
    for (const OpenCall *call; (call = last_call(watch)) && call->slot <= slot;
         watch->calls->len--) {
        if (call->watched) g_hash_table_remove(watch->running, GUINT_TO_POINTER(call->watched));
        if (call->dumps_after)
            dump(division, "--dump-after",
                 block_facts_function_name(division->facts, call->watched));
    }
}

void triggers_divide(TriggerWatch *watch, BlockFactsTable *facts, const BatchResult *batch,
                     const TriggerListener *listener) {
    const uint64_t period = facts->mode->triggers->block_period;
    Division division = {watch, facts, batch, .listener = listener};
    while (division.now.blocks < batch->block_count) {
        const BlockFacts block = block_facts_at(facts, batch, division.now.blocks);
        if ((block.flags & FACT_IS_ENTRY) &&
            (watch->has_called || block.function != watch->function))
            enter(&division, block);
        division.now.blocks++;
        watch->function = block.function;
        watch->has_called = block.branch == BRANCH_CALL || block.branch == BRANCH_INDIRECT_CALL;
        if (watch->has_called || block.branch == BRANCH_RETURN) {
            const uint64_t slot = batch->return_slots[division.now.slots++];
            end_calls(&division, slot);
            if (watch->has_called) open_call(watch, (OpenCall){.slot = slot});
        }
        if (++watch->blocks_since_dump == period)
            dump(&division, "--dump-every-bb", g_strdup_printf("%" PRIu64, period));
    }
    catch_up(&division);
}
