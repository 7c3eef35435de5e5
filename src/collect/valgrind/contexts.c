#include "collect/valgrind/contexts.h"

#include "profile/builder.h"
#include "symbols/symbolizer.h"

// A list of functions, the innermost first.
typedef struct {
    FunctionId function;
    uint32_t rest; // or 0
} CallerChain;

typedef struct {
    uint32_t chain, level;
} CallContext;

struct ContextTable {
    const ValgrindMode *mode;
    CodeMap *code;
    GMutex lock;
    ProfileTable chains, contexts, rows; // the first row of each is not used
};

static void init_table(ProfileTable *table, size_t row_bytes) {
    profile_table_init(table, row_bytes, row_bytes);
    profile_table_intern(table, &(ContextRow){0}); // which is the largest of the three
}

ContextTable *contexts_new(const ValgrindMode *mode, CodeMap *code) {
    ContextTable *table = g_new0(ContextTable, 1);
    table->mode = mode;
    table->code = code;
    g_mutex_init(&table->lock);
    init_table(&table->chains, sizeof(CallerChain));
    init_table(&table->contexts, sizeof(CallContext));
    init_table(&table->rows, sizeof(ContextRow));
    return table;
}

void contexts_free(ContextTable *table) {
    g_mutex_clear(&table->lock);
    profile_table_clear(&table->chains);
    profile_table_clear(&table->contexts);
    profile_table_clear(&table->rows);
    g_free(table);
}

static CallerChain chain_at(const ContextTable *table, uint32_t chain) {
    return *(const CallerChain *)profile_table_row(&table->chains, chain);
}

static CallContext context_at(const ContextTable *table, uint32_t context) {
    return *(const CallContext *)profile_table_row(&table->contexts, context);
}

// The function, and then at most `callers` of the rest.
static uint32_t link_chain(ContextTable *table, CallerChain chain, unsigned callers) {
    chain.rest =
        callers && chain.rest ? link_chain(table, chain_at(table, chain.rest), callers - 1) : 0;
    return profile_table_intern(&table->chains, &chain);
}

// As in Callgrind, a function that calls itself keeps its callers.
uint32_t contexts_enter(ContextTable *table, uint32_t caller, FunctionId function, unsigned level) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
    uint32_t chain = context_at(table, caller).chain;
    if (chain_at(table, chain).function != function)
        chain = link_chain(table, (CallerChain){function, chain}, table->mode->contexts->callers);
    return profile_table_intern(&table->contexts, &(CallContext){chain, level});
}

uint32_t contexts_row(ContextTable *table, ContextRow row) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
    return profile_table_intern(&table->rows, &row);
}

typedef struct {
    ContextTable *table;
    const KeyCounts *counts;
    Profile *profile;
    Symbolizer *symbolizer;
    GHashTable *functions; // the profile's, by context
    uint32_t thread;
    int columns[SIM_PRIMARY_COUNT]; // the profile's event for each, or -1
} ContextFiller;

static ProfileFunction plain_function(const ContextFiller *filler, FunctionId id) {
    const CodeFunction *function = code_map_function(filler->table->code, id);
    const uint32_t row = symbolizer_function(filler->symbolizer, function->file, function->symbol);
    return *profile_function(filler->profile, row);
}

static uint32_t function_of(const ContextFiller *filler, uint32_t number) {
    uint32_t id =
        GPOINTER_TO_UINT(g_hash_table_lookup(filler->functions, GUINT_TO_POINTER(number)));
    if (id) return id;
    const CallContext context = context_at(filler->table, number);
    CallerChain chain = chain_at(filler->table, context.chain);
    ProfileFunction function = plain_function(filler, chain.function);
    g_autoptr(GString) name = g_string_new(function.name);
    if (context.level > 1) g_string_append_printf(name, "'%u", context.level);
    while (chain.rest) {
        chain = chain_at(filler->table, chain.rest);
        g_string_append_printf(name, "'%s", plain_function(filler, chain.function).name);
    }
    function.name = name->str;
    id = profile_add_function(filler->profile, &function);
    g_hash_table_insert(filler->functions, GUINT_TO_POINTER(number), GUINT_TO_POINTER(id));
    return id;
}

static const Block *block_at(const ContextFiller *filler, uint32_t number) {
    return code_map_located(filler->table->code, number)->block;
}

