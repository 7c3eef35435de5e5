// The work that the scheduler is given. Its `reader` is a ThreadReader, its `batch` a QueuedBatch,
// and its `scratch` a CoreScratch.
#pragma once

#include "engine/scheduler.h"

extern const SchedulerStages reader_stages;
