#include "collect/cachelines/globals.h"

struct Globals {
    CodeMap *code;
    Inventory *inventory;
    GHashTable *spaces; // number -> GHashTable: SimMapping.number -> one Block of that mapping
};

Globals *globals_new(CodeMap *code) {
    Globals *globals = g_new(Globals, 1);
    *globals =
        (Globals){code, inventory_new(code),
                  g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref)};
    return globals;
}

void globals_free(Globals *globals) {
    g_hash_table_unref(globals->spaces);
    inventory_free(globals->inventory);
    g_free(globals);
}

void globals_note_code(Globals *globals, uint32_t space, const Block *block) {
    GHashTable *mappings = g_hash_table_lookup(globals->spaces, GUINT_TO_POINTER(space));
    if (!mappings)
        g_hash_table_insert(globals->spaces, GUINT_TO_POINTER(space),
                            mappings = g_hash_table_new(NULL, NULL));
    g_hash_table_insert(mappings, GUINT_TO_POINTER(block->mapping), (Block *)block);
}

// A binary's data is moved by as much as its code.
static LinePlace find_beside(Globals *globals, const Block *block, uint64_t address) {
    uint64_t code_in_file = block->address;
    code_map_locate(globals->code, block->mapping, &code_in_file);
    const uint64_t bias = block->address - code_in_file;
    Inventory *inventory = globals->inventory;
    Image *image = inventory_image(inventory, inventory_add_image(inventory, block->mapping));
    if (address - bias < image->start || address - bias >= image->end) return (LinePlace){0};
    const ObjectId object = inventory_global(inventory, image, address - bias);
    const uint64_t in_file = inventory_variable_address(inventory, object);
    return (LinePlace){in_file ? bias + in_file : 0, .object = object};
}

LinePlace globals_find(Globals *globals, uint32_t space, uint64_t address) {
    GHashTable *mappings = g_hash_table_lookup(globals->spaces, GUINT_TO_POINTER(space));
    LinePlace place = {0};
    if (!mappings) return place;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, mappings);
    for (void *block; !place.object && g_hash_table_iter_next(&iterator, NULL, &block);)
        place = find_beside(globals, block, address);
    return place;
}

Inventory *globals_inventory(const Globals *globals) {
    return globals->inventory;
}
