#include "collect/valgrind/block_facts.h"

BlockFactsTable block_facts_new(const ValgrindMode *mode, CodeMap *code) {
    return (BlockFactsTable){mode, code, g_array_new(FALSE, TRUE, sizeof(BlockFacts))};
}

void block_facts_clear(BlockFactsTable *table) {
    g_array_unref(table->facts);
}

char *block_facts_function_name(const BlockFactsTable *table, FunctionId function) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(table->code));
    const CodeFunction *found = code_map_function(table->code, function);
    return code_file_symbol_name(found->file, found->symbol);
}

static bool matches(const GPtrArray *patterns, const char *name) {
    for (guint i = 0; i < patterns->len; i++)
        if (g_pattern_match_simple(patterns->pdata[i], name)) return true;
    return false;
}

static unsigned trigger_flags(const TriggerOptions *options, const char *name) {
    return (matches(options->dump_before, name) ? FACT_DUMPS_BEFORE : 0) |
           (matches(options->dump_after, name) ? FACT_DUMPS_AFTER : 0) |
           (matches(options->zero_before, name) ? FACT_ZEROES_BEFORE : 0);
}

static unsigned context_flags(const BlockFactsTable *table, FunctionId function, const char *name) {
    const ContextOptions *options = table->mode->contexts;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(code_map_lock(table->code));
    const bool is_skipped = (options->skips_stubs && (function & FUNCTION_IS_STUB)) ||
                            matches(options->skipped_functions, name) ||
                            matches(options->skipped_files,
                                    code_file_path(code_map_function(table->code, function)->file));
    return (is_skipped ? FACT_IS_SKIPPED : 0) |
           (g_str_has_prefix(name, "_dl_runtime_resolve") ? FACT_BINDS_LAZILY : 0);
}

BlockFacts block_facts_find(BlockFactsTable *table, const Block *block) {
    const LocatedBlock located = code_map_locate_block(table->code, block);
    unsigned flags = located.is_entry ? FACT_IS_ENTRY : 0;
    const bool may_trigger =
        table->mode->triggers && located.is_entry && !(located.function & FUNCTION_IS_STUB);
    g_autofree char *name = may_trigger || table->mode->contexts
                                ? block_facts_function_name(table, located.function)
                                : NULL;
    if (may_trigger) flags |= trigger_flags(table->mode->triggers, name);
    if (table->mode->contexts) flags |= context_flags(table, located.function, name);
    SimCounts counts = {0};
    for (unsigned i = 0; i < block->instruction_count; i++)
        block_instruction_counts(block, i, 1, &counts);
    if (block->number >= table->facts->len) g_array_set_size(table->facts, block->number + 1);
    return g_array_index(table->facts, BlockFacts, block->number) =
               (BlockFacts){located.function,
                            (uint16_t)counts.of[SIM_LOADS],
                            (uint16_t)counts.of[SIM_STORES],
                            (uint8_t)counts.of[SIM_INSTRUCTIONS],
                            block->branch,
                            (uint8_t)flags};
}
