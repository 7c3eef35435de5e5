#include "format/perf/tally.h"

// Saves the search for a mapping and then for a place, for nearly every address.
enum { CACHE_BITS = 16 };

struct PlaceCache {
    uint64_t address, version; // the version has is_return as its lowest bit
    uint32_t place;
};

#define INIT_TABLE(table, Type, key_size) init_table(table, sizeof(Type), key_size, &(Type){0})

static void init_table(ProfileTable *table, size_t row_size, size_t key_size, const void *none) {
    profile_table_init(table, row_size, key_size);
    profile_table_append(table, none);
}

static void init_hits(SampleTally *tally) {
    profile_table_init(&tally->hits, sizeof(TallyHit), sizeof(TallySpot) + sizeof(uint32_t));
}

static void clear_event(void *event) {
    g_free(((TallyEvent *)event)->name);
}

void sample_tally_init(SampleTally *tally, Modules *modules, const AddressSpace *kernel) {
    *tally = (SampleTally){modules, kernel, g_array_new(FALSE, FALSE, sizeof(TallyEvent)),
                           .cache = g_new0(PlaceCache, 1 << CACHE_BITS),
                           .file_notes = g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(tally->events, clear_event);
    INIT_TABLE(&tally->threads, ProfileThread, sizeof(ProfileThread));
    INIT_TABLE(&tally->places, TallyPlace, offsetof(TallyPlace, sought_rules));
    INIT_TABLE(&tally->frames, TallyFrame, sizeof(TallyFrame));
    INIT_TABLE(&tally->data, TallyData, sizeof(TallyData));
    INIT_TABLE(&tally->branches, ProfileBranch, offsetof(ProfileBranch, taken));
    init_hits(tally);
}

static void free_table(void *table) {
    profile_table_clear(table);
    g_free(table);
}

void sample_tally_clear(SampleTally *tally) {
    for (uint32_t id = 0; id < tally->places.count; id++)
        unwind_rules_free(((TallyPlace *)profile_table_row(&tally->places, id))->rules);
    ProfileTable *tables[] = {&tally->threads, &tally->places, &tally->frames,
                              &tally->data,    &tally->hits,   &tally->branches};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) profile_table_clear(tables[i]);
    g_queue_clear_full(&tally->older_hits, free_table);
    g_array_unref(tally->events);
    g_free(tally->cache);
    g_clear_pointer(&tally->symbolizer, symbolizer_free);
    g_ptr_array_unref(tally->file_notes);
}

uint32_t sample_tally_event(SampleTally *tally, TallyEvent event) {
    return g_array_append_val(tally->events, event)->len - 1;
}

uint32_t sample_tally_thread(SampleTally *tally, Task *task) {
    if (!task->tally_thread)
        task->tally_thread = profile_table_intern(
            &tally->threads, &(ProfileThread){task->name, task->pid, task->tid});
    return task->tally_thread;
}

uint32_t sample_tally_data(SampleTally *tally, const Task *task, uint64_t address) {
    if (!address) return 0;
    const Mapping *mapping = address_space_find(task->space, address);
    const Module *elsewhere = (int64_t)address < 0 ? tally->modules->kernel : NULL;
    return profile_table_intern(&tally->data,
                                &(TallyData){mapping ? mapping->module : elsewhere, address});
}

static uint32_t find_place(SampleTally *tally, const AddressSpace *space, uint64_t address,
                           bool is_return) {
    const Mapping *mapping = space ? address_space_find(space, address - is_return) : NULL;
    TallyPlace place = {.offset = address, .is_return = is_return};
    if (mapping)
        place.module = mapping->module;
    else if (space == tally->kernel)
        place.module = tally->modules->kernel;
    else if (is_return)
        return 0; // code without frame pointers gives endless numbers that are not addresses
    if (mapping && !module_is_absolute(place.module)) {
        place.offset += mapping->offset - mapping->start;
        modules_file(tally->modules, place.module); // before a build can remove it
    }
    return profile_table_intern(&tally->places, &place);
}

uint32_t sample_tally_place(SampleTally *tally, const AddressSpace *space, uint64_t address,
                            bool is_return) {
    if (!space || !space->version) return find_place(tally, space, address, is_return);
    uint64_t version = space->version * 2 + is_return;
    PlaceCache *entry =
        &tally->cache[(address + (version << 20)) * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];
    if (entry->address != address || entry->version != version)
        *entry = (PlaceCache){address, version, find_place(tally, space, address, is_return)};
    return entry->place;
}

void sample_tally_hit(SampleTally *tally, TallySpot spot, uint32_t event, uint64_t cost) {
    uint32_t id = profile_table_intern(&tally->hits, &(TallyHit){spot, event, 0, 0});
    TallyHit *hit = profile_table_row(&tally->hits, id);
    hit->cost += cost;
    hit->samples++;
}

void sample_tally_branch(SampleTally *tally, const ProfileBranch *branch) {
    ProfileBranch key = {.instruction = branch->instruction, .target = branch->target};
    ProfileBranch *row =
        profile_table_row(&tally->branches, profile_table_intern(&tally->branches, &key));
    row->taken += branch->taken;
    row->not_taken += branch->not_taken;
    row->missed += branch->missed;
}

// Otherwise a long watch would keep every call path that it ever saw. A frame's id is above its
// caller's. Older hits are never looked up by their keys, so those may change.
static void forget_unused_frames(SampleTally *tally) {
    ProfileTable old = tally->frames;
    g_autofree uint32_t *new_ids = g_new0(uint32_t, old.count);
    g_autofree bool *is_used = g_new0(bool, old.count);
    for (const GList *link = tally->older_hits.head; link; link = link->next)
        for (uint32_t id = 0; id < ((ProfileTable *)link->data)->count; id++)
            is_used[((TallyHit *)profile_table_row(link->data, id))->spot.caller] = true;
    for (uint32_t id = old.count - 1; id; id--)
        if (is_used[id]) is_used[((TallyFrame *)profile_table_row(&old, id))->caller] = true;
    INIT_TABLE(&tally->frames, TallyFrame, sizeof(TallyFrame));
    for (uint32_t id = 1; id < old.count; id++) {
        TallyFrame frame = *(TallyFrame *)profile_table_row(&old, id);
        frame.caller = new_ids[frame.caller];
        if (is_used[id]) new_ids[id] = profile_table_intern(&tally->frames, &frame);
    }
    for (const GList *link = tally->older_hits.head; link; link = link->next)
        for (uint32_t id = 0; id < ((ProfileTable *)link->data)->count; id++) {
            TallySpot *spot = &((TallyHit *)profile_table_row(link->data, id))->spot;
            spot->caller = new_ids[spot->caller];
        }
    profile_table_clear(&old);
}

void sample_tally_age(SampleTally *tally, unsigned kept) {
    g_queue_push_tail(&tally->older_hits, g_memdup2(&tally->hits, sizeof tally->hits));
    init_hits(tally);
    while (tally->older_hits.length > kept) free_table(g_queue_pop_head(&tally->older_hits));
    forget_unused_frames(tally);
}
