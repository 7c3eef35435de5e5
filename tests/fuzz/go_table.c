// The libFuzzer target of Go's tables. tests/cli/test_go_names.py builds and runs it.
#include "symbols/go_table.h"

#include "symbols/loaded_image.h"
#include "symbols/symbol.h"

static void read_function(DebugInfo *info, const Symbol *symbol) {
    g_assert(symbol->start < symbol->end && strlen(symbol->name));
    for (uint64_t address = symbol->start, next; address < symbol->end; address = next) {
        SourceLine line = debug_info_line(info, address, &next);
        g_assert(next > address && (!line.file || strlen(line.file)));
        int depth = 0;
        for (const SourceScope *scope = debug_info_scope(info, address); scope;
             scope = scope->caller)
            g_assert(strlen(scope->name) && depth++ <= MAX_SCOPE_NESTING);
    }
}

// The input is all of a program's memory.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { ADDRESS = 0x1000 };
    GArray *image = loaded_image_new();
    g_array_append_vals(image, &(LoadedSegment){ADDRESS, g_bytes_new(data, size), true}, 1);
    DebugInfo *info = go_table_new(image);
    if (!info) return 0;
    g_autoptr(GArray) symbols = g_array_new(FALSE, FALSE, sizeof(Symbol));
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    g_autoptr(GHashTable) inlined = g_hash_table_new(g_str_hash, g_str_equal);
    debug_info_add_functions(info, symbols, names);
    for (guint i = 0; i < symbols->len; i++)
        read_function(info, &g_array_index(symbols, Symbol, i));
    debug_info_add_inlined_names(info, inlined);
    debug_info_free(info);
    return 0;
}
