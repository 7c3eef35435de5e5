// Samples the loops of key_loops.h again and again, and judges what they say of each key.
#pragma once

#include "probe/key_loops.h"

enum { CALIBRATION_MAX_KEYS = 128 };

typedef struct {
    const char *key; // of the CPU model
    ProbeParts part;
    Figure figure; // in the key's own unit: cycles, bytes or a count
} CalibratedKey;

typedef struct {
    size_t count;
    CalibratedKey keys[CALIBRATION_MAX_KEYS];
} Calibration;

typedef struct Calibrator Calibrator;

// `tables` ends with NULL. Only their rows of these parts are used.
Calibrator *calibrator_new(const KeyLoop *const *tables, ProbeParts parts);
void calibrator_free(Calibrator *calibrator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Calibrator, calibrator_free)

// Takes one more sample of each key of the part, for a period below PROBE_PERIODS.
void calibrator_sample(Calibrator *calibrator, Workbench *bench, ProbeParts part, int period);

// A key's value is the median of its samples, since a model needs the times that programs typically
// meet, and not the best ones.
void calibrator_judge(const Calibrator *calibrator, Calibration *calibration);
