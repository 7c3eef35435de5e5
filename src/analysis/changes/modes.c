#include "analysis/changes/modes.h"

#include "base/summaries.h"

#include <glib.h>
#include <math.h>

// A *stay* is a run of consecutive values on one side of the middle between the two levels.
enum {
    REACH = 256,               // how far to look on each side
    FEWEST_STAYS = 4,          // in each mode
    LONGEST_USUAL_STAY = 16,   // beyond it, the stays are better seen as changes
    LONGEST_STAY_IN_USUAL = 16 // a stay of more times the usual length is no chance
};

typedef struct {
    double lengths[REACH + 1];
    size_t count;
    size_t longest_near; // of those near the index
} ModeStays;

// Outliers make stays of one value, and the rank test already allows for those.
static bool are_usual(ModeStays *stays) {
    if (stays->count < FEWEST_STAYS) return false;
    double usual = summary_median(stays->lengths, stays->count);
    return usual > 1 && usual <= LONGEST_USUAL_STAY &&
           (double)stays->longest_near <= LONGEST_STAY_IN_USUAL * usual;
}

bool modes_explain(const double *values, size_t count, size_t index, double low, double high) {
    const double most_between = 0.05; // of the values, in the middle third between the levels
    size_t first = index - MIN(index, REACH);
    size_t end = MIN(count, index + REACH), between = 0;
    double middle = low / 2 + high / 2;
    ModeStays stays[2] = {0};
    for (size_t i = first, began = first; i < end; i++) {
        bool is_high = values[i] > middle;
        between += fabs(values[i] - middle) < (high - low) / 6;
        if (i + 1 < end && (values[i + 1] > middle) == is_high) continue;
        stays[is_high].lengths[stays[is_high].count++] = (double)(i + 1 - began);
        if (began <= index + LONGEST_USUAL_STAY && i + LONGEST_USUAL_STAY >= index)
            stays[is_high].longest_near = MAX(stays[is_high].longest_near, i + 1 - began);
        began = i + 1;
    }
    return (double)between <= most_between * (double)(end - first) && are_usual(&stays[0]) &&
           are_usual(&stays[1]);
}
