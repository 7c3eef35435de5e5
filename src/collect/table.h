// Every collector there is.
#pragma once

#include "collect/common/collector.h"

// They start, observe and finish in this order, and are freed in the reverse. It ends with NULL.
extern const Collector *const all_collectors[];
