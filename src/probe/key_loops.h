// The loops that calibrate a CPU model, one for each key. To calibrate another key, write its loop
// and add a row to one of the tables below; sampling, judging, showing and saving follow from that.
#pragma once

#include "probe/figures.h"
#include "probe/workbench.h"

typedef struct KeyLoop KeyLoop;

struct KeyLoop {
    const char *key; // of the CPU model
    ProbeParts part;
    double tolerance; // the share by which two measurements may differ
    // Takes one sample, in the key's own unit: cycles, bytes or a count. It is NAN if this machine
    // cannot run the loop.
    double (*measure)(Workbench *bench, const KeyLoop *row);
    // The rest is for key_loop_cycles().
    TimedCode *code, *control;
    unsigned operations; // in one iteration
};

// The cycles that one operation of the row's `code` takes, beyond one of its `control` if any.
double key_loop_cycles(Workbench *bench, const KeyLoop *row, void *memory);

// The same with the scratch memory: the `measure` of most rows.
double key_loop_measure_code(Workbench *bench, const KeyLoop *row);

// Each table ends with a row that has no key. Each architecture has its own core_key_loops.
extern const KeyLoop branch_key_loops[], core_key_loops[], memory_key_loops[], kernel_key_loops[],
    coherence_key_loops[];
