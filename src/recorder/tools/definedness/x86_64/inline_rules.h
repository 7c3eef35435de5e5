// The few rules that translated code applies itself, because programs keep using them on values
// that are partly undefined: to copy padding, to compute with an unused lane, and to set and read
// bit fields. A handler takes ten times as long.
#pragma once

#include "recorder/arch/x86_64/builder.h"
#include "recorder/tools/definedness/x86_64/step.h"

bool inline_rules_cover(const Step *step, bool flags_are_live);

// The step's address registers must be known to be defined. The code may jump to `handler`, but
// only before it has changed anything. Of its registers, only `suspects` may be tainted.
void inline_rules_emit(Builder *builder, const Step *step, RegisterSet suspects,
                       bool flags_are_live, const uint8_t *handler);
