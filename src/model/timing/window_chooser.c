#include "model/timing/window_chooser.h"

#include "base/address_hash.h"
#include "base/pages.h"
#include "model/block_capacity.h"
#include "model/cache/interpreter.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum {
    // Compiled code leaves at each candidate, which takes about as long as 100 instructions do. New
    // code runs for about this long before it is timed.
    CANDIDATE_SPACING = 16 * WINDOW_STEPS,
    // A short run has few windows to average over. So whatever the model says, a thread has had at
    // least this many times the square root of its candidates: about 1,000 by a billion
    // instructions, where the usual rate takes over.
    YOUNG_WINDOWS = 5,
    // The neutral layout is for comparing runs, and what moves its estimate most is which misses
    // fall into windows. So there candidate N starts a window at a rate of at least this over N.
    // A run of any length is then as steady as with twice as many windows spread evenly.
    STEADY_WINDOWS = 640,
    PHASE_CANDIDATES = 12, // the shortest phase
    // A program that keeps meeting cold code, as one that compiles itself does, would spend much on
    // phases. So beyond the first ones, they get at most one window for this many candidates.
    FREE_PHASES = 256,
    CANDIDATES_FOR_PHASE = 128,
};

#define MOST_YOUNG_RATE 0.2F
#define FIRST_CANDIDATE_URGENCY 0.5F

_Static_assert(BATCH_MAX_WINDOWS > BATCH_MAX_BLOCKS * STRING_PART_LINES / WINDOW_STEPS,
               "a batch has room for the starts of its windows");

void window_chooser_init(WindowChooser *chooser, const CpuModel *model, Carver *carver) {
    uint32_t steps_per_window = WINDOW_STEPS * model->core.timed_one_in;
    *chooser = (WindowChooser){
        .runs_left = carve(carver, block_capacity(), sizeof *chooser->runs_left),
        .line_bytes = model->line_bytes,
        .spacing = MIN(CANDIDATE_SPACING, steps_per_window / 2),
        .steady_windows = model->layout == LAYOUT_NEUTRAL ? STEADY_WINDOWS : 0,
    };
    chooser->candidacies = carve(carver, block_capacity(), sizeof *chooser->candidacies);
    chooser->usual_rate = (float)chooser->spacing / (float)steps_per_window;
}

void window_chooser_restart(WindowChooser *chooser) {
    pages_clear(chooser->runs_left, block_capacity() * sizeof *chooser->runs_left);
    pages_clear(chooser->candidacies, block_capacity() * sizeof *chooser->candidacies);
    chooser->candidates = chooser->candidates_at_cold_run = chooser->phase_count = 0;
    chooser->phase_has_changed = false;
    chooser->steps_left = chooser->windows_in_a_row = 0;
}

// It leaves out every byte that can be a part of a 32-bit address or displacement. Those come after
// the first two bytes of an instruction, or after the first if it has only five.
static uint32_t signature_of(const Block *block) {
    enum { ADDRESS_BYTES = 4 };
    uint32_t signature = 0;
    const uint8_t *code = block->code;
    for (unsigned i = 0; i < block->instruction_count; i++) {
        unsigned size_bytes = block->instructions[i].size_bytes;
        uint32_t opcode = 0;
        memcpy(&opcode, code, size_bytes == 1 || size_bytes == ADDRESS_BYTES + 1 ? 1 : 2);
        // A short jump's second byte is a distance, which may span code that has been edited.
        if (i + 1 == block->instruction_count && block->branch != BRANCH_NONE) opcode &= UINT8_MAX;
        signature = address_hash(signature + (opcode << 8 | size_bytes));
        code += size_bytes;
    }
    return signature | 1;
}

static float fraction_of(uint32_t number) {
    return (float)(number >> 8) / (1 << 24);
}

// The mean runs from one candidate to the next, times `factor`.
static int32_t runs_between(const WindowChooser *chooser, const Block *block, float factor) {
    return (int32_t)(factor * (float)chooser->spacing / block->instruction_count);
}

static float wanted_rate(const WindowChooser *chooser, const BlockCandidacy *candidacy) {
    // New code needs a cost at once. Each window that times it makes the next less urgent.
    static const float urgent_rates[] = {1, 1.0F / 4, 1.0F / 16};
    const float young_rate = YOUNG_WINDOWS / (2 * sqrtf((float)chooser->candidates));
    float rate = MAX(chooser->usual_rate, MIN(young_rate, MOST_YOUNG_RATE));
    rate = MAX(rate, (float)chooser->steady_windows / (float)chooser->candidates);
    if (candidacy->windows >= G_N_ELEMENTS(urgent_rates)) return rate;
    // In a large program most blocks never come to a second candidate, and matter little.
    const float urgency = candidacy->candidates == 1 ? FIRST_CANDIDATE_URGENCY : 1;
    return MAX(rate, urgency * urgent_rates[candidacy->windows]);
}

