// Holds the fast models exactly equal to their naive twins. One random run goes to the twin and to
// cores that are set up in many ways. With `-m slow`, it tries every way on many more seeds.
#include "model/cache/lower_levels.h"
#include "model/config/cpu_model_file.h"
#include "model/core.h"
#include "naive/naive.h"
#include "support/random_program.h"

// A span is the records that are written before the cores take any. The longest fills several
// batches.
enum { SPAN_WORDS = 40000, ROOMY_CODE_BYTES = 16 << 20, SEEDS_PER_SCENARIO = 1000 };

typedef struct {
    const char *name, *model, *changes;
    uint32_t block_count;
    bool is_bare; // its records have no addresses
} Scenario;

#define TINY                                                                                       \
    "l1i.size=1K,l1i.ways=2,l1d.size=1K,l1d.ways=4,l2.size=6K,l2.ways=3,llc.size=20K,llc.ways=5,"  \
    "itlb.entries=4,dtlb.entries=6,dtlb.ways=2,l2tlb.entries=21,l2tlb.ways=7,btb.entries=60,"      \
    "btb.ways=4,predictor.tagged_entries=16,predictor.indirect_entries=16,predictor.history1=1,"   \
    "predictor.history2=2,predictor.history3=5,predictor.return_stack=3"

// The shape of first_level_is_simple(), small enough to miss often.
#define SIMPLE "l1i.size=1K,l1d.size=1K"

static const Scenario scenarios[] = {
    {"generic", "generic", NULL, 1200, false},
    {"skylake", "skylake", "page.transparent=always", 300, false},
    {"sapphire-rapids", "sapphire-rapids",
     "l1i.size=3K,l1i.ways=12,core.prefetch_streams=64,core.prefetch_distance=64", 300, false},
    {"cachegrind", "cachegrind", NULL, 300, false},
    {"tiny", "generic", TINY ",core.prefetch_streams=5,core.prefetch_distance=3", 200, false},
    {"tiny-cachegrind", "generic", TINY ",cpu.rules=cachegrind,page.transparent=never", 200, false},
    {"short-lines", "generic", TINY ",line.size=16,page.size=16K", 200, false},
    {"long-lines", "generic", TINY ",line.size=128,page.size=2M", 200, false},
    {"one-entry", "generic",
     "l1i.size=64,l1i.ways=1,l1d.size=64,l1d.ways=1,itlb.entries=1,dtlb.entries=1,btb.entries=1,"
     "btb.ways=1,predictor.return_stack=1,l2.size=none",
     100, false},
    {"direct-mapped", "generic",
     "line.size=32,l1i.size=1K,l1i.ways=1,l1d.size=3K,l1d.ways=1,l2.size=8K,l2.ways=1,itlb.ways=1,"
     "dtlb.entries=8,dtlb.ways=1,l2tlb.ways=1,btb.entries=64,btb.ways=1",
     200, false},
    {"fully-associative", "generic",
     "l1i.size=1088,l1i.ways=full,l1d.size=2112,l1d.ways=full,l2.size=6400,l2.ways=full,"
     "itlb.entries=9,dtlb.entries=17,l2tlb.entries=65,l2tlb.ways=full,btb.entries=50,btb.ways=full",
     200, false},
    {"no-addresses", "zen5", "predictor.history3=512", 3000, true},
    {"no-addresses-tiny", "generic", TINY, 100, true},
    {"simple", "cachegrind", SIMPLE, 200, false},
    {"simple-but-for-sets", "cachegrind", "l1i.size=1536,l1d.size=1536", 200, false},
    {"simple-but-for-lines", "cachegrind", SIMPLE ",line.size=32", 200, false},
    {"neutral", "generic",
     "cpu.layout=neutral," SIMPLE ",predictor.tagged_entries=128,predictor.indirect_entries=64",
     600, false},
    {"neutral-tiny", "generic", TINY ",cpu.layout=neutral,line.size=16", 200, false},
    {"no-prefetchers", "generic", TINY ",core.prefetch_stride=none", 100, false},
};

// A fast core, and what it has counted.
typedef struct {
    CoreSettings settings;
    Core *core;
    bool has_memory;
    Batch *batch;
    SimCounts counts;
    NaiveTotals observed; // as added up from its BatchResults
} Subject;

enum { USUAL, CRAMPED }; // the first two subjects; the second has little room for compiled code

typedef struct {
    const Scenario *scenario;
    uint32_t seed;
    RandomProgram *program;
    BlockTable *table;
    BlockIds ids;
    NaiveCore twin;
    CoreScratch *scratch;
    JitPool *shared_code;
    Subject subjects[OPTIMISATION_COUNT + 11], *subjects_end;
    uint64_t records;
    uint64_t span[SPAN_WORDS + 2 * RECORD_MAX_WORDS], *span_end;
} Trial;

#define EACH_SUBJECT(trial)                                                                        \
    for (Subject *subject = (trial)->subjects; subject < (trial)->subjects_end; subject++)

// Most of memory is in variables, with every offset in a line. Every fourth is too small to move.
static AddressRange variable_at(uint64_t address) {
    enum { SPACING_BYTES = 1 << 18 };
    if (address < SPACING_BYTES) return (AddressRange){0}; // lowering would lead below zero
    uint64_t number = address / SPACING_BYTES,
             start = number * SPACING_BYTES + (number + 1) % 9 * 8;
    uint64_t end = start + (number % 4 == 3 ? VARIABLE_LEAST_BYTES - 1 : 200000);
    return start <= address && address < end ? (AddressRange){start, end} : (AddressRange){0};
}

static AddressRange find_variable(G_GNUC_UNUSED void *self, G_GNUC_UNUSED const Block *block,
                                  uint64_t address) {
    return variable_at(address);
}

// ---- The kernel

