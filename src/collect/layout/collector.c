// Tells the neutral layout where the program's variables are (model/variable_layout.h).
//
// It reads only the files' own symbols, so that to install debug files changes no count.
#include "collect/common/collector.h"
#include "collect/common/code_map.h"

typedef struct {
    SimObserver observer;
    CodeMap *code;
    GHashTable *tables; // CodeFile -> FunctionTable of its variables, or NULL; under the map's lock
} VariableSource;

static void add_mapping(void *self, const SimMapping *mapping) {
    code_map_add_mapping(((VariableSource *)self)->code, mapping);
}

static const FunctionTable *variables_of(VariableSource *source, CodeFile *file) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(source->code));
    gpointer table;
    if (!g_hash_table_lookup_extended(source->tables, file, NULL, &table)) {
        code_file_refresh(file);
        table = code_file_own_variables(file);
        g_hash_table_insert(source->tables, file, table);
    }
    return table;
}

static AddressRange find_variable(void *self, const Block *block, uint64_t address) {
    // A file's variables lie within 2 GiB of its code, or its instructions could not name them.
    // This rules out the stack and most of the heap at once.
    const uint64_t reach_bytes = UINT64_C(1) << 31;
    if (address - (block->address - reach_bytes) >= 2 * reach_bytes) return (AddressRange){0};
    VariableSource *source = self;
    uint64_t block_in_file = block->address;
    const FunctionTable *table =
        variables_of(source, code_map_locate(source->code, block->mapping, &block_in_file));
    const uint64_t bias = block->address - block_in_file;
    const Symbol *variable = table ? function_table_floor(table, address - bias) : NULL;
    if (!variable || address - bias >= variable->end) return (AddressRange){0};
    return (AddressRange){variable->start + bias, variable->end + bias};
}

static void free_table(void *table) {
    if (table) function_table_free(table);
}

static const SimObserver *start(Collection *collection) {
    const CpuModel *model = collection->simulation.model;
    if (!model || model->layout != LAYOUT_NEUTRAL) return NULL;
    // These two match misses with the program's real addresses.
    if (collection->with_objects || collection->patterns != PATTERNS_NONE) return NULL;
    VariableSource *source = g_new(VariableSource, 1);
    *source = (VariableSource){
        .observer = {.self = source, .mapping = add_mapping, .find_variable = find_variable},
        .code = code_map_new(NULL),
        .tables = g_hash_table_new_full(NULL, NULL, NULL, free_table),
    };
    return &source->observer;
}

static void free_source(void *self) {
    VariableSource *source = self;
    g_hash_table_unref(source->tables);
    code_map_free(source->code);
    g_free(source);
}

const Collector layout_collector = {.start = start, .free = free_source};
