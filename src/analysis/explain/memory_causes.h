// The evidence and the advice for each cause of waiting for data.
#pragma once

#include "analysis/explain/suspects.h"

extern const SlowCause cause_stride, cause_l1_conflict, cause_l2_conflict, cause_working_set,
    cause_low_line_use, cause_pointer_chasing, cause_tlb, cause_unexplained_misses;
