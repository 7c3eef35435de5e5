#include "symbols/go_table.h"

#include "symbols/go_module.h"
#include "symbols/source_rows.h"
#include "symbols/symbol.h"

// Each function has *value tables*, which give a number for each of its instructions: its file, its
// line, and its place in the function's tree of inlined calls, where -1 is the function itself. A
// call in that tree has the address of an instruction in its caller, at the line of the call.

enum { INLINED_CALL_TABLE = 2, INLINED_CALL_DATA = 3 }; // PCDATA_InlTreeIndex, FUNCDATA_InlTree

typedef struct {
    uint64_t start, limit; // the next function starts at the limit
    uint64_t record;       // its offset among the module's functions
    GArray *rows;          // SourceRow; NULL until it is read
    GArray *scopes;        // SourceScope: the function's own, and then those of its tree
} GoFunction;

typedef struct {
    DebugInfo base;
    GArray *image;
    GoModule module;
    GArray *functions; // GoFunction, in address order
} GoTable;

// The fields of `_func` that are needed. The tables are offsets, and 0 where there is none.
typedef struct {
    const char *name;
    uint32_t file_table, line_table, call_table;
    uint32_t first_unit_file, line;
    ByteCursor calls;
} FunctionRecord;

static const char *text_at(ByteCursor texts, uint32_t offset) {
    texts = cursor_after(texts, offset, 1);
    const char *text = cursor_text(&texts);
    return *text ? text : NULL;
}

static ByteCursor find_calls(const GoTable *table, ByteCursor pointers) {
    const GoModule *module = &table->module;
    if (module->version == GO_1_16) { // whole pointers, after padding
        size_t padding = (size_t)(pointers.at - module->functions.at) % sizeof(uint64_t);
        pointers = cursor_after(pointers, padding + INLINED_CALL_DATA * sizeof(uint64_t), 1);
        return loaded_image_at(table->image, cursor_u64(&pointers));
    }
    pointers = cursor_after(pointers, INLINED_CALL_DATA, sizeof(uint32_t));
    uint32_t offset = cursor_u32(&pointers);
    if (offset == UINT32_MAX || !module->function_data) return cursor_empty();
    return loaded_image_at(table->image, module->function_data + offset);
}

static FunctionRecord read_record(const GoTable *table, const GoFunction *function) {
    const GoModule *module = &table->module;
    ByteCursor fields = cursor_after(module->functions, function->record, 1);
    cursor_number(&fields, module->version == GO_1_16 ? sizeof(uint64_t) : sizeof(uint32_t));
    FunctionRecord record = {text_at(module->names, cursor_u32(&fields)), .calls = cursor_empty()};
    cursor_take(&fields, 3, sizeof(uint32_t)); // of its arguments, deferred calls and stack
    record.file_table = cursor_u32(&fields);
    record.line_table = cursor_u32(&fields);
    uint32_t table_count = cursor_u32(&fields);
    record.first_unit_file = cursor_u32(&fields);
    if (module->version == GO_1_20) record.line = cursor_u32(&fields);
    cursor_take(&fields, 3, 1); // its kind and flags
    uint8_t data_count = cursor_u8(&fields);
    ByteCursor tables = cursor_after(cursor_part(&fields, table_count, sizeof(uint32_t)),
                                     INLINED_CALL_TABLE, sizeof(uint32_t));
    record.call_table = cursor_u32(&tables);
    if (data_count > INLINED_CALL_DATA) record.calls = find_calls(table, fields);
    if (fields.overran) record.name = NULL;
    return record;
}

// Steps through a value table, which has pairs of a change of the value and a length of code.
typedef struct {
    ByteCursor pairs;
    uint64_t start, end; // of the code that has `value`
    int32_t value;
    uint8_t instruction_bytes;
} ValueRun;

// Past the end of the table, the value is -1 for ever.
static void next_run(ValueRun *run) {
    uint32_t zigzag = (uint32_t)cursor_varint(&run->pairs);
    bool is_last = !zigzag && run->end > run->start; // only the first change may be 0
    uint32_t length = is_last ? 0 : (uint32_t)cursor_varint(&run->pairs);
    run->start = run->end;
    run->value = length ? (int32_t)((uint32_t)run->value + (-(zigzag & 1) ^ zigzag >> 1)) : -1;
    if (!length ||
        __builtin_add_overflow(run->start, (uint64_t)length * run->instruction_bytes, &run->end))
        run->end = UINT64_MAX;
}