enum { PAGE = 4096, READ_WRITE = AREA_READ | AREA_WRITE };

// Every core starts as the child of a process that has done this. The files hold the program's
// code and some of its data, and the huge pages hold more.
static const MemoryChange parents_changes[] = {
    {.action = MEMORY_MAP, .flags = READ_WRITE | AREA_FILE, .range = {0x3fd000, 0x483000}},
    {.action = MEMORY_MAP, .flags = AREA_READ | AREA_FILE, .range = {0x600000, 0x603000}},
    {.action = MEMORY_MAP,
     .flags = READ_WRITE | AREA_WANTS_HUGE,
     .range = {0x555555000000, 0x555555800000}},
    {.action = MEMORY_POPULATE, .flags = AREA_WRITE, .range = {0x555555000000, 0x555555400000}},
};

// Under the neutral layout, most private mappings are parts of images.
static MemoryChange under_layout(const CpuModel *model, MemoryChange change) {
    if (model->layout == LAYOUT_NEUTRAL && change.action == MEMORY_MAP &&
        !(change.flags & (AREA_SHARED | AREA_HUGETLB | AREA_WANTS_HUGE | AREA_SPARSE)))
        change.flags |= AREA_IMAGE;
    return change;
}

static VirtualMemory *inherit_memory(const CpuModel *model) {
    VirtualMemory *parent = virtual_memory_new(model->transparent_pages);
    for (size_t i = 0; i < G_N_ELEMENTS(parents_changes); i++) {
        const MemoryChange change = under_layout(model, parents_changes[i]);
        virtual_memory_change(parent, &change);
    }
    VirtualMemory *child =
        virtual_memory_change(parent, &(MemoryChange){.action = MEMORY_FORK}).child;
    virtual_memory_unref(parent);
    return child;
}

static NaiveKernel *inherit_naive_memory(const CpuModel *model) {
    NaiveKernel *parent = naive_kernel_new(model->transparent_pages);
    for (size_t i = 0; i < G_N_ELEMENTS(parents_changes); i++) {
        const MemoryChange change = under_layout(model, parents_changes[i]);
        naive_kernel_change(parent, &change);
    }
    NaiveKernel *child = naive_kernel_fork(parent);
    naive_kernel_free(parent);
    return child;
}

static AddressRange random_range(RandomProgram *program, uint64_t near) {
    uint64_t unit = random_one_in(program, 3) ? CPU_HUGE_PAGE_BYTES : PAGE;
    uint64_t most_units = unit == PAGE ? RANDOM_PICK(program, 3, 40, 40, 700) : 2;
    uint64_t units = 1 + random_below(program, (uint32_t)most_units);
    uint64_t before = random_below(program, (uint32_t)units);
    uint64_t start = (MAX(near / unit, before) - before) * unit;
    return (AddressRange){start, start + units * unit};
}

// Its range holds the first address. If it is a move, its target may hold the second.
static MemoryChange random_change(RandomProgram *program, const NaiveKernel *kernel, uint64_t near,
                                  uint64_t target_near) {
    MemoryChange change = {.action = (uint32_t)RANDOM_PICK(
                               program, MEMORY_MAP, MEMORY_MAP, MEMORY_MAP, MEMORY_UNMAP,
                               MEMORY_DISCARD, MEMORY_SET_FLAGS, MEMORY_SET_FLAGS, MEMORY_MOVE,
                               MEMORY_MOVE, MEMORY_MOVE_PAGES, MEMORY_POPULATE, MEMORY_FILL_HOLES,
                               MEMORY_PUNCH_HOLES, MEMORY_LIMIT_HUGE),
                           .range = random_range(program, near)};
    const uint64_t protection = RANDOM_PICK(program, READ_WRITE, READ_WRITE, AREA_READ);
    const uint64_t kind =
        RANDOM_PICK(program, 0, 0, AREA_WANTS_HUGE, AREA_HUGETLB, AREA_FILE, AREA_FILE, AREA_SHARED,
                    AREA_FILE | AREA_SHARED, AREA_FILE | AREA_SPARSE);
    change.flags = (uint16_t)(protection | kind);
    if (change.action == MEMORY_LIMIT_HUGE)
        change.flags = (uint16_t)RANDOM_PICK(program, 0, 0, 0, AREA_WANTS_HUGE, AREA_REFUSES_HUGE);
    if (change.action == MEMORY_SET_FLAGS) {
        change.mask = (uint16_t)RANDOM_PICK(program, AREA_PROTECTION, AREA_PROTECTION,
                                            AREA_WANTS_HUGE | AREA_REFUSES_HUGE, AREA_NOT_FORKED);
        uint64_t advice =
            RANDOM_PICK(program, AREA_WANTS_HUGE, AREA_REFUSES_HUGE | AREA_NOT_FORKED);
        change.flags = (uint16_t)((protection | advice) & change.mask);
    }
    if (change.action != MEMORY_MOVE && change.action != MEMORY_MOVE_PAGES) return change;
    change.range.end = naive_kernel_area_end(kernel, change.range.start, change.range.end);
    change.target = random_range(program, target_near);
    bool overlaps =
        change.target.start < change.range.end && change.target.end > change.range.start;
    // In place it only shrinks, since what follows it may not be free.
    if (overlaps) change.target = (AddressRange){change.range.start, change.range.start + PAGE};
    if (change.range.start == change.range.end) change = (MemoryChange){.action = MEMORY_RESUME};
    return change;
}

// The fast model keeps the pages that were touched before it knew of their mapping, which only a
// program with threads can do. The random programs here touch anything, so they unmap first.
static MemoryChange unmapping_before(const MemoryChange *change) {
    if (change->action != MEMORY_MAP) return (MemoryChange){.action = MEMORY_RESUME};
    return (MemoryChange){.action = MEMORY_UNMAP, .range = change->range};
}

