#include "collect/limits/tallies.h"

#include "profile/builder.h"
#include "symbols/dwarf_info.h"

#include <dwarf.h>

enum {
    // An instruction that was timed less often has no row of its own. A large program has a hundred
    // thousand such, and none of them can matter to a finding.
    LEAST_RUNS = 24,
    HUNDREDTHS = 100,
};

// The usual value of something. If one value comes more than half of the time, it is that.
typedef struct {
    uint64_t value;
    uint32_t lead;
} Majority;

// Returns whether the value is the usual one so far.
static bool vote(Majority *majority, uint64_t value) {
    if (!majority->lead) majority->value = value;
    const bool agrees = majority->value == value;
    majority->lead = agrees ? majority->lead + 1 : majority->lead - 1;
    return agrees;
}

// One instruction of one block. Until the end, `row.store` is a block's number.
typedef struct {
    ProfileLimit row;
    uint8_t store_instruction;
    Majority stride, store;
    // Of its last run.
    uint32_t window, chain;
    uint64_t address, divisor;
} StepTally;

typedef struct {
    uint32_t windows; // that started here
    uint32_t count;   // of its instructions
    StepTally *of;    // NULL until it has been timed
} BlockTallies;

struct Tallies {
    GArray *blocks; // BlockTallies, by Block.number
    uint32_t window;
};

Tallies *tallies_new(void) {
    Tallies *tallies = g_new0(Tallies, 1);
    tallies->blocks = g_array_new(FALSE, TRUE, sizeof(BlockTallies));
    return tallies;
}

void tallies_free(Tallies *tallies) {
    for (guint i = 0; i < tallies->blocks->len; i++)
        g_free(g_array_index(tallies->blocks, BlockTallies, i).of);
    g_array_unref(tallies->blocks);
    g_free(tallies);
}

static BlockTallies *of_block(Tallies *tallies, const Block *block) {
    if (block->number >= tallies->blocks->len) g_array_set_size(tallies->blocks, block->number + 1);
    return &g_array_index(tallies->blocks, BlockTallies, block->number);
}

uint32_t tallies_count_window(Tallies *tallies, const Block *first) {
    return of_block(tallies, first)->windows++;
}

static StepTally *tally_of(Tallies *tallies, const LimitStep *step) {
    BlockTallies *block = of_block(tallies, step->block);
    if (!block->of) block->of = g_new0(StepTally, block->count = step->block->instruction_count);
    return &block->of[step->instruction];
}

static uint64_t hundredths(float cycles) {
    return (uint64_t)(HUNDREDTHS * cycles + 0.5F);
}

// Once a store has failed to forward, only such stores are of interest.
static void note_store(StepTally *tally, const LimitStep *load, const LimitStep *store) {
    ProfileLimit *row = &tally->row;
    row->from_stores++;
    if (load->fails_to_forward && !row->unforwarded++) tally->store.lead = 0;
    if (row->unforwarded && !load->fails_to_forward) return;
    if (!vote(&tally->store, (uint64_t)store->block->number << 8 | store->instruction)) return;
    row->store = store->block->number;
    tally->store_instruction = store->instruction;
    row->store_bytes = load->stored.size_bytes;
    row->store_offset = load->stored.start - load->bytes.start;
}

// These compare a run with the one before it in the same window.
static void note_repeats(StepTally *tally, const LimitStep *step) {
    ProfileLimit *row = &tally->row;
    row->repeats++;
    row->carried += step->chain && step->chain == tally->chain;
    row->same_divisor += step->divisor && step->divisor == tally->divisor;
    if (!step->bytes.size_bytes) return;
    const uint64_t stride = step->bytes.start - tally->address;
    if (!vote(&tally->stride, stride)) return;
    row->strided = stride == row->stride ? row->strided + 1 : 1;
    row->stride = stride;
}

