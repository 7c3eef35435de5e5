#include "collect/objects/layout.h"

#include "collect/objects/block_map.h"

enum {
    HINT_BITS = 6,             // enough entries for the instructions of an inner loop
    MAX_RECENTLY_FREED = 4096, // in each of two generations
};

struct DataLayout {
    Inventory *inventory;
    // An address is sought in this order.
    BlockMap blocks;
    RangeMap *freed[2]; // lately, where there are threads; `detail` is the event's number
    RangeMap *images;   // `value` is the inventory's number, and `detail` the bias
    RangeMap *mappings;

    ValuedRange hinted[1 << HINT_BITS]; // blocks; `detail` is `changes` when each was found
    uint64_t changes;
    GHashTable *sites;        // address -> CallSite
    GHashTable *known_images; // number -> Image, which spares the inventory's lock
    const Image *program;
    bool has_threads, has_malloc, took_memory;
};

DataLayout *layout_new(Inventory *inventory) {
    DataLayout *layout = g_new0(DataLayout, 1);
    layout->inventory = inventory;
    block_map_init(&layout->blocks);
    layout->freed[0] = range_map_new();
    layout->freed[1] = range_map_new();
    layout->images = range_map_new();
    layout->mappings = range_map_new();
    layout->sites = g_hash_table_new(NULL, NULL);
    layout->known_images = g_hash_table_new(NULL, NULL);
    return layout;
}

void layout_free(DataLayout *layout) {
    block_map_clear(&layout->blocks);
    g_tree_unref(layout->freed[0]);
    g_tree_unref(layout->freed[1]);
    g_tree_unref(layout->images);
    g_tree_unref(layout->mappings);
    g_hash_table_unref(layout->sites);
    g_hash_table_unref(layout->known_images);
    g_free(layout);
}

void layout_inherit(DataLayout *child, const DataLayout *parent) {
    block_map_add_all(&child->blocks, &parent->blocks);
    range_map_add_all(child->images, parent->images);
    range_map_add_all(child->mappings, parent->mappings);
    child->program = parent->program;
    child->has_malloc = parent->has_malloc;
}

static Image *image_of(DataLayout *layout, uint32_t number) {
    Image *image = g_hash_table_lookup(layout->known_images, GUINT_TO_POINTER(number));
    if (image) return image;
    image = inventory_image(layout->inventory, number);
    g_hash_table_insert(layout->known_images, GUINT_TO_POINTER(number), image);
    return image;
}

static void add_image(DataLayout *layout, uint32_t mapping, uint64_t bias) {
    uint32_t number = inventory_add_image(layout->inventory, mapping);
    const Image *image = image_of(layout, number);
    range_map_set(layout->images,
                  (ValuedRange){bias + image->start, bias + image->end, number, bias});
    g_hash_table_remove_all(layout->sites);
    if (!layout->program) layout->program = image;
}

static CallSite *site_at(DataLayout *layout, uint64_t address) {
    CallSite *site = g_hash_table_lookup(layout->sites, GSIZE_TO_POINTER(address));
    if (site) return site;
    const ValuedRange *range = range_map_find(layout->images, address);
    CodePoint point = {NULL, address};
    if (range) point = (CodePoint){image_of(layout, range->value)->file, address - range->detail};
    site = inventory_site(layout->inventory, point);
    g_hash_table_insert(layout->sites, GSIZE_TO_POINTER(address), site);
    return site;
}

static const uint64_t *frames_of(const ObjectEvent *event) {
    return (const uint64_t *)(event + 1);
}

// The range belongs to the call in its stack that has the best rank, and of those to the innermost.
static ValuedRange new_range(DataLayout *layout, const ObjectEvent *event) {
    CallSite *best = NULL;
    for (unsigned i = 0; i < event->frame_count && !(best && best->rank == SITE_IN_PROGRAM); i++) {
        CallSite *site = site_at(layout, frames_of(event)[i]);
        if (!best || site->rank > best->rank) best = site;
    }
    DataObject *object = inventory_object(layout->inventory, event->kind, best);
    if (object->site.address) {
        object->blocks++;
        object->bytes += event->end - event->start;
    }
    return (ValuedRange){event->start, event->end, object->id, 0};
}

