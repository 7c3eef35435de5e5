// The observer behind `record --objects`: it splits the misses in attribution's profile by the data
// object that each was for. The recorder's tool reports allocations and mappings, and timeline.h
// looks each miss up in the layout of its moment.
#include "collect/attribution/attribution.h"
#include "collect/common/collector.h"
#include "collect/objects/timeline.h"

typedef struct {
    SimObserver observer;
    Inventory *inventory;
    Timeline *timeline;
} ObjectsObserver;

static MessageFate receive(G_GNUC_UNUSED void *self, SimMessage *message, const SimSender *sender) {
    ObjectEvent *event = (ObjectEvent *)message->payload;
    if (message->size_bytes < sizeof *event || event->kind >= OBJECT_KIND_COUNT ||
        event->frame_count > OBJECT_MAX_FRAMES ||
        message->size_bytes != sizeof *event + event->frame_count * sizeof(uint64_t))
        return MESSAGE_IS_DAMAGED;
    if (event->kind == OBJECT_IMAGE &&
        (!event->frame_count || !sender->find_mapping(sender->space, event->other, &event->other)))
        return MESSAGE_IS_DAMAGED;
    return event->is_urgent ? MESSAGE_ENDS_BATCH : MESSAGE_JOINS_BATCH;
}

static void *on_thread_begin(void *self, const SimThread *thread, G_GNUC_UNUSED void *inheritance) {
    return timeline_thread_begin(((ObjectsObserver *)self)->timeline, thread);
}

static void on_batch(void *thread, SimBatch *batch) {
    timeline_add_batch(thread, batch);
}

static void on_thread_end(void *thread) {
    timeline_thread_end(thread);
}

static void hand_to_attribution(void *attribution, size_t thread_order, KeyCounts counts) {
    attribution_add_extra_counts(attribution, thread_order, counts);
}

// Takes the misses whose object is known from their instruction's site to the object's.
static void split_sites(void *self, ProfileFiller *filler, const KeyCounts *counts) {
    const ObjectsObserver *objects = self;
    g_autoptr(GArray) entries = key_counts_sorted(counts);
    for (guint i = 0; i < entries->len; i++) {
        const KeyCount *entry = &g_array_index(entries, KeyCount, i);
        DataKey key = data_key_parts(entry->key);
        uint32_t data =
            inventory_profile_row(objects->inventory, key.object, profile_filler_profile(filler));
        profile_filler_move_to_data(filler, key.block, key.instruction, data,
                                    data_outcome_events(key.outcome), entry->count);
    }
}

static const SimObserver *start(Collection *collection) {
    if (!collection->with_objects) return NULL;
    Attribution *attribution = collection->attribution;
    ObjectsObserver *objects = g_new(ObjectsObserver, 1);
    collection->inventory = objects->inventory = inventory_new(attribution_code_map(attribution));
    objects->timeline =
        timeline_new(objects->inventory, collection->simulation.model->line_bytes,
                     collection->shared_data_watcher, hand_to_attribution, attribution);
    objects->observer = (SimObserver){
        .self = objects,
        .needs = {.blocks = true, .outcomes = true},
        .tool.name = OBJECTS_TOOL_NAME,
        .receive = receive,
        .thread_begin = on_thread_begin,
        .batch = on_batch,
        .thread_end = on_thread_end,
    };
    attribution_extend(attribution, (ProfileExtension){objects, .fill_thread = split_sites});
    return &objects->observer;
}

static bool finish(void *self, SimResult *result, G_GNUC_UNUSED GError **error) {
    warnings_add_all(&result->warnings, timeline_finish(((ObjectsObserver *)self)->timeline));
    return true;
}

static void free_objects(void *self) {
    g_autofree ObjectsObserver *objects = self;
    timeline_free(objects->timeline);
    inventory_free(objects->inventory);
}

const Collector objects_collector = {start, finish, free_objects};
