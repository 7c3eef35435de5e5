// Chooses the windows of a thread that the pipeline times, and keeps their records in the batch, so
// that the pipeline sees the address of every access. It is a part of the L1 stage.
//
// An edit in one function should not move the windows of another, so they are not chosen by their
// position in the thread. Each block counts its own runs instead. When those have made about
// CANDIDATE_SPACING instructions, the moment after its run is a *candidate*:
//
//     runs of block A   .........c.............c.......c...........c.....
//     runs of block B   ....c..........c...........c..........c..........
//     windows                    [==]              [==]
//
// Each candidate has a rank from 0 to 1, and starts a window if that is below the rate that is
// wanted. So a slightly higher rate adds a few windows, and moves none. The spacings and the ranks
// come from the block's opcodes, and neither from an address nor from a miss.
//
// Hot code may cost something else for another caller, or with other data. Such a new *phase*
// mostly begins with code that seldom runs. So if a cold block runs after a long time with none,
// the next candidate starts a window.
#pragma once

#include "model/batch.h"
#include "model/block_table.h"
#include "model/carver.h"
#include "model/timing/window_steps.h"

// A block is cold for this many runs. Until then it is not compiled, so they are cheap to note.
enum { COLD_RUNS = 24 };

typedef struct {
    uint32_t signature; // of its opcodes; 0 while it is cold
    uint32_t cold_runs, candidates;
    uint32_t last_window, windows; // that have timed it
} BlockCandidacy;

typedef struct {
    // By Block.number. Compiled code takes one from `runs_left` after each run, and leaves if that
    // is then negative.
    int32_t *runs_left;
    BlockCandidacy *candidacies;
    uint32_t line_bytes, spacing, steady_windows;
    float usual_rate; // the share of the candidates that start a window, once the thread is old
    uint64_t candidates, candidates_at_cold_run, phase_count;
    bool phase_has_changed;
    uint32_t window_count;
    uint32_t steps_left;       // of the window that is open, or 0
    uint32_t windows_in_a_row; // that are still to follow it at once
} WindowChooser;

void window_chooser_init(WindowChooser *chooser, const CpuModel *model, Carver *carver);

// Has windows follow each other for about this many steps. With 0, it goes back to choosing them.
void window_chooser_time_all(WindowChooser *chooser, uint32_t steps);

// From now on it chooses as for a new thread. A window that is open is dropped.
void window_chooser_restart(WindowChooser *chooser);

// While a window is open, every block must go through window_chooser_keep() or _take().
static inline bool window_is_open(const WindowChooser *chooser) {
    return chooser->steps_left;
}

// Whether the block's last run has brought it to a candidate.
static inline bool window_candidate_is_due(const WindowChooser *chooser, uint32_t block) {
    return chooser->runs_left[block] < 0;
}

// For a block that compiled code has put at this position of the batch, while a window is open.
void window_chooser_keep(WindowChooser *chooser, const Block *block, const uint64_t *record,
                         uint32_t position, Batch *batch);

// Call this when a candidate is due after the last block that compiled code took.
void window_chooser_reach_candidate(WindowChooser *chooser, const Block *block);

// Call this when the interpreter has just added the block to the batch.
void window_chooser_take(WindowChooser *chooser, const Block *block, const uint64_t *record,
                         Batch *batch);
