#include "model/core.h"

#include "base/debug.h"
#include "base/pages.h"
#include "model/block_capacity.h"
#include "model/branch/branch_unit.h"
#include "model/cache/coherence_events.h"
#include "model/cache/interpreter.h"
#include "model/cache/lower_levels.h"
#include "model/cache/miss_events.h"
#include "model/cache/shared_lines.h"
#include "model/jit/jit.h"
#include "model/timing/timing.h"
#include "model/timing/window_chooser.h"

// The two stages run on different processors, so their parts share no line of the host's cache, nor
// the pair of lines that some hosts fetch together.
enum { STAGE_ALIGNMENT = 2 * HOST_LINE_BYTES };

// It is the start of one mapping, which also holds all its tables.
struct Core {
    CoreSettings settings;
    VectorForm form;
    size_t size_bytes;
    size_t learned_offset; // the tables from here on are those of carve_learning_parts()

    _Alignas(STAGE_ALIGNMENT) FirstLevel first;
    BlockInterpreter interpreter;
    WindowChooser chooser;     // all zeros if there is no pipeline
    Jit *jit;                  // or NULL
    JitPool *jit_pool;         // of its address space; or NULL
    bool compiles;             // so it gets a Jit whenever it has none
    VariableLayout *variables; // or NULL
    uint64_t code_page_end;    // of a page that is present; or 0
    JitStatistics jit_statistics;
    uint64_t blocks_interpreted, compiled_code_runs;

    _Alignas(STAGE_ALIGNMENT) SecondLevel second;
    LastLevel *last;
    BranchUnit branches;
    KernelCost carried_kernel_cost;
    Timing timing; // with NEED_TIMING
};

struct CoreScratch {
    BranchLists branch_lists;
    MissLists miss_lists;
    MissOutcomes outcomes;
    uint32_t work[BATCH_MAX_BLOCKS];
    AttributedEvent events[MAX_MISS_EVENTS + BATCH_MAX_BLOCKS + MAX_TIMING_EVENTS +
                           MAX_KERNEL_EVENTS + MAX_COHERENCE_EVENTS];
};

// These learn from what has run, and so are what core_start_afresh() makes anew.
static void carve_learning_parts(Core *core, Carver *carver) {
    const CoreSettings *settings = &core->settings;
    branch_unit_init(&core->branches, settings->blocks, settings->needs, settings->disabled,
                     carver);
    if (settings->needs & NEED_TIMING)
        timing_init(&core->timing, settings->blocks, core->branches.flows, carver);
}

static void carve_parts(Core *core, Carver *carver) {
    const CoreSettings *settings = &core->settings;
    const CpuModel *model = &settings->blocks->model;
    carve(carver, 1, sizeof *core);
    first_level_init(&core->first, model, settings->needs, settings->disabled, carver);
    // Compiled code reaches the chooser's counters from the first level's tables, so they are near.
    if (settings->needs & NEED_TIMING && model->core.window)
        window_chooser_init(&core->chooser, model, carver);
    if (first_level_is_used(&core->first)) second_level_init(&core->second, model, carver);
    core->learned_offset = carver->used_bytes;
    carve_learning_parts(core, carver);
}

// The kernel's model learns of each variable that a block is bound to, or names by its address.
static AddressRange find_and_note_variable(void *self, const Block *block, uint64_t address) {
    const Core *core = self;
    const VariableFinder *finder = &core->settings.variables;
    const AddressRange variable = finder->find(finder->self, block, address);
    if (core->first.kernel.memory)
        virtual_memory_note_variable(core->first.kernel.memory, variable);
    return variable;
}

