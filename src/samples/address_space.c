#include "samples/address_space.h"

// A layer that has more than one user is never changed.
struct MappingLayer {
    MappingLayer *below;
    GTree *mappings; // none overlapping
    unsigned users;  // the spaces and layers that lie directly on it
};

// Mappings that overlap compare as equal, so a look-up finds any mapping that is in the way.
static int compare_extents(const void *left, const void *right, G_GNUC_UNUSED void *data) {
    const ModuleMapping *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

AddressSpace *address_space_new(const AddressSpace *parent) {
    AddressSpace *space = g_rc_box_new0(AddressSpace);
    if (parent) *space = *parent;
    if (space->top) space->top->users++;
    return space;
}

AddressSpace *address_space_ref(AddressSpace *space) {
    return g_rc_box_acquire(space);
}

static void release_layers(void *space) {
    for (MappingLayer *layer = ((AddressSpace *)space)->top, *below; layer && !--layer->users;
         layer = below) {
        below = layer->below;
        g_tree_unref(layer->mappings);
        g_free(layer);
    }
}

void address_space_unref(AddressSpace *space) {
    g_rc_box_release_full(space, release_layers);
}

// Inserts the part of `whole` from `start` to `end`, unless that is empty.
static void insert_part(GTree *mappings, const ModuleMapping *whole, uint64_t start, uint64_t end) {
    if (start >= end) return;
    ModuleMapping *part = g_new(ModuleMapping, 1);
    *part = (ModuleMapping){start, end, whole->offset + (start - whole->start), whole->module,
                            whole->is_code};
    g_tree_insert(mappings, part, part);
}

void address_space_map(AddressSpace *space, const ModuleMapping *mapping, uint64_t version) {
    g_assert(version > space->version);
    if (mapping->start >= mapping->end) return;
    if (!space->top || space->top->users > 1) {
        MappingLayer layer = {space->top, g_tree_new_full(compare_extents, NULL, g_free, NULL), 1};
        space->top = g_memdup2(&layer, sizeof layer);
    }
    GTree *mappings = space->top->mappings;
    for (const ModuleMapping *found; (found = g_tree_lookup(mappings, mapping));) {
        ModuleMapping hidden = *found;
        g_tree_remove(mappings, &hidden);
        insert_part(mappings, &hidden, hidden.start, mapping->start);
        insert_part(mappings, &hidden, mapping->end, hidden.end);
    }
    insert_part(mappings, mapping, mapping->start, mapping->end);
    space->version = version;
}

const ModuleMapping *address_space_find(const AddressSpace *space, uint64_t address) {
    if (address == UINT64_MAX) return NULL; // no mapping can end after it
    ModuleMapping wanted = {.start = address, .end = address + 1};
    const ModuleMapping *found = NULL;
    for (const MappingLayer *layer = space->top; layer && !found; layer = layer->below)
        found = g_tree_lookup(layer->mappings, &wanted);
    return found;
}