static void open_window(WindowChooser *chooser) {
    chooser->steps_left = WINDOW_STEPS;
    chooser->window_count++;
}

static void continue_row(WindowChooser *chooser) {
    if (window_is_open(chooser) || !chooser->windows_in_a_row) return;
    chooser->windows_in_a_row--;
    open_window(chooser);
}

void window_chooser_time_all(WindowChooser *chooser, uint32_t steps) {
    chooser->windows_in_a_row = steps / WINDOW_STEPS;
    continue_row(chooser);
}

// Returns whether the block is still cold. A run that begins a phase does not count, so that the
// block goes on marking such beginnings however many there are.
static bool take_cold_run(WindowChooser *chooser, BlockCandidacy *candidacy) {
    const bool begins_phase =
        chooser->candidates - chooser->candidates_at_cold_run >= PHASE_CANDIDATES;
    chooser->candidates_at_cold_run = chooser->candidates;
    if (begins_phase &&
        chooser->phase_count < FREE_PHASES + chooser->candidates / CANDIDATES_FOR_PHASE) {
        chooser->phase_has_changed = true;
        chooser->phase_count++;
    }
    candidacy->cold_runs += !begins_phase;
    return candidacy->cold_runs < COLD_RUNS;
}

void window_chooser_reach_candidate(WindowChooser *chooser, const Block *block) {
    BlockCandidacy *candidacy = &chooser->candidacies[block->number];
    int32_t *runs_left = &chooser->runs_left[block->number];
    if (!candidacy->signature) {
        *runs_left = 0;
        if (take_cold_run(chooser, candidacy)) return;
        // The first candidate comes anywhere in a spacing, so that code which runs less than that
        // is still timed in proportion.
        candidacy->signature = signature_of(block);
        *runs_left = runs_between(chooser, block, fraction_of(candidacy->signature));
        return;
    }
    // Multiples of the golden ratio's fraction spread the low ranks evenly over a block's runs.
    uint32_t rank =
        address_hash(candidacy->signature) + ++candidacy->candidates * ADDRESS_HASH_MULTIPLIER;
    // Spacings vary, so as not to keep in step with a loop.
    *runs_left = runs_between(chooser, block, 0.5F + fraction_of(address_hash(rank)));
    chooser->candidates++;
    if (window_is_open(chooser)) return;
    if (chooser->phase_has_changed || fraction_of(rank) < wanted_rate(chooser, candidacy))
        open_window(chooser);
    chooser->phase_has_changed = false;
}

// Adds a run of the block to the open window. Returns its steps.
static uint32_t add_to_window(WindowChooser *chooser, const Block *block, const uint64_t *record,
                              uint32_t position, Batch *batch) {
    const unsigned words = block_detail(block)->record_words;
    if (chooser->steps_left == WINDOW_STEPS) {
        batch->window_first_words[batch->window_count] = batch->window_word_count;
        batch->window_starts[batch->window_count++] = (uint16_t)position;
    }
    // The program can change the record. The pipeline must count the same steps, from the copy.
    const uint64_t *copy =
        memcpy(batch->window_words + batch->window_word_count, record, words * sizeof *record);
    batch->window_word_count += words;
    const uint32_t steps = window_steps(block, copy, chooser->line_bytes);
    BlockCandidacy *candidacy = &chooser->candidacies[block->number];
    if (chooser->steps_left <= WINDOW_STEPS - WARM_STEPS) {
        candidacy->windows += candidacy->last_window != chooser->window_count;
        candidacy->last_window = chooser->window_count;
    }
    chooser->steps_left -= MIN(steps, chooser->steps_left);
    continue_row(chooser);
    return steps;
}

void window_chooser_keep(WindowChooser *chooser, const Block *block, const uint64_t *record,
                         uint32_t position, Batch *batch) {
    add_to_window(chooser, block, record, position, batch);
}

void window_chooser_take(WindowChooser *chooser, const Block *block, const uint64_t *record,
                         Batch *batch) {
    const uint32_t steps =
        window_is_open(chooser)
            ? add_to_window(chooser, block, record, batch->block_count - 1, batch)
            : window_steps(block, record, chooser->line_bytes);
    // A string instruction is a block of its own, in which each line counts as a run.
    chooser->runs_left[block->number] -= block->instruction_count == 1 ? (int32_t)steps : 1;
    if (window_candidate_is_due(chooser, block->number))
        window_chooser_reach_candidate(chooser, block);
}
