#include "profile/schema.h"

// clang-format off
#define TEXT(Type, name) {#name, FIELD_TEXT, offsetof(Profile##Type, name), NULL}
#define ORIGIN(Type, name) {#name, FIELD_ORIGIN, offsetof(Profile##Type, name), NULL}
#define U32(Type, name) {#name, FIELD_U32, offsetof(Profile##Type, name), NULL}
#define U64(Type, name) {#name, FIELD_U64, offsetof(Profile##Type, name), NULL}
#define ID(Type, name, table) {#name, FIELD_U32, offsetof(Profile##Type, name), #table}
#define PATTERN_COUNT(name) U64(Pattern, name),
#define LIMIT_COUNT(name) U64(Limit, name),
#define LINE_COST(name) {#name, FIELD_U64, offsetof(ProfileLineUse, costs.name), NULL}
#define TABLE_AS(sql_name, name, part, has_costs, ...) {sql_name, offsetof(Profile, name), part, has_costs, {__VA_ARGS__}}
#define TABLE(name, ...) TABLE_AS(#name, name, __VA_ARGS__)
// The file calls a binary an object, as in "shared object".
#define BINARY_ID(Type) {"object", FIELD_U32, offsetof(Profile##Type, binary), "objects"}

const SchemaTable schema_tables[SCHEMA_TABLE_COUNT] = {
    TABLE(events, 0, false,
          TEXT(Event, name), ORIGIN(Event, origin), U64(Event, total), U64(Event, samples),
          U64(Event, low), U64(Event, high)),
    TABLE(threads, 0, false, TEXT(Thread, name), U32(Thread, pid), U32(Thread, tid)),
    TABLE_AS("objects", binaries, 0, false,
          TEXT(Binary, path), TEXT(Binary, build_id), TEXT(Binary, architecture),
          U32(Binary, is_kernel)),
    TABLE(files, 0, false, TEXT(File, path), TEXT(File, sha256)),
    TABLE(functions, 0, false,
          TEXT(Function, name), U64(Function, address), BINARY_ID(Function),
          ID(Function, file, files), U32(Function, line)),
    TABLE(data, 0, false,
          TEXT(Data, name), U64(Data, address), ID(Data, file, files), U32(Data, line),
          U64(Data, blocks), U64(Data, bytes)),
    TABLE(locations, PROFILE_LOCATIONS, false,
          ID(Location, function, functions), ID(Location, file, files), U32(Location, line),
          ID(Location, inlined_at, locations)),
    TABLE(instructions, PROFILE_INSTRUCTIONS, false,
          U64(Instruction, address), ID(Instruction, function, functions),
          ID(Instruction, location, locations)),
    TABLE(sites, PROFILE_SITES, true,
          ID(Site, thread, threads), ID(Site, instruction, instructions), ID(Site, data, data)),
    TABLE(branches, PROFILE_BRANCHES, false,
          ID(Branch, instruction, instructions), ID(Branch, target, instructions),
          U64(Branch, taken), U64(Branch, not_taken), U64(Branch, missed)),
    TABLE(patterns, PROFILE_PATTERNS, false,
          ID(Pattern, instruction, instructions), PROFILE_PATTERN_COUNTS(PATTERN_COUNT)
          U64(Pattern, stride), U64(Pattern, reuse_bytes), U64(Pattern, reuse_pages)),
    TABLE(types, PROFILE_TYPES, false,
          TEXT(Type, name), U32(Type, size_bytes), ID(Type, file, files), U32(Type, line)),
    TABLE(fields, PROFILE_TYPES, false,
          ID(Field, type, types), U32(Field, offset), U32(Field, size_bytes),
          U32(Field, alignment_bytes), TEXT(Field, name)),
    TABLE(typed_accesses, PROFILE_TYPES, false,
          ID(TypedAccess, instruction, instructions), ID(TypedAccess, type, types),
          U32(TypedAccess, offset), U32(TypedAccess, size_bytes), U32(TypedAccess, writes),
          TEXT(TypedAccess, array)),
    TABLE(trials, PROFILE_TRIALS, false,
          ID(Trial, instruction, instructions), U32(Trial, change), U64(Trial, amount),
          U64(Trial, runs), U64(Trial, stall_cycles), U64(Trial, saved_cycles)),
    TABLE(limits, PROFILE_LIMITS, false,
          ID(Limit, instruction, instructions), U32(Limit, access_bytes),
          ID(Limit, store, instructions), U32(Limit, store_bytes), U64(Limit, store_offset),
          U64(Limit, stride), PROFILE_LIMIT_COUNTS(LIMIT_COUNT)),
    TABLE(compilers, PROFILE_LIMITS, false,
          ID(Compiler, function, functions), TEXT(Compiler, producer)),
    TABLE(cachelines, PROFILE_CACHELINES, false,
          U64(Cacheline, address), U32(Cacheline, pid), U32(Cacheline, size_bytes)),
    TABLE(line_uses, PROFILE_CACHELINES, false,
          ID(LineUse, cacheline, cachelines), ID(LineUse, thread, threads),
          ID(LineUse, instruction, instructions), U32(LineUse, kind), U32(LineUse, offset),
          U32(LineUse, size_bytes), ID(LineUse, data, data), U64(LineUse, data_offset),
          LINE_COST(misses), LINE_COST(true_misses), LINE_COST(stall_cycles)),
    TABLE(heap_samples, PROFILE_HEAP, false,
          U64(HeapSample, time), U64(HeapSample, bytes), U64(HeapSample, highest_bytes)),
    TABLE(heap_holdings, PROFILE_HEAP, false,
          ID(HeapHolding, sample, heap_samples), ID(HeapHolding, instruction, instructions),
          U64(HeapHolding, bytes)),
    TABLE(paths, PROFILE_PATHS, true,
          ID(Path, parent, paths), ID(Path, thread, threads), ID(Path, function, functions),
          ID(Path, instruction, instructions), U64(Path, count)),
    TABLE(calls, PROFILE_CALLS, true,
          ID(Call, thread, threads), ID(Call, caller, functions), ID(Call, callee, functions),
          ID(Call, instruction, instructions), U64(Call, count)),
    TABLE(totals, PROFILE_TOTALS, true, ID(Total, thread, threads), ID(Total, function, functions)),
};
// clang-format on