// ---- Trials

static void add_subject(Trial *trial, SimNeeds needs, DisabledSet disabled, size_t code_bytes,
                        bool observed) {
    Subject *subject = trial->subjects_end++;
    bool bare = trial->scenario->is_bare;
    subject->settings = (CoreSettings){
        .blocks = trial->table,
        .needs = NEED_BLOCKS | (bare ? needs & NEED_PREDICTOR : needs),
        .has_addresses = !bare,
        .wants_batch_results = observed,
        .wants_return_slots = observed && !bare,
        .variables = {find_variable},
        .disabled = disabled,
        .code_bytes = code_bytes,
    };
    subject->core = core_new(&subject->settings);
    subject->batch = g_new0(Batch, 1);
    subject->has_memory =
        (subject->settings.needs & NEED_KERNEL) ||
        ((subject->settings.needs & NEED_TLBS) && trial->table->model.dtlb.entries);
    if (!subject->has_memory) return;
    VirtualMemory *memory = inherit_memory(&trial->table->model);
    core_use_memory(subject->core, memory);
    virtual_memory_unref(memory);
}

static Trial *trial_new(const Scenario *scenario, uint32_t seed) {
    CpuModel model;
    GError *error = NULL;
    cpu_model_load(scenario->model, scenario->changes, &model, &error);
    g_assert_no_error(error);
    Trial *trial = g_new0(Trial, 1);
    trial->scenario = scenario;
    trial->seed = seed;
    trial->program = random_program_new(&model, seed, scenario->block_count, !scenario->is_bare);
    trial->table = block_table_new(&model);
    uint32_t *numbers = g_new(uint32_t, scenario->block_count);
    for (uint32_t i = scenario->block_count; i--;) // backwards, so that numbers are not ids
        numbers[i] = block_table_add(trial->table, &trial->program->blocks[i].parsed)->number;
    trial->ids = (BlockIds){numbers, scenario->block_count};
    trial->twin = naive_core_new(&model);
    trial->twin.find_variable = variable_at;
    if (!scenario->is_bare) naive_core_use_kernel(&trial->twin, inherit_naive_memory(&model));
    trial->scratch = core_scratch_new();
    trial->shared_code = jit_pool_new();
    trial->subjects_end = trial->subjects;
    return trial;
}

static void trial_free(Trial *trial) {
    EACH_SUBJECT(trial) {
        core_free(subject->core);
        g_free(subject->batch);
    }
    core_scratch_free(trial->scratch);
    jit_pool_free(trial->shared_code);
    naive_core_clear(&trial->twin);
    g_free((void *)trial->ids.numbers);
    block_table_free(trial->table);
    random_program_free(trial->program);
    g_free(trial);
}

static void observe_count(NaiveTotals *totals, unsigned event, uint64_t count, uint64_t address) {
    totals->counts[event] += count;
    totals->address_sums[event] += count * address;
}

// Adds up a batch as an observer would.
static void observe(NaiveTotals *totals, BatchResult result) {
    for (const AttributedEvent *event = result.events; event < result.events + result.event_count;
         event++) {
        g_assert_cmpuint(event->position, <, result.block_count);
        const Block *block = result.table[result.blocks[event->position]];
        uint64_t address = block->address;
        for (unsigned i = 0; i < event->instruction; i++)
            address += block->instructions[i].size_bytes;
        observe_count(totals, event->event, event->count, address);
    }
    for (uint32_t position = 0; position < result.block_count; position++) {
        const Block *block = result.table[result.blocks[position]];
        uint64_t addresses[BLOCK_MAX_INSTRUCTIONS + 1] = {block->address};
        for (unsigned i = 0; i < block->instruction_count; i++) {
            SimCounts own = {0};
            block_instruction_counts(block, i, 1, &own);
            for (unsigned event = 0; event < SIM_STATIC_COUNT; event++)
                observe_count(totals, event, own.of[event], addresses[i]);
            addresses[i + 1] = addresses[i] + block->instructions[i].size_bytes;
        }
        totals->counts[SIM_WORK_CYCLES] += result.work[position];
        if (result.return_slots && block_has_return_slot(block))
            totals->return_slots = 3 * totals->return_slots + *result.return_slots++;
    }
}

static void finish_batch(Trial *trial, Subject *subject, uint64_t next_address) {
    subject->batch->next_address = next_address;
    BatchResult result =
        core_finish_batch(subject->core, trial->scratch, subject->batch, &subject->counts);
    if (subject->settings.wants_batch_results) observe(&subject->observed, result);
    batch_clear(subject->batch);
}

// Returns where the core stopped.
static const uint64_t *take_span(Trial *trial, Subject *subject) {
    const uint64_t *at = trial->span;
    for (const Block *next;
         at < trial->span_end && (next = block_of_header(trial->table, trial->ids, *at));) {
        if (batch_is_full(subject->batch)) finish_batch(trial, subject, next->address);
        at = core_take_records(subject->core, trial->ids, at, trial->span_end, subject->batch);
    }
    core_pause(subject->core);
    return at;
}

// Older records stay behind the span, as in a ring.
static void write_span(Trial *trial, size_t words) {
    for (trial->span_end = trial->span; trial->span_end < trial->span + words; trial->records++) {
        const RandomBlock *block = random_run_block(trial->program, trial->span_end);
        naive_core_run(&trial->twin, &block->parsed, trial->span_end,
                       random_run_next_address(trial->program));
        trial->span_end += block->parsed.block.record_words;
    }
}

static void run_span(Trial *trial, size_t words) {
    write_span(trial, words);
    EACH_SUBJECT(trial) g_assert_true(take_span(trial, subject) == trial->span_end);
}

