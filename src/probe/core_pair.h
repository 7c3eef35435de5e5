// Finds a second core, for the loops that move a line between two.
#pragma once

// Another CPU that the calling thread may run on, or -1. It is never a hyperthread of the same
// core, and shares the last-level cache with `cpu` if any does.
int core_pair_partner(int cpu);

// The `coherence.hold` at which the model slows a loop by this factor, when two threads run it on
// one line. An iteration takes `alone` cycles in one thread. All times are in cycles.
double core_pair_hold(double slowdown, double alone, double transfer);
