// The formats of flame graph tools, which list whole call stacks, each with its own cost.
#pragma once

#include "profile/profile.h"

// A list of these is a tree in pre-order: a frame's caller is the last one of a lower depth.
typedef struct {
    uint32_t function;
    uint32_t depth; // from 0
    uint64_t cost;  // its own, without that of the frames under it
    bool is_estimated;
} FlameStackFrame;

typedef struct {
    uint32_t event;
    GArray *frames; // FlameStackFrame
} FlameStacks;

// Every stack is spelt out in full, so the text can be far larger than the tree. These refuse to
// write more than 1 GiB. The folded format has room for one event only.
bool folded_write(const Profile *profile, const FlameStacks *stacks, GString *out, GError **error);
bool speedscope_write(const Profile *profile, const FlameStacks *stacks, uint32_t event_count,
                      GString *out, GError **error);