static ValueRun first_run(const GoModule *module, uint32_t offset, uint64_t start) {
    ValueRun run = {offset ? cursor_after(module->value_tables, offset, 1) : cursor_empty(), start,
                    start, -1, module->instruction_bytes};
    next_run(&run);
    return run;
}

static SourceLine source_line(const GoModule *module, const FunctionRecord *record, int32_t file,
                              int32_t line) {
    if (file < 0 || line < 0) return (SourceLine){0};
    ByteCursor entry = cursor_after(
        module->unit_files, (uint64_t)record->first_unit_file + (uint32_t)file, sizeof(uint32_t));
    uint32_t offset = cursor_u32(&entry);
    return (SourceLine){entry.overran ? NULL : text_at(module->file_names, offset), (uint32_t)line};
}

static size_t call_bytes(GoTableVersion version) {
    return version == GO_1_20 ? 16 : 20;
}

// Adds the rows without their scopes, and returns the position in `scopes` for each.
static GArray *read_rows(const GoModule *module, const FunctionRecord *record,
                         GoFunction *function) {
    GArray *positions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    size_t call_limit = cursor_left(&record->calls) / call_bytes(module->version);
    ValueRun file = first_run(module, record->file_table, function->start);
    ValueRun line = first_run(module, record->line_table, function->start);
    ValueRun call = first_run(module, record->call_table, function->start);
    for (uint64_t address = function->start; address < function->limit;) {
        SourceRow row = {address, source_line(module, record, file.value, line.value), NULL};
        uint32_t position = (uint32_t)call.value < call_limit ? (uint32_t)call.value + 1 : 0;
        g_array_append_val(function->rows, row);
        g_array_append_val(positions, position);
        address = MIN(file.end, MIN(line.end, call.end));
        if (file.end == address) next_run(&file);
        if (line.end == address) next_run(&line);
        if (call.end == address) next_run(&call);
    }
    return positions;
}

// Reads one `inlinedCall`, and returns the row of its instruction in the caller, or NULL.
static const SourceRow *read_call(const GoModule *module, ByteCursor fields,
                                  const GoFunction *function, SourceScope *scope) {
    cursor_take(&fields, module->version == GO_1_20 ? 1 : 3, sizeof(uint32_t));
    scope->name = text_at(module->names, cursor_u32(&fields)) ?: "[unnamed]";
    uint64_t in_caller = function->start + cursor_u32(&fields);
    if (module->version == GO_1_20) scope->definition.line = cursor_u32(&fields);
    return address_floor(function->rows, sizeof(SourceRow), in_caller);
}

static void read_scopes(const GoModule *module, const FunctionRecord *record, GoFunction *function,
                        const GArray *positions) {
    uint32_t count = 1;
    for (guint i = 0; i < positions->len; i++)
        count = MAX(count, g_array_index(positions, uint32_t, i) + 1);
    SourceScope *scopes = (SourceScope *)(void *)g_array_set_size(function->scopes, count)->data;
    SourceRow *rows = (SourceRow *)(void *)function->rows->data;
    for (guint i = 0; i < positions->len; i++) {
        SourceScope *scope = &scopes[g_array_index(positions, uint32_t, i)];
        rows[i].scope = scope;
        if (!scope->definition.file) scope->definition = rows[i].line;
    }
    scopes[0].name = record->name ?: "[unnamed]";
    if (record->line) scopes[0].definition.line = record->line;
    g_autofree uint32_t *depths = g_new0(uint32_t, count);
    for (uint32_t i = 1; i < count; i++) {
        ByteCursor fields = cursor_after(record->calls, i - 1, call_bytes(module->version));
        const SourceRow *call = read_call(module, fields, function, &scopes[i]);
        // A caller comes before its callees, unless the table is damaged.
        ptrdiff_t caller = call ? call->scope - scopes : 0;
        if (caller >= i || depths[caller] == MAX_SCOPE_NESTING) caller = 0;
        depths[i] = depths[caller] + 1;
        scopes[i].caller = &scopes[caller];
        if (call) scopes[i].call = call->line;
    }
}