// Another thread may have used the block just before it was freed, in misses that are still to be
// looked up.
static void remember_freed(DataLayout *layout, ValuedRange range, uint64_t number) {
    if (!layout->has_threads) return;
    if (g_tree_nnodes(layout->freed[0]) >= MAX_RECENTLY_FREED) {
        g_tree_unref(layout->freed[1]);
        layout->freed[1] = layout->freed[0];
        layout->freed[0] = range_map_new();
    }
    range.detail = number;
    range_map_set(layout->freed[0], range);
}

static void unmap(DataLayout *layout, const ObjectEvent *event) {
    range_map_clear(layout->images, event->start, event->end);
    range_map_clear(layout->mappings, event->start, event->end);
}

void layout_apply(DataLayout *layout, LayoutThread *thread, const ObjectEvent *event) {
    switch ((ObjectEventKind)event->kind) {
    case OBJECT_SPAWN:
        layout->has_threads |= event->other == event->space;
        return;
    case OBJECT_IMAGE:
        add_image(layout, event->other, frames_of(event)[0]);
        return;
    case OBJECT_FOUND_MALLOC:
        layout->has_malloc = true;
        return;
    case OBJECT_ALLOCATE:
        block_map_add(&layout->blocks, new_range(layout, event));
        break;
    case OBJECT_FREE:
        if (block_map_remove(&layout->blocks, event->start, &thread->last_freed))
            remember_freed(layout, thread->last_freed, event->number);
        break;
    case OBJECT_NOT_FREED:
        if (thread->last_freed.start == event->start)
            block_map_add(&layout->blocks, thread->last_freed);
        break;
    case OBJECT_MAP_ANONYMOUS:
    case OBJECT_MAP_HEAP:
        layout->took_memory |= event->end > event->start;
        G_GNUC_FALLTHROUGH;
    case OBJECT_MAP_FILE:
    case OBJECT_MAP_MAIN_STACK:
    case OBJECT_MAP_STACK:
        range_map_set(layout->mappings, new_range(layout, event));
        // A program that maps the address again does not mean the block that was there.
        if (event->kind != OBJECT_MAP_HEAP) thread->last_freed = (ValuedRange){0};
        return;
    case OBJECT_UNMAP:
        unmap(layout, event);
        return;
    default:
        return;
    }
    layout->changes++;
}

static ObjectId find_outside_blocks(DataLayout *layout, const LayoutThread *thread,
                                    uint64_t address) {
    const ValuedRange *range;
    for (size_t i = 0; i < G_N_ELEMENTS(layout->freed) && layout->has_threads; i++)
        if ((range = range_map_find(layout->freed[i], address)) &&
            range->detail > thread->last_number)
            return range->value;
    if (range_holds(&thread->last_freed, address)) return thread->last_freed.value;
    if ((range = range_map_find(layout->images, address)))
        return inventory_global(layout->inventory, image_of(layout, range->value),
                                address - range->detail);
    range = range_map_find(layout->mappings, address);
    return range ? range->value : 0;
}

ObjectId layout_find(DataLayout *layout, const LayoutThread *thread, uint64_t address,
                     uint32_t hint) {
    ValuedRange *hinted = &layout->hinted[hint * 0x9e3779b1U >> (32 - HINT_BITS)], found;
    if (hinted->detail == layout->changes && range_holds(hinted, address)) return hinted->value;
    if (!block_map_find(&layout->blocks, address, &found))
        return find_outside_blocks(layout, thread, address);
    *hinted = found;
    hinted->detail = layout->changes;
    return found.value;
}

uint64_t layout_find_start(DataLayout *layout, uint64_t address, ObjectId object) {
    ValuedRange block;
    if (block_map_find(&layout->blocks, address, &block)) return block.start;
    for (size_t i = 0; i < G_N_ELEMENTS(layout->freed); i++) {
        const ValuedRange *freed = range_map_find(layout->freed[i], address);
        if (freed && freed->value == object) return freed->start;
    }
    const ValuedRange *image = range_map_find(layout->images, address);
    uint64_t in_file = image ? inventory_variable_address(layout->inventory, object) : 0;
    return in_file ? image->detail + in_file : 0;
}

const char *layout_unfollowed_program(const DataLayout *layout) {
    bool is_unfollowed = layout->program && layout->took_memory && !layout->has_malloc;
    return is_unfollowed ? code_file_path(layout->program->file) : NULL;
}
