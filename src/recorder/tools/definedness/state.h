// The tool's settings, and how it remembers where an undefined value came from.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/definedness/protocol.h"
#include "recorder/tools/heap/protocol.h"

// These do not change after the tool is configured.
extern const Tool *definedness_self;
extern DefinednessSettings definedness_settings;

// An UndefinedOrigin above the `created_at` of an UndefinedValue (heap/faults.h). It is 0 if that
// is unknown, as it always is unless origins are tracked.
typedef uint64_t Origin;

enum { ORIGIN_KIND_SHIFT = 56 };

static inline Origin origin_of(UndefinedOrigin kind, uint64_t created_at) {
    return (uint64_t)kind << ORIGIN_KIND_SHIFT | created_at;
}