// Runs a block that a signal cuts short, if it can be.
static void run_partial_block(Trial *trial) {
    uint64_t record[RECORD_MAX_WORDS];
    uint32_t next = trial->program->next;
    const ParsedBlock *parsed = &random_run_block(trial->program, record)->parsed;
    trial->program->next = next;
    unsigned completed = random_below(trial->program, parsed->block.instruction_count);
    if (!completed && parsed->accesses[0].form != FORM_STRING) return;
    naive_core_run_part(&trial->twin, parsed, record, completed);
    const Block *whole = block_of_header(trial->table, trial->ids, record[0]);
    const Block *part = completed ? block_table_add_prefix(trial->table, whole, completed)
                                  : trial->table->blocks[block_detail(whole)->unfinished_number];
    EACH_SUBJECT(trial) {
        do {
            if (batch_is_full(subject->batch)) finish_batch(trial, subject, part->address);
        } while (!core_take_block(subject->core, part, record, subject->batch));
    }
}

static void change_huge_pages(Trial *trial) {
    AddressRange ranges[16];
    size_t count = random_run_huge_ranges(trial->program, ranges);
    naive_memory_set_huge_ranges(trial->twin.memory, ranges, count);
    EACH_SUBJECT(trial) core_set_huge_ranges(subject->core, ranges, count);
}

static bool has_code(const RandomProgram *program, AddressRange range) {
    for (uint32_t i = 0; i < program->block_count; i++) {
        const BlockDefinition *block = &program->blocks[i].parsed.block;
        if (block->address < range.end && block->address + block->size_bytes > range.start)
            return true;
    }
    return false;
}

static void apply_change(Trial *trial, MemoryChange change) {
    NaiveKernel *kernel = trial->twin.kernel;
    if (change.action == MEMORY_FORK) naive_kernel_free(naive_kernel_fork(kernel));
    naive_kernel_change(kernel, &change);
    naive_memory_flush_tlbs(trial->twin.memory, naive_kernel_take_stale(kernel));
    EACH_SUBJECT(trial) {
        if (subject->has_memory)
            virtual_memory_unref(core_take_change(subject->core, &change, subject->batch));
    }
}

// The last instruction is taken to be a system call. It leaves the code alone, which would else
// need new blocks.
static void call_kernel(Trial *trial) {
    RandomProgram *program = trial->program;
    if (!trial->twin.kernel) return;
    MemoryChange change =
        random_change(program, trial->twin.kernel, program->recent[0], program->recent[1]);
    if (random_one_in(program, 12)) change = (MemoryChange){.action = MEMORY_FORK};
    if (!has_code(program, change.range) && !has_code(program, change.target)) {
        apply_change(trial, unmapping_before(&change));
        apply_change(trial, under_layout(&trial->table->model, change));
    }
    const bool writes = random_one_in(program, 2);
    const KernelCall call = {CALL_FILE, BYTES_COPIED, writes ? BUFFER_WRITTEN : BUFFER_READ,
                             random_below(program, 3 * PAGE), program->recent[2]};
    for (uint64_t i = 0; i < call.size_bytes; i++)
        if (i == 0 || (call.address + i) % PAGE == 0)
            naive_core_access_page(&trial->twin, call.address + i, writes);
    naive_core_use_bytes(&trial->twin, call.address, call.size_bytes);
    EACH_SUBJECT(trial) {
        if (subject->has_memory) core_take_call(subject->core, &call, subject->batch);
    }
}

static void assert_same(const Trial *trial, const Subject *subject, const char *what, uint64_t fast,
                        uint64_t naive) {
    if (fast == naive) return;
    const CoreSettings *settings = &subject->settings;
    g_error("%s, seed %u, after %lu records (needs %#x, disabled %#x, %zu bytes of code): %s is "
            "%lu, but %lu in the twin",
            trial->scenario->name, trial->seed, trial->records, settings->needs, settings->disabled,
            settings->code_bytes, what, fast, naive);
}

static bool is_counted(const Subject *subject, SimEvent event) {
    return !sim_event_is_estimate(event) && !(sim_events[event].needs & ~subject->settings.needs) &&
           !sim_event_unavailable(&subject->settings.blocks->model, event);
}

// The cycle estimate has no twin. A twin is worth having where a plain definition stands behind
// fast code. The estimate has no such definition: it is a set of approximations in floating point,
// whose code is already the plain form, so a twin would be a copy with the same faults. Instead:
// - Here, it must be equal in every core, however its batches are cut, and whether it only adds up
//   or attributes. What is attributed must add up to the total.
// - tests/cli/test_cycles.py checks it on loops whose cycles follow from the CPU model by
// arithmetic.
// - `make bench-accuracy` compares it with the clock.
static void compare_estimates(const Trial *trial, const Subject *subject) {
    for (SimEvent event = SIM_EXACT_COUNT; event < SIM_PRIMARY_COUNT; event++) {
        uint64_t count = subject->counts.of[event];
        g_assert_cmpuint(count, ==, trial->subjects[USUAL].counts.of[event]);
        if (subject->settings.wants_batch_results)
            g_assert_cmpuint(subject->observed.counts[event], ==, count);
    }
}

