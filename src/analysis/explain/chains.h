// dependence-chain: each round of a loop waits for a result of the round before.
#pragma once

#include "analysis/explain/loop_body.h"
#include "analysis/explain/suspects.h"

// Blames the chain that limits the loop, if it is of a kind that can be broken.
void blame_dependence_chain(Suspects *suspects, const LoopBody *body);
