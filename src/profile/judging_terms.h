// What must be known of a benchmark's figure, beside its value, to judge a change in it
// (analysis/judgement.h). The history keeps this with each result.
#pragma once

#include "profile/counts.h"

// What happens in fewer of a part's entries than this is a stray, such as one cold miss in a long
// loop, and counts as 0. As a ratio between two revisions, it would look large.
#define LEAST_PER_ENTRY 0.001

// The history stores the numbers of these two enumerations, so add new values at their ends.
typedef enum {
    FIGURE_UNKNOWN,      // it was imported, or stored by version 1 of the history's format
    FIGURE_OF_RUN,       // from the start of the program to its end
    FIGURE_OF_REGION,    // one entry of a region, or all calls of the functions of `only-in`
    FIGURE_OF_ITERATION, // of a harness's benchmark, whose cold start has been subtracted
} FigureScope;

// A metric that the user lists is judged by itself. Of the default ones, only the time is.
typedef enum { ROLE_LISTED, ROLE_TIME, ROLE_BESIDE_TIME } MetricRole;

typedef struct {
    FigureScope scope; // if it is unknown, the rest is zero
    MetricRole role;
    double threshold; // as a share

    uint64_t entries;       // or iterations, over which the figure is a mean
    uint64_t first_entries; // those of a region's entries that were the first in their thread
    double first_value;     // the mean of those alone

    // For ROLE_TIME, the same two means of the instructions.
    double instructions, first_instructions;

    // Half the width of its 95% interval, if it is scaled from a sample of the run; else 0. Its
    // series calls it estimated, since unlike a scaled counter it is the same in every run.
    double margin;
} JudgingTerms;

// What a view says of where the figure comes from.
static inline const char *figure_origin_name(Origin of_series, const JudgingTerms *terms) {
    return origin_name(terms->margin > 0 ? ORIGIN_SCALED : of_series);
}
