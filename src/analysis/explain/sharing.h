// False sharing. The simulated cores have no coherence, so its cycles come on top of the profile's.
#pragma once

#include "analysis/explain/suspects.h"

void find_sharing_suspects(Suspects *suspects, const Flow *flow);