const SchemaInfo schema_info[SCHEMA_INFO_COUNT] = {
    {"source", offsetof(Profile, count_source)},
    {"command", offsetof(Profile, command)},
    {"cpu_model", offsetof(Profile, cpu_model)},
    {"model_file", offsetof(Profile, model_file)},
    {"recorded_at", offsetof(Profile, recorded_at)},
    {"model_revision", offsetof(Profile, model_revision)},
};

GArray *schema_cost_columns(const Profile *profile, const SchemaTable *table,
                            const uint32_t *events, uint32_t event_count) {
    GArray *columns = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; table->has_costs && i < event_count; i++) {
        uint32_t samples = PROFILE_MAX_EVENTS + events[i];
        g_array_append_val(columns, events[i]);
        if (table->part == PROFILE_SITES && profile_event(profile, events[i])->samples)
            g_array_append_val(columns, samples);
    }
    return columns;
}

SchemaName schema_column_name(uint32_t column) {
    SchemaName name;
    g_snprintf(name.text, sizeof name.text, "%c%u", column < PROFILE_MAX_EVENTS ? 'e' : 's',
               column % PROFILE_MAX_EVENTS);
    return name;
}

void schema_append_column(GString *sql, uint32_t column) {
    g_string_append_printf(sql, ", %s", schema_column_name(column).text);
}

SchemaName schema_stored_name(const SchemaTable *table) {
    SchemaName name;
    if (table->has_costs) // "paths" becomes "path_rows"
        g_snprintf(name.text, sizeof name.text, "%.*s_rows", (int)strlen(table->name) - 1,
                   table->name);
    else
        g_strlcpy(name.text, table->name, sizeof name.text);
    return name;
}

int schema_open_database(const char *path, int flags, sqlite3 **database) {
    g_autofree char *directory = g_path_is_absolute(path) ? NULL : g_get_current_dir();
    g_autofree char *absolute = g_build_filename(directory ? directory : "/", path, NULL);
    return sqlite3_open_v2(absolute, database, flags | SQLITE_OPEN_NOMUTEX, NULL);
}
