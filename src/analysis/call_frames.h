// A profile's paths and calls for one event, with a frame for each inlined function on the way.
// call_tree.h makes its trees from these.
//
// The instruction of a call says which inlined functions it lies in, so those frames are exact.
// But the cost of a function's own instructions is known for each path and for each instruction,
// not for each pair. So the cost of each inlined function, its *pool*, is shared out among the
// paths in proportion to theirs. Frames that hold a whole pool between them are exact again.
#pragma once

#include "analysis/selection.h"

// Frame 0 is the root, and a parent has a lower index than its children.
typedef struct {
    uint32_t parent, function;
    uint64_t count; // times called; 0 if not known or inlined
    uint64_t cost;  // its own, without that of the frames under it
    uint32_t pool;  // 0 unless it is inlined
    uint64_t share; // what it and the inlined frames under it got of the pool
} CallFrame;

// A call, or one function being inlined into another. Edge 0 is none.
typedef struct {
    uint32_t caller, callee;
    uint64_t count, cost; // the cost includes all below it
} CallEdge;

typedef struct {
    // Of the compiled function. An inlined one has none, so these add up to the total.
    uint64_t self;
    uint64_t total; // with all below it
    bool is_inlined;
    // It is inlined into a recursive function, so its total and its edges count some cost twice.
    bool is_in_recursion;
} FunctionCosts;

typedef struct {
    uint64_t cost;
    bool misses_paths; // rounding has left a path without a share, though it may have had the cost
} PoolCost;

typedef struct {
    // CallFrame. A profile without calls gets one for each function. One with calls but no paths
    // has only the root, and no inlined functions.
    GArray *frames;
    GArray *edges;            // CallEdge
    FunctionCosts *functions; // by id
    PoolCost *pools;
    uint32_t pool_count;
} CallFrames;

// For the selection's first event and its threads.
bool call_frames_init(CallFrames *frames, Profile *profile, const Selection *selection,
                      GError **error);
void call_frames_clear(CallFrames *frames);

static inline CallFrame *call_frame(const CallFrames *frames, uint32_t index) {
    return &g_array_index(frames->frames, CallFrame, index);
}