static void compare(Trial *trial, Subject *subject) {
    const NaiveTotals *naive = &trial->twin.totals, *observed = &subject->observed;
    finish_batch(trial, subject, random_run_next_address(trial->program));
    g_assert_false(core_saw_damage(subject->core));
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++) {
        if (!is_counted(subject, event)) continue;
        const char *name = sim_events[event].name;
        assert_same(trial, subject, name,
                    sim_counts_value(&subject->counts, &trial->table->model, event),
                    naive->counts[event]);
        if (!subject->settings.wants_batch_results || event >= SIM_PRIMARY_COUNT) continue;
        g_autofree char *attributed = g_strconcat("the attributed ", name, NULL);
        g_autofree char *addresses = g_strconcat("the sum of the addresses of ", name, NULL);
        assert_same(trial, subject, attributed, observed->counts[event], naive->counts[event]);
        assert_same(trial, subject, addresses, observed->address_sums[event],
                    naive->address_sums[event]);
    }
    if (subject->settings.needs & NEED_TIMING)
        compare_estimates(trial, subject);
    else
        g_assert_cmpuint(observed->counts[SIM_WORK_CYCLES], ==, 0);
    if (subject->settings.wants_return_slots)
        assert_same(trial, subject, "the checksum of return slots", observed->return_slots,
                    naive->return_slots);
}

static bool can_compile(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("bmi");
#else
    return false;
#endif
}

static void assert_prefetchers_ran(const Trial *trial) {
    const NaiveCoverage *coverage = naive_memory_coverage(trial->twin.memory);
    enum { OFTEN = 20 };
    g_assert_cmpuint(coverage->fetched_up, >, OFTEN);
    g_assert_cmpuint(coverage->fetched_down, >, OFTEN);
    g_assert_cmpint(coverage->fetched_for_code > 0, ==,
                    trial->table->model.layout != LAYOUT_NEUTRAL);
    g_assert_cmpuint(coverage->fetched_by_stride, >, OFTEN);
    g_assert_cmpuint(coverage->fetched_in_next_page, >, 0);
    g_assert_cmpuint(coverage->used_from_stream, >, OFTEN);
    g_assert_cmpuint(coverage->used_from_stride, >, OFTEN);
}

static void assert_hints_ran(const NaiveCoverage *coverage) {
    for (AccessHint hint = HINT_PREFETCH_L1; hint < HINT_COUNT; hint++)
        g_assert_cmpuint(coverage->prefetches_that_missed[hint], >, 0);
    g_assert_cmpuint(coverage->prefetches_dropped, >, 0);
    g_assert_cmpuint(coverage->stores_combined, >, 0);
    g_assert_cmpuint(coverage->stores_that_evicted_l1, >, 0);
    g_assert_cmpuint(coverage->stores_that_evicted_below, >, 0);
}

// Agreement means little unless the run reached the code in question.
static void assert_coverage(Trial *trial) {
    const Subject *usual = &trial->subjects[USUAL];
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++)
        if (is_counted(usual, event) && event != SIM_PREFETCHES)
            g_assert_cmpuint(trial->twin.totals.counts[event], >, 0);
    if (is_counted(usual, SIM_PREFETCHES) && trial->table->model.core.prefetch_bytes)
        assert_prefetchers_ran(trial);
    const CoreStatistics statistics = core_statistics(usual->core);
    if (trial->table->model.predictor.kind == PREDICTOR_TAGGED)
        g_assert_cmpuint(statistics.target_buffer_rewinds, >, 0);
    if (trial->scenario->is_bare) return;
    if (trial->table->model.layout == LAYOUT_NEUTRAL) {
        g_assert_cmpuint(trial->twin.lowered_words, >, trial->records / 100);
        g_assert_cmpuint(trial->twin.image_faults, >, 3); // more than the first of each kind
    }
    if (trial->table->model.rules == RULES_HARDWARE)
        assert_hints_ran(naive_memory_coverage(trial->twin.memory));
    g_assert_cmpuint(statistics.first_level_rewinds, >, 0);
    if (trial->table->model.core.window) g_assert_cmpuint(statistics.windows_timed, >, 0);
    if (!can_compile()) return;
    // Compiled code took most records, and many at a time.
    g_assert_cmpuint(statistics.blocks_interpreted + statistics.compiled_code_runs, <,
                     trial->records / 2);
    g_assert_cmpuint(statistics.flushes, ==, 0);
    g_assert_cmpuint(core_statistics(trial->subjects[CRAMPED].core).flushes, >, 0);
}

// Of the subjects that lack one optimisation, this adds one in `step`. The seed chooses which.
static void add_subjects(Trial *trial, unsigned step) {
    add_subject(trial, NEED_ALL, 0, ROOMY_CODE_BYTES, false);
    add_subject(trial, NEED_ALL, 0, 1, trial->seed % 2);
    add_subject(trial, NEED_ALL, 0, ROOMY_CODE_BYTES, true);
    add_subject(trial, NEED_ALL, ~0U, ROOMY_CODE_BYTES, trial->seed % 2 == 0);
    // The optimisations before this one are the recorder's.
    for (unsigned off = OPTIMISATION_COMPILED_BLOCKS + trial->seed / SEEDS_PER_SCENARIO % step;
         off < OPTIMISATION_COUNT; off += step)
        add_subject(trial, NEED_ALL, 1U << off, ROOMY_CODE_BYTES, false);
    // These two pass compiled code to and fro.
    for (size_t i = 0; i < 2; i++) {
        add_subject(trial, NEED_CACHES, 0, trial->seed % 2 ? 1 : ROOMY_CODE_BYTES, false);
        core_share_code(trial->subjects_end[-1].core, trial->shared_code);
    }
    add_subject(trial, NEED_CACHES | NEED_KERNEL, 0, ROOMY_CODE_BYTES, true);
    add_subject(trial, NEED_TLBS, 0, ROOMY_CODE_BYTES, false);
    add_subject(trial, NEED_PREDICTOR, 0, ROOMY_CODE_BYTES, false);
    add_subject(trial, NEED_BLOCKS, 0, ROOMY_CODE_BYTES, true);
}

