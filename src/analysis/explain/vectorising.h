// not-vectorised: a scalar loop over contiguous data, which could run several rounds at once.
#pragma once

#include "analysis/explain/loop_body.h"
#include "analysis/explain/suspects.h"

// Whether the loop is scalar, and nothing in what it computes rules vectors out.
bool loop_could_be_vectorised(const LoopBody *body);

// Returns whether it has blamed the loop: that needs a good gain, and a change that would bring it.
bool blame_scalar_loop(Suspects *suspects, const LoopBody *body);
