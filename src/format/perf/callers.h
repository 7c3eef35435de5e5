// A sample's callers, from whichever it has: the kernel's walk of frame pointers, a copy of the
// stack, or the processor's own record of calls.
#pragma once

#include "format/perf/sample.h"
#include "samples/system.h"

// The tally's frame for the caller of the sampled function, or 0. `sampled_space` is the address
// space in which the sample fell: the kernel's, the task's or NULL.
uint32_t perf_sample_callers(SampledSystem *system, const struct perf_event_attr *attr,
                             const PerfSample *sample, Task *task,
                             const AddressSpace *sampled_space);
