#include "symbols/perf_map.h"
#include "symbols/jit_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct PerfMap {
    char *path;
    time_t not_before;
    off_t read_bytes;
    GPtrArray *symbols;
    GTree *current; // the symbols that nothing has replaced, none overlapping
    GStringChunk *names;
};

PerfMap *perf_map_new(const char *path, time_t not_before) {
    PerfMap *map = g_new(PerfMap, 1);
    *map = (PerfMap){g_strdup(path),
                     not_before,
                     0,
                     g_ptr_array_new_with_free_func(g_free),
                     g_tree_new(symbol_compare_extents),
                     g_string_chunk_new(4096)};
    return map;
}

void perf_map_free(PerfMap *map) {
    g_free(map->path);
    g_tree_unref(map->current);
    g_ptr_array_unref(map->symbols);
    g_string_chunk_free(map->names);
    g_free(map);
}

static void add_line(PerfMap *map, char *line) {
    char *size_text, *name;
    Symbol symbol = {.start = g_ascii_strtoull(line, &size_text, 16)};
    symbol.end = symbol.start + g_ascii_strtoull(size_text, &name, 16);
    if (symbol.end <= symbol.start || !g_ascii_isspace(*name) || !*g_strstrip(name)) return;
    symbol.name = g_string_chunk_insert_const(map->names, name);
    symbol.kind = jit_name_is_stub(name) ? SYMBOL_STUB : SYMBOL_NAMED;
    while (g_tree_remove(map->current, &symbol)) continue;
    Symbol *kept = g_memdup2(&symbol, sizeof symbol);
    g_ptr_array_add(map->symbols, kept);
    g_tree_insert(map->current, kept, kept);
}

void perf_map_refresh(PerfMap *map) {
    struct stat status;
    if (stat(map->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_mtime < map->not_before || status.st_size <= map->read_bytes)
        return;
    FILE *file = fopen(map->path, "re");
    if (!file) return;
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    fseeko(file, map->read_bytes, SEEK_SET);
    while ((length = getline(&line, &capacity, file)) > 0) {
        // A line without its end may be half written: it is read again, and then replaced.
        if (line[length - 1] == '\n') map->read_bytes += length;
        add_line(map, line);
    }
    free(line);
    fclose(file);
}

const Symbol *perf_map_find(const PerfMap *map, uint64_t address) {
    return g_tree_lookup(map->current, &(Symbol){.start = address, .end = address + 1});
}

const GPtrArray *perf_map_symbols(const PerfMap *map) {
    return map->symbols;
}