Core *core_new(const CoreSettings *settings) {
    Carver measure = {0};
    carve_parts(&(Core){.settings = *settings}, &measure);
    Core *core = pages_new(measure.used_bytes);
    core->settings = *settings;
    core->form = vector_form_choose(settings->disabled);
    core->size_bytes = measure.used_bytes;
    Carver carver = {.memory = (char *)core};
    carve_parts(core, &carver);
    g_assert(carver.used_bytes == measure.used_bytes);
    core->interpreter = (BlockInterpreter){.model = &settings->blocks->model,
                                           .first = &core->first,
                                           .lookups = IN_FORM(core->form, first_level_lookups)};
    const CpuModel *model = &settings->blocks->model;
    if (first_level_is_used(&core->first)) core->last = last_level_new(model);
    if (model->layout == LAYOUT_NEUTRAL && settings->variables.find && settings->has_addresses)
        core->variables =
            variable_layout_new((VariableFinder){find_and_note_variable, core}, model->line_bytes);
    return core;
}

static void count_statistics(CoreStatistics statistics) {
    debug_count("model: cores", 1);
    debug_count("model: block runs interpreted", statistics.blocks_interpreted);
    debug_count("model: entries into compiled code", statistics.compiled_code_runs);
    debug_count("model: blocks compiled", statistics.blocks_compiled);
    debug_count("model: bytes of hot code compiled", statistics.bytes_compiled);
    debug_count("model: flushes of compiled code", statistics.flushes);
    debug_count("model: rewinds of a clock",
                statistics.first_level_rewinds + statistics.target_buffer_rewinds);
    debug_count("model: block runs in settled loops", statistics.runs_in_settled_loops);
    debug_count("model: windows timed", statistics.windows_timed);
}

static bool borrows_code(const Core *core) {
    return core->jit_pool && core->settings.blocks->model.layout != LAYOUT_NEUTRAL;
}

static void give_up_jit(Core *core) {
    if (!core->jit) return;
    jit_detach(core->jit);
    if (borrows_code(core))
        jit_pool_give(core->jit_pool, core->jit);
    else
        jit_free(core->jit);
    core->jit = NULL;
}

void core_free(Core *core) {
    if (!core) return;
    count_statistics(core_statistics(core));
    give_up_jit(core);
    if (core->jit_pool) jit_pool_leave(core->jit_pool);
    variable_layout_free(core->variables);
    timing_clear(&core->timing);
    branch_unit_clear(&core->branches);
    if (core->first.kernel.fetched_blocks)
        pages_free(core->first.kernel.fetched_blocks, block_capacity() * sizeof(bool));
    first_level_clear(&core->first);
    last_level_unref(core->last);
    pages_free(core, core->size_bytes);
}

// ---- The L1 stage ----

// Where no addresses are recorded, a record is only its header.
static const uint64_t *take_bare_records(BlockIds ids, const uint64_t *start, const uint64_t *end,
                                         Batch *batch) {
    uint32_t *block = batch->blocks + batch->block_count;
    size_t room = MIN((size_t)(end - start), BATCH_MAX_BLOCKS - batch->block_count), count = 0;
    for (; count < room; count++) {
        uint64_t header = ((const volatile uint64_t *)start)[count];
        if (record_block_id(header) - 1 >= ids.count || record_words(header) != 1) break;
        block[count] = ids.numbers[record_block_id(header) - 1];
    }
    batch->block_count += (uint32_t)count;
    return start + count;
}

static void get_jit(Core *core) {
    const CoreSettings *settings = &core->settings;
    const JitTarget target = {settings->blocks,          &core->first,
                              core->interpreter.lookups, core->chooser.runs_left,
                              core->variables,           settings->wants_return_slots,
                              settings->disabled};
    core->jit = borrows_code(core) ? jit_pool_take(core->jit_pool) : NULL;
    if (core->jit)
        jit_attach(core->jit, &target, &core->jit_statistics);
    else
        core->jit = jit_new(&target, settings->code_bytes, &core->jit_statistics);
    core->compiles = core->jit;
}

void core_share_code(Core *core, JitPool *pool) {
    g_assert(!core->jit_pool && !core->jit);
    core->jit_pool = pool;
    jit_pool_join(pool);
}

void core_pause(Core *core) {
    if (borrows_code(core) && jit_pool_is_shared(core->jit_pool)) give_up_jit(core);
}

