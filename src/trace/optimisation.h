// The speed-ups that can be turned off, to find which one is at fault:
//     MISSCOPE_DISABLE=linking,fall-through misscope stat ...      (or "all")
// None changes what the program does or any count. docs/internals/debugging.md describes each.
#pragma once

// clang-format off
#define OPTIMISATIONS(X) \
    X(LINKING, "linking") \
    X(INLINE_LOOKUP, "inline-lookup") \
    X(FALL_THROUGH, "fall-through") \
    X(FIXED_TARGETS, "fixed-targets") \
    X(LOOP_LOOKUP, "loop-lookup") \
    X(UNPADDED_CODE, "unpadded-code") \
    X(RENAMED_REGISTERS, "renamed-registers") \
    X(KNOWN_ENCODINGS, "known-encodings") \
    X(SHARED_BASES, "shared-bases") \
    X(COUNT_ONLY, "count-only") \
    X(COMPILED_BLOCKS, "compiled-blocks") \
    X(MERGED_ACCESSES, "merged-touches") \
    X(COMPILED_WINDOWS, "compiled-windows") \
    X(USUAL_MISSES, "usual-misses") \
    X(STREAMED_RING, "streamed-ring") \
    X(FETCHED_RING, "fetched-ring") \
    X(VICTIM_QUEUE, "victim-queue") \
    X(SURE_BRANCHES, "sure-branches") \
    X(SETTLED_LOOPS, "settled-loops") \
    X(VECTORS, "vectors") \
    X(WIDE_VECTORS, "wide-vectors") \
    X(PIPELINE, "pipeline") \
    X(HAND_OFFS, "turns") \
    X(PLACEMENT, "seats") \
    X(CLAIMED_BATCHES, "claimed-parcels")
// clang-format on

typedef enum {
#define X(id, name) OPTIMISATION_##id,
    OPTIMISATIONS(X)
#undef X
        OPTIMISATION_COUNT,
} Optimisation;

// A bit for each Optimisation that is turned off.
typedef unsigned DisabledSet;

static inline _Bool optimisation_on(DisabledSet disabled, Optimisation optimisation) {
    return !(disabled >> optimisation & 1);
}
