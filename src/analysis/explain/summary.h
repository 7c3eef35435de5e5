// What `explain` says about a profile as a whole.
#pragma once

#include "analysis/explain/call_costs.h"

// Less is not worth anyone's time, and the start of any process has that many misses.
enum { FINDING_MIN_CYCLES = 300000 };

// The largest cause that missed the limit.
typedef struct {
    FindingKind kind;
    double time_share; // 0 if there is none
    FindingLocation location;
} RunnerUp;

// Where the time goes. With no findings, it also says so, and what was checked.
char *summarise(const CallCosts *costs, bool has_findings, RunnerUp runner_up, double min_percent);

// What the shares are shares of.
char *describe_basis(const Spots *spots);

// Sentences on what this profile cannot show.
GPtrArray *list_unknowns(const Spots *spots);