void core_rest(Core *core) {
    if (core->jit_pool && jit_pool_is_shared(core->jit_pool)) give_up_jit(core);
}

// Gives the open window the blocks that compiled code has just taken, from this position on.
static void keep_for_window(Core *core, const uint64_t *record, uint32_t position, Batch *batch) {
    for (; position < batch->block_count && window_is_open(&core->chooser); position++) {
        const Block *block = core->settings.blocks->blocks[batch->blocks[position]];
        uint64_t lowered[RECORD_MAX_WORDS];
        const uint64_t *seen = core->variables
                                   ? variable_layout_apply(core->variables, block, record, lowered)
                                   : record;
        window_chooser_keep(&core->chooser, block, seen, position, batch);
        record += block_detail(block)->record_words;
    }
}

// Takes what needs no interpreter. Returns where it stopped, which may be `start`.
static const uint64_t *take_quickly(Core *core, BlockIds ids, const uint64_t *start,
                                    const uint64_t *end, Batch *batch) {
    if (!core->settings.has_addresses) return take_bare_records(ids, start, end, batch);
    if (!core->jit && core->compiles) get_jit(core);
    if (!core->jit || (window_is_open(&core->chooser) &&
                       !optimisation_on(core->settings.disabled, OPTIMISATION_COMPILED_WINDOWS)))
        return start;
    const uint32_t first_position = batch->block_count;
    const uint64_t *stop = jit_take_records(core->jit, ids, start, end, batch);
    if (stop == start) return start;
    core->compiled_code_runs++;
    keep_for_window(core, start, first_position, batch);
    const uint32_t last = batch->blocks[batch->block_count - 1];
    if (core->chooser.runs_left && window_candidate_is_due(&core->chooser, last))
        window_chooser_reach_candidate(&core->chooser, core->settings.blocks->blocks[last]);
    return stop;
}

const uint64_t *core_take_records(Core *core, BlockIds ids, const uint64_t *start,
                                  const uint64_t *end, Batch *batch) {
    while (start < end && !batch_is_full(batch)) {
        const uint64_t *stop = take_quickly(core, ids, start, end, batch);
        if (stop != start) {
            start = stop;
            continue;
        }
        const Block *block =
            block_of_header(core->settings.blocks, ids, *(const volatile uint64_t *)start);
        if (!block) break;
        if (core_take_block(core, block, start, batch)) start += block_detail(block)->record_words;
    }
    return start;
}

// Most blocks lie in the page of the block before, which saves a walk of the page table.
static void access_code_pages(Core *core, const Block *block, Batch *batch) {
    const uint64_t page_end = (block->address | (KERNEL_PAGE_BYTES - 1)) + 1;
    if (page_end == core->code_page_end && block->address + block->size_bytes <= page_end &&
        !kernel_share_is_new_code(&core->first.kernel, block))
        return;
    if (!kernel_share_has_code(&core->first.kernel, block))
        kernel_share_fetch(&core->first.kernel, block, batch);
    core->code_page_end = page_end;
}

bool core_take_block(Core *core, const Block *block, const uint64_t *record, Batch *batch) {
    // A thread that does little never pays for the tables of compiled blocks.
    enum { BLOCKS_BEFORE_COMPILING = 4096 };
    if (++core->blocks_interpreted == BLOCKS_BEFORE_COMPILING && core->settings.has_addresses)
        core->compiles = optimisation_on(core->settings.disabled, OPTIMISATION_COMPILED_BLOCKS);
    uint64_t lowered[RECORD_MAX_WORDS];
    if (core->variables) record = variable_layout_apply(core->variables, block, record, lowered);
    access_code_pages(core, block, batch);
    bool is_done = interpreter_take_block(&core->interpreter, block, record, batch);
    if (core->chooser.runs_left) window_chooser_take(&core->chooser, block, record, batch);
    return is_done;
}

bool core_saw_damage(const Core *core) {
    return core->first.damaged;
}

void core_time_all(Core *core, uint32_t instructions) {
    if (core->chooser.runs_left) window_chooser_time_all(&core->chooser, instructions);
}