static void run_trial(const Scenario *scenario, uint32_t seed, bool must_cover) {
    enum { RECORDS = 100000 };
    Trial *trial = trial_new(scenario, seed);
    RandomProgram *program = trial->program;
    add_subjects(trial, g_test_slow() ? 1 : 5);
    for (unsigned round = 0; trial->records < RECORDS; round++) {
        if (random_one_in(program, 2)) random_run_new_phase(program);
        if (random_one_in(program, 6)) change_huge_pages(trial);
        // No test could wait for the clocks to run out by themselves.
        if (round % 8 == 4) EACH_SUBJECT(trial) core_age_clocks(subject->core);
        run_partial_block(trial);
        uint32_t most_words = (uint32_t)RANDOM_PICK(program, 100, 2000, 8000, 8000);
        run_span(trial, round == 20 ? SPAN_WORDS : 1 + random_below(program, most_words));
        for (uint32_t calls = random_below(program, 6); calls; calls--) {
            call_kernel(trial);
            run_span(trial, 1 + random_below(program, 200));
        }
        if (random_one_in(program, 4)) EACH_SUBJECT(trial) compare(trial, subject);
    }
    run_span(trial, 4000);
    EACH_SUBJECT(trial) compare(trial, subject);
    if (must_cover) assert_coverage(trial);
    trial_free(trial);
}

enum { MOST_BODY_BLOCKS = 40 };

typedef struct {
    uint32_t count;
    const ParsedBlock *blocks[MOST_BODY_BLOCKS];
    uint64_t records[MOST_BODY_BLOCKS][RECORD_MAX_WORDS];
} LoopBody;

static void choose_body(RandomProgram *program, LoopBody *body) {
    const uint32_t most_blocks = (uint32_t)RANDOM_PICK(program, 3, 12, MOST_BODY_BLOCKS);
    const uint32_t count = 1 + random_below(program, most_blocks);
    body->count = 0;
    do body->blocks[body->count] = &random_run_block(program, body->records[body->count])->parsed;
    while (++body->count < count);
}

// Goes round the body for this many runs of blocks, and then to `exit_address`.
static void run_body(Trial *trial, const LoopBody *body, uint32_t runs, uint64_t exit_address) {
    for (uint32_t i = 0; runs--; trial->records++) {
        const uint32_t next = i + 1 < body->count ? i + 1 : 0;
        naive_core_run(&trial->twin, body->blocks[i], body->records[i],
                       runs ? body->blocks[next]->block.address : exit_address);
        memcpy(trial->span, body->records[i], sizeof *body->records);
        trial->span_end = trial->span + body->blocks[i]->block.record_words;
        EACH_SUBJECT(trial) g_assert_true(take_span(trial, subject) == trial->span_end);
        i = next;
    }
}

// The same loop runs several times, so that what the predictor has learned from its exits matters.
static void run_random_loops(Trial *trial) {
    RandomProgram *program = trial->program;
    LoopBody loop, between;
    choose_body(program, &loop);
    choose_body(program, &between);
    program->next = random_below(program, program->block_count); // or it may stay in one corner
    for (uint32_t left = 1 + random_below(program, 12); left--;) {
        run_body(trial, &loop, 200 + random_below(program, 1200), between.blocks[0]->block.address);
        run_body(trial, &between, between.count,
                 left ? loop.blocks[0]->block.address : random_run_next_address(program));
    }
}

static void test_loops(const void *scenario) {
    Trial *trial = trial_new(scenario, 7);
    add_subject(trial, NEED_ALL, 1U << OPTIMISATION_SETTLED_LOOPS, ROOMY_CODE_BYTES, false);
    add_subject(trial, NEED_ALL, 0, ROOMY_CODE_BYTES, true);
    add_subject(trial, NEED_ALL, 1U << OPTIMISATION_VECTORS, ROOMY_CODE_BYTES, false);
    // Small tables are the likeliest to leave a counter weak, so they get most loops.
    const bool has_small_tables = trial->table->model.predictor.tagged_entries == 16;
    const int loops = !trial->scenario->is_bare ? 24 : has_small_tables ? 220 : 70;
    for (int loop = 0; loop < loops; loop++) {
        if (loop % 4 == 0) random_run_new_phase(trial->program);
        run_random_loops(trial);
    }
    EACH_SUBJECT(trial) compare(trial, subject);
    g_assert_cmpuint(core_statistics(trial->subjects[0].core).runs_in_settled_loops, ==, 0);
    g_assert_cmpuint(core_statistics(trial->subjects[1].core).runs_in_settled_loops, >,
                     trial->records / 20);
    trial_free(trial);
}

static const Scenario loop_scenarios[] = {
    {"generic", "generic", NULL, 60, true},
    {"tiny", "generic", TINY, 60, true},
    {"neutral", "generic", TINY ",cpu.layout=neutral", 60, true},
    {"cachegrind", "cachegrind", NULL, 60, true},
    {"with-cycles", "generic", NULL, 60, false},
};

static void test_agreement(const void *data) {
    const Scenario *scenario = data;
    const uint32_t number = (uint32_t)(scenario - scenarios);
    const uint32_t first = SEEDS_PER_SCENARIO * number + number % 2;
    // One program that reaches everything is enough. Not every random one does.
    for (uint32_t i = 0; i < (g_test_slow() ? 10 : 1); i++) run_trial(scenario, first + i, i == 0);
}

