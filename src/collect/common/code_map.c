#include "collect/common/code_map.h"

#include <inttypes.h>

typedef struct {
    CodeFile *file;
    uint64_t to_offset; // added to an address of the program
    bool has_run;
} MappedFile;

struct CodeMap {
    GMutex lock;
    time_t started;
    char *const *chosen, *const *toggles;
    bool *chosen_ran;
    GPtrArray *files;
    GHashTable *files_by_identity, *ids_by_symbol;
    GArray *mappings;  // MappedFile, by SimMapping.number
    GArray *blocks;    // LocatedBlock, by Block.number
    GArray *functions; // CodeFunction, by the index in its FunctionId
};

CodeMap *code_map_new(char *const *chosen) {
    CodeMap *map = g_new0(CodeMap, 1);
    g_mutex_init(&map->lock);
    map->started = time(NULL);
    map->chosen = chosen;
    map->chosen_ran = g_new0(bool, chosen ? g_strv_length((char **)chosen) : 0);
    map->files = g_ptr_array_new_with_free_func((GDestroyNotify)code_file_free);
    map->files_by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->ids_by_symbol = g_hash_table_new(NULL, NULL);
    map->mappings = g_array_new(FALSE, TRUE, sizeof(MappedFile));
    map->blocks = g_array_new(FALSE, TRUE, sizeof(LocatedBlock));
    map->functions = g_array_new(FALSE, TRUE, sizeof(CodeFunction));
    g_array_set_size(map->functions, 1);
    return map;
}

void code_map_free(CodeMap *map) {
    g_mutex_clear(&map->lock);
    g_free(map->chosen_ran);
    g_ptr_array_unref(map->files);
    g_hash_table_unref(map->files_by_identity);
    g_hash_table_unref(map->ids_by_symbol);
    g_array_unref(map->mappings);
    g_array_unref(map->blocks);
    g_array_unref(map->functions);
    g_free(map);
}

static CodeFile *file_of(CodeMap *map, const SimMapping *mapping) {
    bool is_anonymous = !*mapping->path;
    g_autofree char *identity = is_anonymous
                                    ? g_strdup_printf("%d", mapping->pid)
                                    : g_strdup_printf("%" PRIu64 " %" PRId64 " %s", mapping->inode,
                                                      mapping->modified_ns, mapping->path);
    CodeFile *file = g_hash_table_lookup(map->files_by_identity, identity);
    if (file) return file;
    FileIdentity expected = {mapping->inode, mapping->size_bytes,
                             .modified_ns = mapping->modified_ns};
    file = is_anonymous
               ? code_file_open_jit(mapping->pid, map->started)
               : code_file_open_copy(mapping->path, mapping->copy ?: mapping->path, &expected);
    g_ptr_array_add(map->files, file);
    g_hash_table_insert(map->files_by_identity, g_steal_pointer(&identity), file);
    return file;
}

void code_map_add_mapping(CodeMap *map, const SimMapping *mapping) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&map->lock);
    if (mapping->number >= map->mappings->len) g_array_set_size(map->mappings, mapping->number + 1);
    g_array_index(map->mappings, MappedFile, mapping->number) = (MappedFile){
        file_of(map, mapping), *mapping->path ? mapping->file_offset - mapping->start : 0, false};
}

void code_map_set_toggles(CodeMap *map, char *const *patterns) {
    map->toggles = patterns;
}

static bool toggles(const CodeMap *map, const CodeFile *file, const Symbol *symbol) {
    if (!map->toggles || symbol->kind != SYMBOL_NAMED) return false;
    g_autofree char *name = code_file_symbol_name(file, symbol);
    for (char *const *pattern = map->toggles; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, name)) return true;
    return false;
}

static FunctionId function_id(CodeMap *map, CodeFile *file, const Symbol *symbol) {
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(map->ids_by_symbol, symbol));
    if (id) return id;
    id = map->functions->len << FUNCTION_SHIFT;
    g_array_append_vals(map->functions, &(CodeFunction){file, symbol}, 1);
    for (unsigned i = 0; map->chosen && map->chosen[i]; i++) {
        if (!code_file_symbol_matches(file, symbol, map->chosen[i])) continue;
        map->chosen_ran[i] = true;
        id |= FUNCTION_IS_CHOSEN;
    }
    if (toggles(map, file, symbol)) id |= FUNCTION_TOGGLES;
    // A chosen stub stays on the path, since what it leads to may have another name, as with
    // memcpy.
    if (symbol->kind == SYMBOL_STUB && !(id & FUNCTION_IS_CHOSEN)) id |= FUNCTION_IS_STUB;
    g_hash_table_insert(map->ids_by_symbol, (void *)symbol, GUINT_TO_POINTER(id));
    return id;
}

LocatedBlock code_map_locate_block(CodeMap *map, const Block *block) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&map->lock);
    if (block->number >= map->blocks->len) g_array_set_size(map->blocks, block->number + 1);
    LocatedBlock *located = &g_array_index(map->blocks, LocatedBlock, block->number);
    if (located->block) return *located;
    MappedFile *mapping = &g_array_index(map->mappings, MappedFile, block->mapping);
    // A compiler at run time names its code as it goes, so its list of symbols is read again.
    if (!mapping->has_run || code_file_is_jit(mapping->file)) code_file_refresh(mapping->file);
    mapping->has_run = true;
    uint64_t address = code_file_address(mapping->file, block->address + mapping->to_offset);
    const Symbol *symbol = code_file_symbol(mapping->file, address);
    *located = (LocatedBlock){block, address, function_id(map, mapping->file, symbol),
                              address == symbol->start};
    return *located;
}

CodeFile *code_map_locate(CodeMap *map, uint32_t mapping_number, uint64_t *address) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&map->lock);
    const MappedFile *mapping = &g_array_index(map->mappings, MappedFile, mapping_number);
    *address = code_file_address(mapping->file, *address + mapping->to_offset);
    return mapping->file;
}

GMutex *code_map_lock(CodeMap *map) {
    return &map->lock;
}

const LocatedBlock *code_map_located(const CodeMap *map, uint32_t block_number) {
    return &g_array_index(map->blocks, LocatedBlock, block_number);
}

uint32_t code_map_block_limit(const CodeMap *map) {
    return map->blocks->len;
}

const CodeFunction *code_map_function(const CodeMap *map, FunctionId function) {
    return &g_array_index(map->functions, CodeFunction, function >> FUNCTION_SHIFT);
}

bool code_map_chosen_ran(const CodeMap *map, unsigned index) {
    return map->chosen_ran[index];
}

const GPtrArray *code_map_files(CodeMap *map) {
    for (guint i = 0; i < map->files->len; i++) code_file_refresh(map->files->pdata[i]);
    return map->files;
}
