#include "collect/common/code_map.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    CodeFile *file;
    uint64_t to_offset; // added to an address of the program
    uint64_t start, end;
    bool has_run;
    uint32_t original; // the number, plus 1, of the last mapping that code here was a copy of
} MappedFile;

enum {
    // So many equal bytes at the same address are no accident, as those of a lone `ret` can be.
    MIN_COPY_BYTES = 5,
    // The JVM tells its agent of a new method from another thread, so the code can be here first,
    // and its name is waited for. That takes a moment, but a few pages of stubs never get a name.
    // So
    // a page is waited for in vain only once, and in all that happens for at most four seconds.
    NAME_POLL_US = 1000,
    NAME_WAIT_US = 250000,
    NAMELESS_PAGE_BYTES = 4096,
    MAX_NAMELESS_PAGES = 16,
};

struct CodeMap {
    GMutex lock;
    time_t started;
    char *const *chosen, *const *toggles;
    bool *chosen_ran;
    GPtrArray *files;
    GHashTable *files_by_identity, *ids_by_symbol;
    GHashTable *ids_by_jit_name; // by the file and the name
    GHashTable *nameless_pages;  // a set of their numbers
    GArray *mappings;            // MappedFile, by SimMapping.number
    GArray *blocks;              // LocatedBlock, by Block.number
    GArray *functions;           // CodeFunction, by the index in its FunctionId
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
    map->ids_by_jit_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->nameless_pages = g_hash_table_new(NULL, NULL);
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
    g_hash_table_unref(map->ids_by_jit_name);
    g_hash_table_unref(map->nameless_pages);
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
        file_of(map, mapping), *mapping->path ? mapping->file_offset - mapping->start : 0,
        mapping->start, mapping->end, .has_run = false};
    int dumping_pid = jit_dump_path_pid(mapping->path);
    if (dumping_pid)
        jit_code_set_dump_path(
            code_file_jit(file_of(map, &(SimMapping){.path = "", .pid = dumping_pid})),
            mapping->path);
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

static FunctionId add_function(CodeMap *map, CodeFile *file, const Symbol *symbol) {
    FunctionId id = map->functions->len << FUNCTION_SHIFT;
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
    return id;
}

// All versions of a function share an id, so that a call from one to another counts as recursion.
static FunctionId jit_function_id(CodeMap *map, CodeFile *file, const Symbol *symbol) {
    g_autofree char *name = code_file_symbol_name(file, symbol);
    char *key = g_strdup_printf("%p %s", (void *)file, name);
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(map->ids_by_jit_name, key));
    if (!id) id = add_function(map, file, symbol);
    g_hash_table_insert(map->ids_by_jit_name, key, GUINT_TO_POINTER(id));
    return id;
}

static FunctionId function_id(CodeMap *map, CodeFile *file, const Symbol *symbol) {
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(map->ids_by_symbol, symbol));
    if (id) return id;
    id = (code_file_jit(file) ? jit_function_id : add_function)(map, file, symbol);
    g_hash_table_insert(map->ids_by_symbol, (void *)symbol, GUINT_TO_POINTER(id));
    return id;
}

static MappedFile *mapping_at(const CodeMap *map, uint32_t number) {
    return &g_array_index(map->mappings, MappedFile, number);
}

static bool has_same_code(const MappedFile *mapping, const Block *block) {
    if (block->address < mapping->start || block->address >= mapping->end) return false;
    code_file_refresh(mapping->file);
    uint64_t address = code_file_address(mapping->file, block->address + mapping->to_offset);
    const uint8_t *bytes = code_file_bytes(mapping->file, address, address + block->size_bytes);
    return bytes && memcmp(bytes, block->code, block->size_bytes) == 0;
}

// To get huge pages, a program may replace its code with a copy at the same address, in anonymous
// memory or in a file of hugetlbfs. Returns the mapping that the block was copied from, or its own.
static MappedFile *mapping_of_code(CodeMap *map, const Block *block) {
    MappedFile *own = mapping_at(map, block->mapping);
    if (!code_file_jit(own->file) && !code_file_problem(own->file)) return own;
    if (own->original && has_same_code(mapping_at(map, own->original - 1), block))
        return mapping_at(map, own->original - 1);
    for (uint32_t number = map->mappings->len; block->size_bytes >= MIN_COPY_BYTES && number--;) {
        MappedFile *other = mapping_at(map, number);
        if (!other->file || code_file_jit(other->file) || !has_same_code(other, block)) continue;
        own->original = number + 1;
        return other;
    }
    return own;
}

// It lets go of the lock meanwhile, since the thread that will give the name needs it too.
static void await_name(CodeMap *map, CodeFile *file, uint64_t address) {
    const JitCode *jit = code_file_jit(file);
    int64_t deadline_us = g_get_monotonic_time() + NAME_WAIT_US;
    void *page = GSIZE_TO_POINTER(address / NAMELESS_PAGE_BYTES);
    while (jit_dump_is_from_agent(jit_code_dump(jit)) && !jit_code_find(jit, address) &&
           g_hash_table_size(map->nameless_pages) < MAX_NAMELESS_PAGES &&
           !g_hash_table_contains(map->nameless_pages, page)) {
        if (g_get_monotonic_time() > deadline_us) g_hash_table_add(map->nameless_pages, page);
        g_mutex_unlock(&map->lock);
        g_usleep(NAME_POLL_US);
        g_mutex_lock(&map->lock);
        code_file_refresh(file);
    }
}

LocatedBlock code_map_locate_block(CodeMap *map, const Block *block) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&map->lock);
    if (block->number >= map->blocks->len) g_array_set_size(map->blocks, block->number + 1);
    if (code_map_located(map, block->number)->block) return *code_map_located(map, block->number);
    MappedFile *mapping = mapping_of_code(map, block);
    CodeFile *file = mapping->file;
    // A compiler at run time names its code as it goes, so its list of symbols is read again.
    if (!mapping->has_run || code_file_jit(file)) code_file_refresh(file);
    mapping->has_run = true;
    uint64_t address = code_file_address(file, block->address + mapping->to_offset);
    if (code_file_jit(file)) await_name(map, file, address);
    LocatedBlock *located = &g_array_index(map->blocks, LocatedBlock, block->number);
    if (located->block) return *located; // by another thread, during the wait
    // The program runs ahead of its trace, and may have put other code here by now.
    const Symbol *symbol = code_file_jit(file)
                               ? jit_dump_find_replaced(jit_code_dump(code_file_jit(file)), address,
                                                        block->code, block->size_bytes)
                               : NULL;
    if (!symbol) symbol = code_file_symbol(file, address);
    *located = (LocatedBlock){block, address, symbol, function_id(map, file, symbol),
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