// With no core, a run can be dense in changes, and can go on in the child of a fork.
static void test_page_faults(void) {
    enum { BYTES = 4 * CPU_HUGE_PAGE_BYTES, STEPS = 1500 };
    for (uint32_t seed = 0; seed < (g_test_slow() ? 60 : 3); seed++) {
        RandomProgram *program = &(RandomProgram){.random = seed};
        VirtualMemory *memory = virtual_memory_new(seed % 3);
        NaiveKernel *twin = naive_kernel_new(seed % 3);
        for (unsigned step = 0; step < STEPS; step++) {
            const uint64_t near = random_below(program, BYTES);
            MemoryChange change = random_change(program, twin, near, random_below(program, BYTES));
            const MemoryChange changes[] = {unmapping_before(&change), change};
            for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
                naive_kernel_take_stale(twin);
                naive_kernel_change(twin, &changes[i]);
                PageRange revoked = virtual_memory_change(memory, &changes[i]).revoked;
                AddressRange stale = naive_kernel_take_stale(twin);
                g_assert_cmpuint(revoked.first * PAGE, ==, stale.start);
                g_assert_cmpuint(revoked.end * PAGE, ==, stale.end);
            }
            if (random_one_in(program, 40)) {
                VirtualMemory *child =
                    virtual_memory_change(memory, &(MemoryChange){.action = MEMORY_FORK}).child;
                NaiveKernel *childs_twin = naive_kernel_fork(twin);
                bool follows_child = random_one_in(program, 2);
                virtual_memory_unref(follows_child ? memory : child);
                naive_kernel_free(follows_child ? twin : childs_twin);
                memory = follows_child ? child : memory;
                twin = follows_child ? childs_twin : twin;
            }
            for (uint32_t touches = random_below(program, 30); touches; touches--) {
                uint64_t address = random_one_in(program, 2)
                                       ? random_below(program, BYTES)
                                       : near + random_below(program, 40 * PAGE);
                bool writes = random_one_in(program, 2);
                PageWork work = {0};
                unsigned state = virtual_memory_access(memory, address / PAGE, writes, &work);
                g_assert_cmpuint(work.faults, ==, naive_kernel_access(twin, address, writes));
                g_assert_cmpint(!!(state & PAGE_HUGE), ==, naive_kernel_is_huge(twin, address));
            }
        }
        virtual_memory_unref(memory);
        naive_kernel_free(twin);
    }
}

// A loop of one block that has as much of everything as a block can.
static const Block *add_largest_block(BlockTable *table) {
    static const uint8_t code[BLOCK_MAX_BYTES];
    AccessDefinition accesses[BLOCK_MAX_ACCESSES];
    uint8_t sizes[BLOCK_MAX_INSTRUCTIONS];
    memset(sizes, 4, sizeof sizes);
    sizes[0] = BLOCK_MAX_BYTES - 4 * (BLOCK_MAX_INSTRUCTIONS - 1);
    for (size_t i = 0; i < BLOCK_MAX_ACCESSES; i++)
        accesses[i] =
            (AccessDefinition){.size_bytes = 8, .kind = ACCESS_MODIFY, .instruction = (uint8_t)i};
    BlockDefinition whole = {
        .address = 0x400000,
        .size_bytes = BLOCK_MAX_BYTES,
        .instruction_count = BLOCK_MAX_INSTRUCTIONS,
        .access_count = BLOCK_MAX_ACCESSES,
        .record_words = 1,
        .branch = BRANCH_CONDITIONAL,
    };
    return block_table_add(table, &(ParsedBlock){whole, accesses, sizes, code});
}

// The passes add up counts in narrow fields, which no random run fills. The lengths end a batch
// in every lane of the widest vector.
static void test_fullest_batches(void) {
    const DisabledSet forms[] = {0, 1U << OPTIMISATION_WIDE_VECTORS, 1U << OPTIMISATION_VECTORS};
    Trial *trial = trial_new(&scenarios[0], 1);
    const Block *block = add_largest_block(trial->table);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        add_subject(trial, NEED_BLOCKS, forms[i], ROOMY_CODE_BYTES, false);
        add_subject(trial, NEED_PREDICTOR, forms[i], ROOMY_CODE_BYTES, false);
    }
    EACH_SUBJECT(trial) {
        const uint64_t *counts = subject->counts.of;
        uint64_t runs = 0;
        for (uint32_t length = BATCH_MAX_BLOCKS - 16; length <= BATCH_MAX_BLOCKS; length++) {
            for (uint32_t i = 0; i < length; i++) subject->batch->blocks[i] = block->number;
            runs += subject->batch->block_count = length;
            finish_batch(trial, subject, block->address);
        }
        g_assert_cmpuint(counts[SIM_INSTRUCTIONS], ==, runs * BLOCK_MAX_INSTRUCTIONS);
        g_assert_cmpuint(counts[SIM_LOADS], ==, runs * BLOCK_MAX_ACCESSES);
        g_assert_cmpuint(counts[SIM_STORES], ==, runs * BLOCK_MAX_ACCESSES);
        g_assert_cmpuint(counts[SIM_BRANCHES], ==, runs);
        g_assert_cmpuint(counts[SIM_CONDITIONALS], ==, runs);
        g_assert_cmpuint(counts[SIM_INDIRECTS] + counts[SIM_RETURNS], ==, 0);
    }
    trial_free(trial);
}

// Returns the outcome of the first line's second use, in a loop over this many lines of one set.
static unsigned outcome_after_loop(const CpuModel *model, uint32_t lines) {
    enum { SAME_SET_BYTES = 1 << 20 };
    LastLevel *last = last_level_new(model);
    static Batch batch;
    static MissLists lists;
    static MissOutcomes outcomes;
    static SecondLevel no_l2;
    batch.miss_count = lines + 1;
    for (uint64_t i = 0; i <= lines; i++)
        batch.misses[i] =
            (Miss){access_make(SAME_SET_BYTES * (i % lines), 0, ACCESS_IS_DATA), 0, MISS_CACHE};
    IN_FORM(vector_form_choose(0), lower_levels_run)(&no_l2, last, &batch, &lists, &outcomes);
    last_level_unref(last);
    return outcomes.of[lines] & (MISSED_LLC | BEYOND_SHARE);
}

