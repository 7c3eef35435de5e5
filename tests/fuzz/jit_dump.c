// The libFuzzer target of jitdump files and the names in them. tests/cli/test_runtimes.py builds
// and runs it.
#include "symbols/jit_dump.h"

#include "symbols/jit_names.h"

static void read_piece(JitDump *dump, const Symbol *symbol) {
    g_autofree char *name = jit_name_of_function(symbol->name);
    uint32_t defined_at;
    g_free(jit_name_in_source(name));
    g_free(jit_name_definition(name, &defined_at));
    const uint8_t *code = jit_dump_code(dump, symbol);
    if (code) jit_dump_find_replaced(dump, symbol->start, code, symbol->end - symbol->start);
    DebugInfo *info = jit_dump_lines(dump, symbol);
    for (uint64_t address = symbol->start, next; info && address < symbol->end; address = next) {
        SourceLine line = debug_info_line(info, address, &next);
        g_assert(next > address && (!line.file || strlen(line.file)));
        int depth = 0;
        for (const SourceScope *scope = debug_info_scope(info, address); scope;
             scope = scope->caller)
            g_assert(scope->name && depth++ < MAX_SCOPE_NESTING);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    JitDump *dump = jit_dump_new();
    jit_dump_append(dump, data, size / 2);
    jit_dump_append(dump, data + size / 2, size - size / 2);
    const GPtrArray *symbols = jit_dump_symbols(dump);
    for (guint i = 0; i < symbols->len; i++) read_piece(dump, symbols->pdata[i]);
    jit_dump_free(dump);
    return 0;
}
