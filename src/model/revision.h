// A model's *revision* says whether two simulated results may be compared: they may if their
// revisions are equal. It is stored with every result, as a text such as "2.5d41402a".
//
// The number stands for the simulator's code. The digest stands for all values of the CPU model,
// so it changes when `host` is probed again or a file is edited, though the name stays.
#pragma once

#include "model/event.h"

// Raise this in each release that changes a simulated count or an estimate of an unchanged program
// on a CPU model with unchanged values.
#define MODEL_CODE_REVISION "2"

// The revision of results from before revisions were stored. It has no digest.
#define MODEL_FIRST_REVISION "1"

// The text is never freed.
const char *model_revision(const CpuModel *model);

// Whether the event's count can depend on the model. That of instructions or branches does not,
// unless the model counts by another tool's rules.
bool model_affects(CountingRules rules, SimEvent event);

// The same for an event's usual name, under the rules of hardware. An unknown event may.
bool model_affects_named(const char *event);