void core_start_afresh(Core *core, Batch *batch) {
    g_assert(!batch->block_count);
    batch->starts_afresh = true;
    if (core->chooser.runs_left) window_chooser_restart(&core->chooser);
}

void core_share_memory(Core *core, SharingMap *map, unsigned number) {
    if (core->first.has_caches) shared_lines_start(&core->first, map, number);
}

void core_begin_epoch(Core *core, Caution caution, uint32_t batch_number) {
    if (core->first.sharing.map) shared_lines_begin_epoch(&core->first, caution, batch_number);
}

LastLevel *core_last_level(const Core *core) {
    return core->last;
}

void core_use_last_level(Core *core, LastLevel *last) {
    last_level_unref(core->last);
    core->last = last;
}

void core_set_huge_ranges(Core *core, const AddressRange *ranges, size_t count) {
    first_level_set_huge_ranges(&core->first, ranges, count);
}

void core_use_memory(Core *core, VirtualMemory *memory) {
    g_assert(first_level_is_used(&core->first) && !core->first.kernel.memory);
    const CpuModel *model = &core->settings.blocks->model;
    core->first.kernel =
        (KernelShare){.memory = virtual_memory_ref(memory),
                      .pages = virtual_memory_pages(memory),
                      .keys = &model->kernel,
                      .entry_cost = model->latencies.syscall - cpu_syscall_user_latency(model)};
    if (model->layout == LAYOUT_NEUTRAL)
        core->first.kernel.fetched_blocks = pages_new(block_capacity() * sizeof(bool));
}

// In a batch that has no instruction yet, this is the first that will come.
static uint32_t last_instruction(const Core *core, const Batch *batch) {
    if (!batch->block_count) return owner_make(0, 0);
    const Block *last = core->settings.blocks->blocks[batch->blocks[batch->block_count - 1]];
    return owner_make(batch->block_count - 1, last->instruction_count - 1U);
}

void core_take_call(Core *core, const KernelCall *call, Batch *batch) {
    const uint32_t flushes_before = batch->flush_count;
    kernel_share_call(&core->first.kernel, call, last_instruction(core, batch), batch);
    first_level_flush_tlbs(&core->first, batch, flushes_before);
}

VirtualMemory *core_take_change(Core *core, const MemoryChange *change, Batch *batch) {
    const uint32_t flushes_before = batch->flush_count;
    ChangeEffects effects =
        kernel_share_change(&core->first.kernel, change, last_instruction(core, batch), batch);
    first_level_flush_tlbs(&core->first, batch, flushes_before);
    core_see_changes(core);
    return effects.child;
}

void core_see_changes(Core *core) {
    KernelShare *share = &core->first.kernel;
    for (PageRange pages;
         virtual_memory_next_revoked(share->memory, &share->revocations_seen, &pages);) {
        first_level_forget_pages(&core->first, pages);
        core->code_page_end = 0;
    }
}

// ---- The outer stage ----

CoreScratch *core_scratch_new(void) {
    return pages_new(sizeof(CoreScratch));
}

void core_scratch_free(CoreScratch *scratch) {
    pages_free(scratch, sizeof(CoreScratch));
}

static MissAttribution miss_attribution(const CoreSettings *settings) {
    if (settings->wants_only_cache_misses) return ATTRIBUTE_CACHE_MISSES;
    return settings->wants_batch_results ? ATTRIBUTE_ALL_MISSES : ATTRIBUTE_NO_MISSES;
}

// Returns the end of the events that it has written.
static AttributedEvent *run_caches(Core *core, CoreScratch *scratch, const Batch *batch,
                                   SimCounts *counts) {
    MissOutcomes *outcomes = &scratch->outcomes;
    IN_FORM(core->form, lower_levels_run)
    (&core->second, core->last, batch, &scratch->miss_lists, outcomes);
    return IN_FORM(core->form, miss_events_count)(
        batch, outcomes, miss_attribution(&core->settings), scratch->events, counts);
}