// The twin has no share of the last level, since that changes only cycles. Here the share is four
// ways of each set, and a loop keeps to it only if its lines fit.
static void test_share_of_last_level(const void *changes) {
    CpuModel model;
    g_assert_true(cpu_model_load("cachegrind", changes, &model, NULL));
    g_assert_cmpuint(outcome_after_loop(&model, 4), ==, 0);
    g_assert_cmpuint(outcome_after_loop(&model, 5), ==, BEYOND_SHARE);
}

// Makes blocks hot, and then writes a span that is not taken yet. Returns a record in it that has
// an access to a recorded base.
static uint64_t *prepare_damage(Trial *trial, DisabledSet disabled) {
    add_subject(trial, NEED_ALL, disabled, ROOMY_CODE_BYTES, true);
    run_span(trial, SPAN_WORDS);
    for (int attempt = 0; attempt < 20; attempt++) {
        write_span(trial, 4000);
        for (uint64_t *record = trial->span; record < trial->span_end;
             record += record_words(*record)) {
            const AccessDefinition *first =
                trial->program->blocks[record_block_id(*record) - 1].accesses;
            if (record > trial->span + 500 && first->form == FORM_PLAIN && first->word == 1 &&
                !access_is_prefetch(first))
                return record;
        }
        g_assert_true(take_span(trial, trial->subjects) == trial->span_end);
        random_run_new_phase(trial->program);
    }
    g_assert_not_reached();
}

static const Scenario small = {"damage", "generic", TINY, 40, false};

static void test_damaged_header(void) {
    const uint64_t flips[] = {1, 16, 1 << 20, 1U << 31, UINT64_C(1) << 32, UINT64_C(1) << 63};
    for (uint32_t i = 0; i <= G_N_ELEMENTS(flips); i++) {
        Trial *trial = trial_new(&small, i);
        uint64_t *record = prepare_damage(trial, 0);
        *record = i < G_N_ELEMENTS(flips) ? *record ^ flips[i] : 0;
        g_assert_true(take_span(trial, trial->subjects) == record);
        trial_free(trial);
    }
}

static const Scenario simple = {"simple damage", "cachegrind", SIMPLE, 40, false};

static void test_damaged_address(const void *scenario) {
    const uint64_t to_absent_line = UINT64_C(1) << 36;
    const uint64_t additions[] = {UINT64_C(1) << USER_ADDRESS_BITS, UINT64_C(1) << 51,
                                  UINT64_C(0xff) << 48, UINT64_C(0x81) << 48,
                                  UINT64_C(0xdead) << 48};
    for (uint32_t i = 0; i < 3 * G_N_ELEMENTS(additions); i++) {
        Trial *trial = trial_new(scenario, i);
        uint64_t *record = prepare_damage(trial, i % 3 == 1 ? ~0U : 0);
        record[1] += additions[i / 3] + (i % 3 == 2 ? to_absent_line : 0);
        take_span(trial, trial->subjects);
        g_assert_true(core_saw_damage(trial->subjects->core));
        trial_free(trial);
    }
}

static void test_endless_string(void) {
    Trial *trial = trial_new(&scenarios[0], 1);
    add_subject(trial, NEED_ALL, 0, ROOMY_CODE_BYTES, false);
    uint64_t *record = trial->span;
    while (random_run_block(trial->program, record)->accesses[0].form != FORM_STRING)
        random_run_new_phase(trial->program);
    record[1] = 0x7f0000000000;
    record[2] = record[3] = record[4] = 0;
    Subject *subject = trial->subjects;
    const Block *block = block_of_header(trial->table, trial->ids, *record);
    g_assert_true(core_take_block(subject->core, block, record, subject->batch));
    g_assert_true(core_saw_damage(subject->core));
    trial_free(trial);
}

// Any counts will do, if the cores stay within their memory and take every record.
static void test_garbage(void) {
    static const Scenario scenario = {"garbage", "generic", TINY ",line.size=16", 300, false};
    Trial *trial = trial_new(&scenario, 1);
    add_subjects(trial, 1);
    for (int round = 0; round < 30; round++) {
        random_run_new_phase(trial->program);
        write_span(trial, 4000);
        for (uint64_t *at = trial->span; at < trial->span_end; at += record_words(*at))
            for (unsigned word = 1; word < record_words(*at); word++)
                if (random_one_in(trial->program, round % 2 ? 1 : 10))
                    at[word] ^= random_word(trial->program) << RANDOM_PICK(trial->program, 0, 52) |
                                UINT64_C(1) << 63;
        EACH_SUBJECT(trial) g_assert_true(take_span(trial, subject) == trial->span_end);
    }
    g_assert_true(core_saw_damage(trial->subjects[USUAL].core));
    trial_free(trial);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(scenarios); i++) {
        g_autofree char *path = g_strconcat("/models/twins/", scenarios[i].name, NULL);
        g_test_add_data_func(path, &scenarios[i], test_agreement);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(loop_scenarios); i++) {
        g_autofree char *path = g_strconcat("/models/loops/", loop_scenarios[i].name, NULL);
        g_test_add_data_func(path, &loop_scenarios[i], test_loops);
    }
    g_test_add_func("/models/page-faults", test_page_faults);
    g_test_add_func("/models/fullest-batches", test_fullest_batches);
    g_test_add_data_func("/models/share/narrow-tags", "llc.size=8M,llc.share=2M",
                         test_share_of_last_level);
    g_test_add_data_func("/models/share/wide-tags", "llc.size=1K,llc.share=256",
                         test_share_of_last_level);
    g_test_add_func("/models/damage/header", test_damaged_header);
    g_test_add_data_func("/models/damage/address", &small, test_damaged_address);
    g_test_add_data_func("/models/damage/address-in-simple-cache", &simple, test_damaged_address);
    g_test_add_func("/models/damage/string", test_endless_string);
    g_test_add_func("/models/damage/garbage", test_garbage);
    return g_test_run();
}