void tallies_add_window(Tallies *tallies, LimitWindow window) {
    const StepTally *last_division = NULL;
    tallies->window++;
    for (uint32_t i = window.first_warm; i < window.count; i++) {
        const LimitStep *step = &window.steps[i];
        StepTally *tally = tally_of(tallies, step);
        ProfileLimit *row = &tally->row;
        row->runs++;
        row->access_bytes = step->bytes.size_bytes;
        row->forwarding_cost += hundredths(step->lost_cycles[LIMIT_FORWARDING]);
        row->slow_cost += hundredths(step->lost_cycles[LIMIT_SLOW]);
        row->chain_cost += hundredths(step->lost_cycles[LIMIT_CHAIN]);
        row->chain_latency += hundredths(step->chain_cycles);
        if (step->store != NO_STEP) note_store(tally, step, &window.steps[step->store]);
        if (tally->window == tallies->window) note_repeats(tally, step);
        if (step->divisor) {
            row->shared_divisor +=
                last_division && last_division != tally && last_division->divisor == step->divisor;
            last_division = tally;
        }
        tally->window = tallies->window;
        tally->chain = step->chain;
        tally->address = step->bytes.start;
        tally->divisor = step->divisor;
    }
}

static void add_counts(ProfileLimit *sum, const ProfileLimit *part) {
#define X(name) sum->name += part->name;
    PROFILE_LIMIT_COUNTS(X)
#undef X
}

// Blocks overlap, so an instruction can have several tallies. The largest gives its usual values.
static void merge(ProfileTable *rows, const ProfileLimit *part) {
    ProfileLimit *sum = profile_table_row(
        rows, profile_table_intern(rows, &(ProfileLimit){.instruction = part->instruction}));
    ProfileLimit larger = part->runs > sum->runs ? *part : *sum;
    ProfileLimit smaller = part->runs > sum->runs ? *sum : *part;
    if (smaller.stride != larger.stride) smaller.strided = 0;
    add_counts(&larger, &smaller);
    *sum = larger;
}

static void add_compiler(ProfileFiller *filler, CodeMap *code, uint32_t block) {
    Profile *profile = profile_filler_profile(filler);
    const LocatedBlock *located = code_map_located(code, block);
    DebugInfo *info = code_file_debug_info(code_map_function(code, located->function)->file);
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    if (!dwarf_info_dwarf(info) || !dwarf_info_unit(info, located->address, &unit)) return;
    const char *producer = dwarf_formstring(dwarf_attr(&unit, DW_AT_producer, &attribute));
    const uint32_t first = profile_filler_instruction(filler, block, 0);
    profile_table_intern(&profile->compilers,
                         &(ProfileCompiler){profile_instruction(profile, first)->function,
                                            profile_text(profile, producer)});
}

void tallies_fill_profile(const Tallies *tallies, ProfileFiller *filler, CodeMap *code) {
    Profile *profile = profile_filler_profile(filler);
    ProfileTable rows;
    profile_table_init(&rows, sizeof(ProfileLimit), sizeof(uint32_t));
    for (uint32_t number = 0; number < tallies->blocks->len; number++) {
        const BlockTallies *block = &g_array_index(tallies->blocks, BlockTallies, number);
        if (!block->of || !profile_filler_instruction(filler, number, 0)) continue;
        if (block->of->row.runs >= LEAST_RUNS) add_compiler(filler, code, number);
        for (uint32_t i = 0; i < block->count; i++) {
            ProfileLimit row = block->of[i].row;
            row.instruction = profile_filler_instruction(filler, number, i);
            if (row.from_stores)
                row.store =
                    profile_filler_instruction(filler, row.store, block->of[i].store_instruction);
            merge(&rows, &row);
        }
    }
    for (uint32_t id = 0; id < rows.count; id++) {
        const ProfileLimit *row = profile_table_row(&rows, id);
        if (row->runs >= LEAST_RUNS)
            profile_table_append(&profile->limits, row);
        else
            add_counts(profile_table_row(&profile->limits, 0), row);
    }
    profile_table_clear(&rows);
}