static void forget_what_was_learned(Core *core) {
    timing_clear(&core->timing);
    branch_unit_clear(&core->branches);
    pages_clear((char *)core + core->learned_offset, core->size_bytes - core->learned_offset);
    carve_learning_parts(core, &(Carver){(char *)core, core->learned_offset});
}

BatchResult core_finish_batch(Core *core, CoreScratch *scratch, Batch *batch, SimCounts *counts) {
    static uint32_t no_work[BATCH_MAX_BLOCKS];
    const CoreSettings *settings = &core->settings;
    const bool attributes = settings->wants_batch_results, is_timed = settings->needs & NEED_TIMING;
    g_assert(batch->block_count <= BATCH_MAX_BLOCKS && batch->miss_count <= BATCH_MAX_MISSES);
    if (batch->starts_afresh) forget_what_was_learned(core);
    // Branches come first, since reading the blocks in order is the quick way to bring them over
    // from the processor that wrote them. The caches then read a few at random.
    const Mispredictions *mispredicted =
        branch_unit_run(&core->branches, batch, &scratch->branch_lists, counts);
    AttributedEvent *events_end = run_caches(core, scratch, batch, counts);
    if (attributes)
        events_end = branch_unit_attribute(&core->branches, batch, mispredicted, events_end);

    if (is_timed) {
        TimingAttribution attribution = {events_end, scratch->work};
        const Mispredictions *redirected = branch_lists_redirected(&scratch->branch_lists, batch);
        timing_take_batch(&core->timing, &(SimulatedBatch){batch, &scratch->outcomes, redirected},
                          scratch->branch_lists.statics.work, attributes ? &attribution : NULL,
                          counts);
        events_end = attribution.next_event;
    }
    events_end =
        coherence_events_count(batch, &scratch->outcomes, settings->blocks->model.line_bytes,
                               is_timed, events_end, counts);
    events_end = kernel_costs_count(batch, &core->carried_kernel_cost, events_end, counts);
    g_assert(events_end < scratch->events + G_N_ELEMENTS(scratch->events));
    if (!attributes) return (BatchResult){0};
    return (BatchResult){
        .table = settings->blocks->blocks,
        .blocks = batch->blocks,
        .block_count = batch->block_count,
        .next_address = batch->next_address,
        .return_slots = settings->wants_return_slots ? batch->return_slots : NULL,
        .events = scratch->events,
        .event_count = (uint32_t)(events_end - scratch->events),
        .work = is_timed ? scratch->work : no_work,
    };
}

void core_data_outcomes(const CoreScratch *scratch, const Batch *batch, uint8_t *outcomes) {
    outcomes_of_data(&scratch->outcomes, batch, outcomes);
}

// ---- For debugging and tests ----

CoreStatistics core_statistics(const Core *core) {
    return (CoreStatistics){
        .blocks_interpreted = core->blocks_interpreted,
        .compiled_code_runs = core->compiled_code_runs,
        .blocks_compiled = core->jit_statistics.blocks_compiled,
        .bytes_compiled = core->jit_statistics.bytes_compiled,
        .flushes = core->jit_statistics.flushes,
        .first_level_rewinds = core->first.rewind_count,
        .target_buffer_rewinds = core->branches.buffer.rewind_count,
        .runs_in_settled_loops = core->branches.skipped_runs,
        .windows_timed = core->chooser.window_count,
    };
}

void core_age_clocks(Core *core) {
    // The first level's clock then runs out in the midst of some records, and not at their start.
    enum { TICKS_LEFT = 100 };
    if (first_level_is_used(&core->first))
        core->first.now = MAX(core->first.now, LRU_LATE - TICKS_LEFT * core->first.step);
    core->branches.buffer.now = MAX(core->branches.buffer.now, LRU_LATE);
    core->second.cache.now = MAX(core->second.cache.now, SET_TABLE_LATE);
    core->second.tlb.now = MAX(core->second.tlb.now, SET_TABLE_LATE);
}
