#include "symbols/symbolizer.h"

#include "base/numbers.h"
#include "isa/x86_64/instruction_starts.h"
#include "profile/builder.h"
#include "symbols/address_search.h"
#include "symbols/jit_names.h"
#include "symbols/stray_lines.h"

#include <string.h>

// An unsized label can cover megabytes; of such a function only what ran is kept.
enum { MAX_WHOLE_FUNCTION_BYTES = 1 << 20 };

typedef struct {
    uint64_t address;
    const uint8_t *bytes;
    uint32_t function, size_bytes;
} OfferedCode;

// The tables hold the profile's ids, none of which is 0.
struct Symbolizer {
    Profile *profile;
    const char *architecture;
    GHashTable *binaries;  // by CodeFile
    GHashTable *functions; // by Symbol
    GHashTable *compiled;  // functions of JIT code, by their names
    GHashTable *inlined;   // functions, by SourceScope
    GHashTable *files;     // by DebugInfo's pointer to the path
    GHashTable *starts;    // by Symbol: not an id, but the offsets of its instructions
    GHashTable *lead_ins;  // by Symbol, for those with stray lines
    GHashTable *dumped;    // a set of the Symbols whose code was offered from a jitdump file
    GArray *offered;       // OfferedCode
    GPtrArray *code_files; // the keys of `binaries`, in their order
    bool only_lines, merges_by_line;
};

Symbolizer *symbolizer_new(Profile *profile, const char *architecture) {
    Symbolizer *symbolizer = g_new(Symbolizer, 1);
    *symbolizer = (Symbolizer){
        .profile = profile,
        .architecture = architecture,
        .binaries = g_hash_table_new(NULL, NULL),
        .functions = g_hash_table_new(NULL, NULL),
        .compiled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .inlined = g_hash_table_new(NULL, NULL),
        .files = g_hash_table_new(NULL, NULL),
        .starts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .lead_ins = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)lead_ins_free),
        .dumped = g_hash_table_new(NULL, NULL),
        .offered = g_array_new(FALSE, FALSE, sizeof(OfferedCode)),
        .code_files = g_ptr_array_new(),
    };
    return symbolizer;
}

void symbolizer_keep_only_lines(Symbolizer *symbolizer) {
    symbolizer->only_lines = true;
}

void symbolizer_merge_by_line(Symbolizer *symbolizer) {
    symbolizer->merges_by_line = true;
}

void symbolizer_free(Symbolizer *symbolizer) {
    g_hash_table_unref(symbolizer->binaries);
    g_hash_table_unref(symbolizer->functions);
    g_hash_table_unref(symbolizer->compiled);
    g_hash_table_unref(symbolizer->inlined);
    g_hash_table_unref(symbolizer->files);
    g_hash_table_unref(symbolizer->starts);
    g_hash_table_unref(symbolizer->lead_ins);
    g_hash_table_unref(symbolizer->dumped);
    g_array_unref(symbolizer->offered);
    g_ptr_array_unref(symbolizer->code_files);
    g_free(symbolizer);
}

static uint32_t recall(GHashTable *table, const void *key) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
}

static uint32_t remember(GHashTable *table, const void *key, uint32_t id) {
    g_hash_table_insert(table, (void *)key, GUINT_TO_POINTER(id));
    return id;
}

static uint32_t binary_id(Symbolizer *symbolizer, CodeFile *file) {
    uint32_t id = recall(symbolizer->binaries, file);
    if (id) return id;
    g_ptr_array_add(symbolizer->code_files, file);
    if (code_file_problem(file))
        profile_add_note(symbolizer->profile, "%s", code_file_problem(file));
    const char *architecture = code_file_architecture(file);
    ProfileBinary binary = {.path = code_file_path(file),
                            .build_id = code_file_build_id(file),
                            .architecture = architecture ? architecture : symbolizer->architecture,
                            .is_kernel = code_file_is_kernel(file)};
    return remember(symbolizer->binaries, file, profile_add_binary(symbolizer->profile, &binary));
}

static uint32_t file_id(Symbolizer *symbolizer, const char *path) {
    uint32_t id = recall(symbolizer->files, path);
    if (id || !path) return id;
    return remember(symbolizer->files, path, profile_add_file(symbolizer->profile, path));
}

static uint32_t add_function(Symbolizer *symbolizer, CodeFile *file, char *name, uint64_t address,
                             SourceLine definition) {
    ProfileFunction function = {name, address, binary_id(symbolizer, file),
                                file_id(symbolizer, definition.file), definition.line};
    uint32_t id = profile_add_function(symbolizer->profile, &function);
    g_free(name);
    return id;
}

