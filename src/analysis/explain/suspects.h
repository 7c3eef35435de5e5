// What the detectors have in common. Each blames instructions for some of their cycles. Blame of
// one cause in one loop adds up to a suspect, and the suspects that matter are put into words.
#pragma once

#include "analysis/explain/finding.h"
#include "analysis/explain/flow.h"

typedef struct Suspect Suspect;

// Which places below the limit may add up to a finding. Any large program has hundreds of
// mispredicted branches, and their sum is no advice.
typedef enum {
    GATHER_ALL,  // one kind of change cures them all
    GATHER_FEW,  // each needs its own, so only as many as a finding can name
    GATHER_NONE, // each needs thought. They only join a finding in their function
} Gathering;

// One way for code to be slow. A kind of finding can have several.
typedef struct {
    FindingKind kind;
    // Writes the finding's evidence, numbers and advice.
    void (*describe)(const Spots *spots, const Suspect *suspect, Finding *finding);
    Gathering gathering;
} SlowCause;

typedef struct {
    const Spot *spot;
    double cycles;
} Blame;

struct Suspect {
    const SlowCause *cause;
    double cycles;
    GArray *blames;    // Blame
    const Spot *lead;  // the costliest instruction of the costliest line
    Spot sum;          // of all that are blamed
    uint32_t gathered; // how many smaller suspects have joined it
    double details[3]; // numbers that the detector passes to its `describe`
};

typedef struct {
    const Spots *spots;
    GPtrArray *suspects;
    GHashTable *by_loop;
} Suspects;

void suspects_init(Suspects *suspects, const Spots *spots);
void suspects_clear(Suspects *suspects);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Suspects, suspects_clear)

// The suspect with this cause in the loop that starts at `loop`, which may be new.
Suspect *suspects_get(Suspects *suspects, const SlowCause *cause, const Spot *loop);
void suspect_blame(Suspect *suspect, const Spot *spot, double cycles);

static inline Suspect *suspects_blame(Suspects *suspects, const SlowCause *cause,
                                      const FlowStep *step, double cycles) {
    Suspect *suspect = suspects_get(suspects, cause, step->loop_first->spot);
    suspect_blame(suspect, step->spot, cycles);
    return suspect;
}
