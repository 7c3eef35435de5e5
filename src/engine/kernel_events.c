#include "engine/kernel_events.h"

#include "model/kernel/kernel_share.h"

// While a thread's blocks are passed over, its memory is still followed, but nothing is counted.
// Blocks from before that may still be in the batch, with costs of their own.
typedef struct {
    uint32_t count;
    KernelCost last;
} CostsBefore;

static CostsBefore note_costs(const Batch *batch) {
    uint32_t count = batch->kernel_cost_count;
    return (CostsBefore){count, count ? batch->kernel_costs[count - 1] : (KernelCost){0}};
}

static void restore_costs(Batch *batch, CostsBefore before) {
    batch->kernel_cost_count = before.count;
    if (before.count) batch->kernel_costs[before.count - 1] = before.last;
}

static void apply_change(BatchFiller *filler, const MemoryChange *change) {
    ThreadReader *reader = filler->reader;
    Batch *batch = &filler_batch(filler)->batch;
    const CostsBefore before = note_costs(batch);
    VirtualMemory *child = core_take_change(reader->core, change, batch);
    if (reader->skips_blocks) restore_costs(batch, before);
    if (!child) return;
    virtual_memory_unref(reader->forked_memory);
    reader->forked_memory = child;
}

bool kernel_event_take_call(BatchFiller *filler, const void *payload) {
    KernelCall call;
    memcpy(&call, payload, sizeof call);
    if (!filler->run->settings.reports_kernel || !kernel_call_is_valid(&call)) return false;
    if (!filler->reader->skips_blocks)
        core_take_call(filler->reader->core, &call, &filler_batch(filler)->batch);
    return true;
}

static bool may_pass(BatchFiller *filler, PointKind kind, uint64_t number) {
    filler->is_held = !memory_order_may_pass(&filler->reader->order, kind, number);
    if (filler->is_held) filler->may_go_on = false;
    return !filler->is_held;
}

static PointKind kind_of(const MemoryChange *change) {
    bool grants_writing = change->action == MEMORY_SET_FLAGS && (change->flags & AREA_WRITE);
    bool only_adds = change->action == MEMORY_MAP || change->action == MEMORY_POPULATE ||
                     change->action == MEMORY_FILL_HOLES || grants_writing;
    return only_adds ? POINT_ADDS : POINT_TAKES_AWAY;
}

bool kernel_event_take_change(BatchFiller *filler, const void *payload) {
    MemoryChange change;
    memcpy(&change, payload, sizeof change);
    if (!filler->run->settings.reports_kernel || !memory_change_is_valid(&change)) return false;
    if (!may_pass(filler, kind_of(&change), change.number)) return true;
    apply_change(filler, &change);
    memory_order_passed(&filler->reader->order, kind_of(&change), change.number);
    return true;
}

bool kernel_event_take_seen(BatchFiller *filler, uint64_t number) {
    if (!filler->run->settings.reports_kernel) return false;
    if (!may_pass(filler, POINT_SEEN, number)) return true;
    core_see_changes(filler->reader->core);
    memory_order_passed(&filler->reader->order, POINT_SEEN, number);
    return true;
}

void kernel_event_take_exec(BatchFiller *filler) {
    const ThreadReader *reader = filler->reader;
    if (!reader->space || !filler->run->settings.reports_kernel) return;
    kernel_event_take_call(filler, &(KernelCall){.kind = CALL_EXEC});
    if (!reader->borrows_memory) apply_change(filler, &(MemoryChange){.action = MEMORY_RELEASE});
}