static uint32_t inlined_id(Symbolizer *symbolizer, CodeFile *file, const SourceScope *scope) {
    uint32_t id = recall(symbolizer->inlined, scope);
    if (id) return id;
    id = add_function(symbolizer, file, symbol_demangle(scope->name), 0, scope->definition);
    return remember(symbolizer->inlined, scope, id);
}

// The location of `line` within `scope`, which is `function` or was inlined into it.
static uint32_t location_id(Symbolizer *symbolizer, CodeFile *file, uint32_t function,
                            const SourceScope *scope, SourceLine line) {
    ProfileLocation location = {function, file_id(symbolizer, line.file), line.line, 0};
    if (scope && scope->caller) {
        location.inlined_at = location_id(symbolizer, file, function, scope->caller, scope->call);
        location.function = inlined_id(symbolizer, file, scope);
    }
    return profile_add_location(symbolizer->profile, &location);
}

static const SourceScope *scope_at(const Symbolizer *symbolizer, DebugInfo *info,
                                   uint64_t address) {
    return symbolizer->only_lines ? NULL : debug_info_scope(info, address);
}

static const uint8_t *whole_code(const CodeFile *file, const Symbol *symbol) {
    if (symbol->kind == SYMBOL_GAP || symbol->end - symbol->start > MAX_WHOLE_FUNCTION_BYTES)
        return NULL;
    return code_file_bytes(file, symbol->start, symbol->end);
}

// A better line for a stray instruction (stray_lines.h), or else the one that it has.
static SourceLine mend_stray_line(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                                  uint64_t address, SourceLine line) {
    LeadIns *lead_ins = g_hash_table_lookup(symbolizer->lead_ins, symbol);
    if (!lead_ins) {
        const uint8_t *code = whole_code(file, symbol);
        Disassembler *disassemble =
            code ? disassembler_for(code_file_architecture(file) ?: "") : NULL;
        if (!disassemble) return line;
        lead_ins = lead_ins_new(symbol, code, disassemble);
        g_hash_table_insert(symbolizer->lead_ins, (void *)symbol, lead_ins);
    }
    SourceLine better = lead_ins_line(lead_ins, code_file_symbol_debug_info(file, symbol), address);
    return better.file ? better : line;
}

// `next` gets the address of the next row of the line table.
static uint32_t add_instruction(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                                uint32_t function, uint64_t address, uint64_t *next) {
    DebugInfo *info = code_file_symbol_debug_info(file, symbol);
    ProfileInstruction instruction = {symbolizer->merges_by_line ? 0 : address, function, 0};
    SourceLine line = info ? debug_info_line(info, address, next) : (SourceLine){0};
    const SourceScope *scope = line.file ? scope_at(symbolizer, info, address) : NULL;
    if (line_is_stray(line, scope)) line = mend_stray_line(symbolizer, file, symbol, address, line);
    if (line.file) instruction.location = location_id(symbolizer, file, function, scope, line);
    return profile_add_instruction(symbolizer->profile, &instruction);
}

static SourceLine definition_of(const Symbolizer *symbolizer, CodeFile *file,
                                const Symbol *symbol) {
    DebugInfo *info = code_file_symbol_debug_info(file, symbol);
    if (!info || symbol->kind == SYMBOL_GAP) return (SourceLine){0};
    const SourceScope *scope = scope_at(symbolizer, info, symbol->start);
    while (scope && scope->caller) scope = scope->caller;
    if (scope && scope->definition.file) return scope->definition;
    uint64_t next;
    return debug_info_line(info, symbol->start, &next);
}

// Every version of a function, in every process, is one function with the address of the first.
static uint32_t compiled_function(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol) {
    g_autofree char *name = code_file_symbol_name(file, symbol);
    uint32_t binary = binary_id(symbolizer, file), id = recall(symbolizer->compiled, name);
    if (id) return id;
    SourceLine definition = definition_of(symbolizer, file, symbol);
    g_autofree char *named_file = jit_name_definition(name, &definition.line);
    ProfileFunction function = {
        name, symbol->start, binary,
        profile_add_file(symbolizer->profile, named_file ?: definition.file), definition.line};
    id = profile_add_function(symbolizer->profile, &function);
    return remember(symbolizer->compiled, g_steal_pointer(&name), id);
}