static const GoFunction *read_function(const GoTable *table, GoFunction *function) {
    if (function->rows) return function;
    function->rows = g_array_new(FALSE, FALSE, sizeof(SourceRow));
    function->scopes = g_array_new(FALSE, TRUE, sizeof(SourceScope));
    FunctionRecord record = read_record(table, function);
    g_autoptr(GArray) positions = read_rows(&table->module, &record, function);
    read_scopes(&table->module, &record, function, positions);
    return function;
}

static const GArray *rows_at(DebugInfo *base, uint64_t address) {
    GoTable *table = (GoTable *)base;
    GoFunction *function =
        (GoFunction *)address_floor(table->functions, sizeof(GoFunction), address);
    return function && address < function->limit ? read_function(table, function)->rows : NULL;
}

static SourceLine find_line(DebugInfo *base, uint64_t address, uint64_t *next) {
    return source_rows_line(rows_at(base, address), address, next);
}

static const SourceScope *find_scope(DebugInfo *base, uint64_t address) {
    return source_rows_scope(rows_at(base, address), address);
}

static void add_inlined_names(DebugInfo *base, GHashTable *names) {
    GoTable *table = (GoTable *)base;
    for (guint i = 0; i < table->functions->len; i++) {
        const GArray *scopes =
            read_function(table, &g_array_index(table->functions, GoFunction, i))->scopes;
        for (guint j = 1; j < scopes->len; j++)
            g_hash_table_add(names, (char *)g_array_index(scopes, SourceScope, j).name);
    }
}

// A function ends with its table of files. What follows may be padding, or code in C.
static void add_functions(DebugInfo *base, GArray *symbols, GStringChunk *names) {
    const GoTable *table = (GoTable *)base;
    for (guint i = 0; i < table->functions->len; i++) {
        const GoFunction *function = &g_array_index(table->functions, GoFunction, i);
        FunctionRecord record = read_record(table, function);
        ValueRun file = first_run(&table->module, record.file_table, function->start);
        while (file.end <= function->limit && file.end != UINT64_MAX) next_run(&file);
        if (!record.name || file.start == function->start) continue;
        Symbol symbol = {function->start, file.start, g_string_chunk_insert(names, record.name),
                         SYMBOL_NAMED, STB_LOCAL};
        g_array_append_val(symbols, symbol);
    }
}

static void clear_function(void *data) {
    GoFunction *function = data;
    g_clear_pointer(&function->rows, g_array_unref);
    g_clear_pointer(&function->scopes, g_array_unref);
}

static void free_table(DebugInfo *base) {
    GoTable *table = (GoTable *)base;
    g_array_unref(table->functions);
    g_array_unref(table->image);
    g_free(table);
}

// The list has each function's address and record in turn, and then the end of the last.
static bool list_functions(GoTable *table) {
    const GoModule *module = &table->module;
    size_t field_bytes = module->version == GO_1_16 ? sizeof(uint64_t) : sizeof(uint32_t);
    uint64_t origin = module->version == GO_1_16 ? 0 : module->text;
    ByteCursor list = module->functions;
    uint64_t start = origin + cursor_number(&list, field_bytes);
    for (uint64_t i = 0; i < module->function_count; i++) {
        GoFunction function = {start, .record = cursor_number(&list, field_bytes)};
        start = function.limit = origin + cursor_number(&list, field_bytes);
        if (list.overran || function.limit < function.start) return false;
        if (function.limit > function.start) g_array_append_val(table->functions, function);
    }
    return true;
}

DebugInfo *go_table_new(GArray *image) {
    static const DebugInfoReader reader = {find_line, find_scope, add_inlined_names, add_functions,
                                           free_table};
    GoTable *table = g_new(GoTable, 1);
    *table =
        (GoTable){{&reader}, image, .functions = g_array_new(FALSE, FALSE, sizeof(GoFunction))};
    g_array_set_clear_func(table->functions, clear_function);
    if (go_module_find(image, &table->module) && list_functions(table)) return &table->base;
    free_table(&table->base);
    return NULL;
}
