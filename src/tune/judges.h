// The Judges that give a search real costs, from an evaluator.
#pragma once

#include "tune/evaluator.h"
#include "tune/judge.h"

// What such a judge works with. It must outlive the judge.
typedef struct {
    Evaluator *evaluator;
    TrialRules rules;
} JudgeContext;

Judge judge_by_metric(JudgeContext *context);

// The cost is Candidate.run_s. The rules must retime, and skip the simulation.
Judge judge_by_clock(JudgeContext *context);
