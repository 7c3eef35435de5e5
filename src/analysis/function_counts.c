#include "analysis/function_counts.h"

#include "analysis/rows.h"
#include "base/numbers.h"
#include "isa/disassembler.h"

#include <string.h>

GHashTable *function_counts_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

// Padding is left out, since it changes when code moves.
static uint64_t mix_instruction(uint64_t digest, const Disassembled *instruction) {
    if (instruction->is_nop) return digest;
    digest = digest_mix(digest, g_str_hash(instruction->mnemonic));
    for (uint32_t i = 0; i < instruction->variable_count; i++)
        digest = digest_mix(digest, instruction->variables[i]);
    return digest_mix(digest, instruction->constants);
}

// Also adds the addresses of its system calls to `calls`, as ProfileInstruction.
static uint64_t digest_code(Profile *profile, uint32_t function, GArray *calls) {
    const ProfileBinary *binary =
        profile_binary(profile, profile_function(profile, function)->binary);
    Disassembler *disassemble = disassembler_for(binary->architecture);
    const GArray *runs = disassemble ? profile_code(profile, function, NULL) : NULL;
    uint64_t digest = 0;
    for (guint i = 0; runs && i < runs->len; i++) {
        const ProfileCode *run = &g_array_index(runs, ProfileCode, i);
        Disassembled instruction;
        for (size_t at = 0; at < run->bytes->len; at += instruction.size_bytes) {
            disassemble(run->bytes->data + at, run->bytes->len - at, run->address + at,
                        SYNTAX_DEFAULT, &instruction);
            digest = mix_instruction(digest, &instruction);
            if (strcmp(instruction.mnemonic, "syscall") == 0)
                g_array_append_val(calls,
                                   ((ProfileInstruction){run->address + at, .function = function}));
        }
    }
    return digest;
}

static int compare_places(const void *first, const void *second) {
    const ProfileInstruction *a = first, *b = second;
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->address, b->address);
}

static void count_system_calls(const Profile *profile, GArray *calls, GHashTable *table) {
    int instructions = profile_find_event(profile, "instructions");
    g_array_sort(calls, compare_places);
    for (uint32_t site = 1; instructions >= 0 && site < profile->sites.count; site++) {
        const ProfileInstruction *place =
            profile_instruction(profile, profile_site(profile, site)->instruction);
        if (!g_array_binary_search(calls, place, compare_places, NULL)) continue;
        FunctionCounts *function =
            g_hash_table_lookup(table, profile_function(profile, place->function)->name);
        if (function)
            function->system_calls +=
                (double)profile_cost(&profile->sites, site, (uint32_t)instructions);
    }
}

GHashTable *function_counts_of(Profile *profile, GError **error) {
    Selection every = {.event_count = profile->events.count};
    memcpy(every.events, profile_every_event(), every.event_count * sizeof every.events[0]);
    g_autoptr(Rows) rows = rows_new(profile, &every, KEY_SYMBOL, error);
    if (!rows) return NULL;
    GHashTable *table = function_counts_new();
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(ProfileInstruction));
    for (const Row *row = rows->rows; row < rows->rows + rows->count; row++) {
        FunctionCounts *function = g_hash_table_lookup(table, row->symbol);
        if (!function) {
            function = g_malloc0(sizeof *function + every.event_count * sizeof(uint64_t));
            g_hash_table_insert(table, g_strdup(row->symbol), function);
        }
        function->code_digest += digest_code(profile, row->function, calls);
        for (uint32_t event = 0; event < every.event_count; event++)
            function->counts[event] += row->self[event];
    }
    count_system_calls(profile, calls, table);
    return table;
}

void function_counts_divide(GHashTable *table, size_t event_count, uint64_t entries) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, table);
    for (FunctionCounts *function; g_hash_table_iter_next(&each, NULL, (void **)&function);) {
        function->system_calls /= (double)entries;
        for (size_t event = 0; event < event_count; event++)
            function->counts[event] = (function->counts[event] + entries / 2) / entries;
    }
}

static uint64_t change_size(const FunctionChange *change) {
    return change->new > change->old ? change->new - change->old : change->old - change->new;
}

static int compare_changes(const void *a, const void *b) {
    const FunctionChange *left = a, *right = b;
    if (change_size(left) == change_size(right)) return strcmp(left->symbol, right->symbol);
    return change_size(left) > change_size(right) ? -1 : 1;
}

static uint64_t count_in(GHashTable *table, const char *symbol, size_t event) {
    const FunctionCounts *function = g_hash_table_lookup(table, symbol);
    return function ? function->counts[event] : 0;
}

GArray *function_counts_changes(GHashTable *old, GHashTable *new, size_t event) {
    GArray *changes = g_array_new(false, false, sizeof(FunctionChange));
    for (int is_new = 0; is_new < 2; is_new++) {
        GHashTableIter each;
        g_hash_table_iter_init(&each, is_new ? new : old);
        for (void *symbol; g_hash_table_iter_next(&each, &symbol, NULL);) {
            if (is_new && g_hash_table_contains(old, symbol)) continue;
            FunctionChange change = {symbol, count_in(old, symbol, event),
                                     count_in(new, symbol, event)};
            if (change.old != change.new) g_array_append_val(changes, change);
        }
    }
    g_array_sort(changes, compare_changes);
    return changes;
}

static gboolean differs_in(void *symbol, void *function, void *table) {
    const FunctionCounts *other = g_hash_table_lookup(table, symbol);
    return !other || other->code_digest != ((FunctionCounts *)function)->code_digest;
}

bool function_counts_same_code(GHashTable *old, GHashTable *new) {
    return g_hash_table_size(old) == g_hash_table_size(new) &&
           !g_hash_table_find(old, differs_in, new);
}
