// The handler that applies a Step, which is its `data`.
#pragma once

#include "recorder/core/thread.h"

void apply_step(Thread *thread, const void *data);