static uint32_t instruction_of(const ContextFiller *filler, uint32_t context, uint32_t block,
                               unsigned index) {
    const LocatedBlock *located = code_map_located(filler->table->code, block);
    CodeFile *file = code_map_function(filler->table->code, located->function)->file;
    uint64_t address = located->address;
    for (unsigned i = 0; i < index; i++) address += located->block->instructions[i].size_bytes;
    const Symbol *symbol =
        address < located->symbol->end ? located->symbol : code_file_symbol(file, address);
    const uint32_t plain = symbolizer_instruction(filler->symbolizer, file, symbol, address);
    ProfileInstruction instruction = *profile_instruction(filler->profile, plain);
    instruction.function = function_of(filler, context);
    return profile_add_instruction(filler->profile, &instruction);
}

static uint32_t last_instruction_of(const ContextFiller *filler, ContextRow row) {
    return instruction_of(filler, row.context, row.block,
                          block_at(filler, row.block)->instruction_count - 1U);
}

static uint32_t site_of(const ContextFiller *filler, ContextRow row, unsigned index) {
    return profile_add_site(
        filler->profile,
        &(ProfileSite){filler->thread, instruction_of(filler, row.context, row.block, index), 0});
}

static void add_runs(const ContextFiller *filler, ContextRow row, uint64_t runs) {
    const Block *block = block_at(filler, row.block);
    for (unsigned i = 0; i < block->instruction_count; i++) {
        SimCounts counts = {0};
        block_instruction_counts(block, i, runs, &counts);
        const uint32_t site = site_of(filler, row, i);
        for (int event = 0; event < SIM_STATIC_COUNT; event++)
            if (filler->columns[event] >= 0 && counts.of[event])
                profile_attribute(filler->profile, site, (uint32_t)filler->columns[event],
                                  counts.of[event]);
    }
}

static void add_to_call(const ContextFiller *filler, ContextRow row, unsigned event,
                        uint64_t count) {
    ProfileCall call = {filler->thread, function_of(filler, row.context),
                        function_of(filler, row.target), last_instruction_of(filler, row),
                        event == CONTEXT_COUNT ? count : 0};
    const uint32_t id = profile_add_call(filler->profile, &call);
    if (event != CONTEXT_COUNT)
        profile_add_cost(&filler->profile->calls, id, (uint32_t)filler->columns[event], count);
}

// A dump may lie between a jump and its target, and so between its run and its count.
static CallgrindJump jump_of(const ContextFiller *filler, ContextRow row, uint64_t taken) {
    const uint32_t source = profile_table_intern(
        &filler->table->rows, &(ContextRow){ROW_OF_BLOCK, row.context, row.block, 0});
    const uint64_t runs = key_counts_get(filler->counts, context_key(source, 0, CONTEXT_COUNT));
    return (CallgrindJump){
        last_instruction_of(filler, row), instruction_of(filler, row.context, row.target, 0), taken,
        block_at(filler, row.block)->branch == BRANCH_CONDITIONAL ? MAX(runs, taken) : 0};
}

void contexts_fill(ContextTable *table, const KeyCounts *counts, Profile *profile, GArray *jumps) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->lock);
    g_autoptr(GMutexLocker) code_locker = g_mutex_locker_new(code_map_lock(table->code));
    g_autoptr(Symbolizer) symbolizer = symbolizer_new(profile, "x86_64");
    symbolizer_keep_only_lines(symbolizer);
    if (!table->mode->keeps_addresses) symbolizer_merge_by_line(symbolizer);
    code_map_files(table->code);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    ContextFiller filler = {
        table,      counts,    profile,
        symbolizer, functions, .thread = profile_add_thread(profile, &(ProfileThread){.name = ""})};
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++) filler.columns[event] = -1;
    for (int i = 0; table->mode->events[i] != SIM_NONE; i++)
        filler.columns[table->mode->events[i]] = i;
    g_autoptr(GArray) sorted = key_counts_sorted(counts);
    for (guint i = 0; i < sorted->len; i++) {
        const KeyCount *entry = &g_array_index(sorted, KeyCount, i);
        const ContextRow row =
            *(const ContextRow *)profile_table_row(&table->rows, (uint32_t)(entry->key >> 16));
        const unsigned event = (uint8_t)entry->key, instruction = (uint8_t)(entry->key >> 8);
        if (row.kind == ROW_OF_JUMP) {
            const CallgrindJump jump = jump_of(&filler, row, entry->count);
            g_array_append_val(jumps, jump);
        } else if (row.kind == ROW_OF_CALL) {
            add_to_call(&filler, row, event, entry->count);
        } else if (event == CONTEXT_COUNT) {
            add_runs(&filler, row, entry->count);
        } else {
            profile_attribute(profile, site_of(&filler, row, instruction),
                              (uint32_t)filler.columns[event], entry->count);
        }
    }
}