uint32_t symbolizer_function(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol) {
    uint32_t id = recall(symbolizer->functions, symbol);
    if (id) return id;
    if (code_file_jit(file))
        return remember(symbolizer->functions, symbol, compiled_function(symbolizer, file, symbol));
    id = add_function(symbolizer, file, code_file_symbol_name(file, symbol), symbol->start,
                      definition_of(symbolizer, file, symbol));
    const uint8_t *code = symbolizer->only_lines ? NULL : whole_code(file, symbol);
    if (code) {
        profile_add_code(symbolizer->profile, id, symbol->start, code, symbol->end - symbol->start);
        for (uint64_t address = symbol->start, next; address < symbol->end; address = next) {
            next = UINT64_MAX;
            add_instruction(symbolizer, file, symbol, id, address, &next);
        }
    }
    return remember(symbolizer->functions, symbol, id);
}

uint32_t symbolizer_instruction(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                                uint64_t address) {
    uint64_t next;
    return add_instruction(symbolizer, file, symbol, symbolizer_function(symbolizer, file, symbol),
                           address, &next);
}

// Whether a direct call ends at `end`. Decoding backwards is ambiguous, but other bytes hardly ever
// spell a call that leads to the very start of a function.
static bool ends_direct_call(CodeFile *file, const Symbol *symbol, const uint8_t *code,
                             uint64_t end) {
    int32_t distance;
    if (!x86_64_ends_like_call(code, end - symbol->start, &distance)) return false;
    const Symbol *callee = code_file_symbol(file, end + (uint64_t)distance);
    return callee->kind != SYMBOL_GAP && callee->start == end + (uint64_t)distance;
}

static const uint8_t *dumped_code(const CodeFile *file, const Symbol *symbol) {
    const JitCode *jit = code_file_jit(file);
    return jit && symbol->end - symbol->start <= MAX_WHOLE_FUNCTION_BYTES
               ? jit_dump_code(jit_code_dump(jit), symbol)
               : NULL;
}

// Where the instruction that holds this byte starts; or the address itself if that cannot be told.
static uint64_t instruction_holding(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                                    uint64_t address) {
    const char *architecture = code_file_architecture(file) ?: symbolizer->architecture;
    if (g_strcmp0(architecture, "aarch64") == 0)
        return address & ~UINT64_C(3); // every instruction has four bytes
    const uint8_t *code = whole_code(file, symbol) ?: dumped_code(file, symbol);
    if (!code || g_strcmp0(architecture, "x86_64") != 0) return address;
    if (ends_direct_call(file, symbol, code, address + 1))
        return address + 1 - X86_64_DIRECT_CALL_BYTES;
    GArray *starts = g_hash_table_lookup(symbolizer->starts, symbol);
    if (!starts) {
        starts = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        g_hash_table_insert(symbolizer->starts, (void *)symbol, starts);
    }
    uint64_t offset = address - symbol->start;
    x86_64_find_starts(starts, code, symbol->end - symbol->start, offset);
    return symbol->start + *(const uint64_t *)address_floor(starts, sizeof(uint64_t), offset);
}

uint32_t symbolizer_call(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                         uint64_t return_address) {
    return symbolizer_instruction(
        symbolizer, file, symbol,
        instruction_holding(symbolizer, file, symbol, return_address - 1));
}

void symbolizer_offer_code(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol,
                           uint64_t address, const uint8_t *bytes, size_t size_bytes) {
    if (whole_code(file, symbol)) return;
    OfferedCode code = {address, bytes, symbolizer_function(symbolizer, file, symbol),
                        (uint32_t)size_bytes};
    g_array_append_val(symbolizer->offered, code);
}

void symbolizer_offer_dumped_code(Symbolizer *symbolizer, CodeFile *file, const Symbol *symbol) {
    const uint8_t *code = dumped_code(file, symbol);
    if (code && g_hash_table_add(symbolizer->dumped, (void *)symbol))
        symbolizer_offer_code(symbolizer, file, symbol, symbol->start, code,
                              symbol->end - symbol->start);
}

static int compare_offers(const void *left, const void *right) {
    return COMPARE(((const OfferedCode *)left)->address, ((const OfferedCode *)right)->address);
}

// In any other order, each piece would have to be inserted among all the others of its function,
// and all the unnamed code of a JIT compiler is one function.
void symbolizer_add_offered_code(Symbolizer *symbolizer) {
    g_array_sort(symbolizer->offered, compare_offers);
    for (guint i = 0; i < symbolizer->offered->len; i++) {
        const OfferedCode *code = &g_array_index(symbolizer->offered, OfferedCode, i);
        profile_add_code(symbolizer->profile, code->function, code->address, code->bytes,
                         code->size_bytes);
    }
    g_array_set_size(symbolizer->offered, 0);
}

void symbolizer_add_warnings(Symbolizer *symbolizer) {
    for (guint i = 0; i < symbolizer->code_files->len; i++)
        warnings_add_all(&symbolizer->profile->warnings,
                         code_file_warnings(symbolizer->code_files->pdata[i]));
}
