// Follows one thread through a PathTree, from its calls, returns and jumps between functions.
//
// Calls and returns need not pair up, so each frame holds the address of the stack slot with its
// return address, and every call or return is checked against that. After a jump that no frame
// explains, the thread is adrift: its path is a guess until the next call or return shows which
// stack it is on and how deep.
//
// Report how a block was left, then where the next one is with shadow_stack_arrive().
#pragma once

#include "collect/attribution/path_tree.h"

typedef enum { FRAME_BASE, FRAME_CALL, FRAME_TAIL_CALL, FRAME_SIGNAL } FrameKind;

typedef enum { LEFT_BY_JUMP, LEFT_BY_INDIRECT_JUMP, LEFT_BY_CALL, LEFT_BY_STRAY_RETURN } Departure;

// `path`, `function` and `site` are the caller's.
typedef struct {
    uint64_t slot; // a tail call shares that of the frame below; odd where no return can match
    uint32_t path;
    FunctionId function;
    uint32_t site;
    uint8_t kind;      // FrameKind
    uint8_t departure; // that a signal interrupted
} Frame;

// The frames of one of the program's stacks, outermost first. The first is a FRAME_BASE.
typedef struct {
    Frame *frames, *top, *end;
    bool had_signal; // so its slots may be in several places
} Frames;

typedef struct {
    PathTree *tree;
    uint32_t path;
    FunctionId function;
    bool counts_calls;
    bool counts_where[2]; // by PathNode.is_inside

    // Private.
    Frames current;
    Departure departure;
    uint32_t site;
    uint64_t reach;      // how far below the top frame a call is taken as on its stack; 0 if adrift
    uint64_t stray_slot; // of a return that matched no frame
    ptrdiff_t landing;   // while adrift: the frames above this one seem dead; or -1
    GTree *parked;       // the Frames of suspended fibers, by their top slot
} ShadowStack;

void shadow_stack_init(ShadowStack *stack, PathTree *tree);
// `tree` is a copy of the original's. Suspended fibers are left out.
void shadow_stack_copy(ShadowStack *copy, const ShadowStack *original, PathTree *tree);
void shadow_stack_clear(ShadowStack *stack);

void shadow_stack_signal_enter(ShadowStack *stack, uint64_t slot);
void shadow_stack_signal_return(ShadowStack *stack);

// Pointers to every path index that the stack holds, for path_tree_prune().
GPtrArray *shadow_stack_held_paths(ShadowStack *stack);

// The slow halves of the functions below.
void shadow_stack_find_place(ShadowStack *stack, uint64_t slot);
void shadow_stack_make_room(Frames *frames);
void shadow_stack_return_slowly(ShadowStack *stack, uint64_t slot);
void shadow_stack_arrive_slowly(ShadowStack *stack, FunctionId function, bool is_entry);

static inline void shadow_stack_push(ShadowStack *stack, FrameKind kind, uint64_t slot,
                                     uint32_t site) {
    if (G_UNLIKELY(stack->current.top + 1 == stack->current.end))
        shadow_stack_make_room(&stack->current);
    *++stack->current.top = (Frame){slot, stack->path, stack->function, site, (uint8_t)kind, 0};
}

static inline bool shadow_stack_counts(const ShadowStack *stack, uint32_t path) {
    return stack->counts_calls && ((stack->counts_where[false] && stack->counts_where[true]) ||
                                   stack->counts_where[stack->tree->nodes[path].is_inside]);
}

// Enters a function from the top frame's caller.
static inline void shadow_stack_descend(ShadowStack *stack, FunctionId function) {
    const Frame *top = stack->current.top;
    PathLink *link = path_tree_link(stack->tree, top->path, top->site, function);
    link->count += shadow_stack_counts(stack, link->child);
    stack->path = link->child;
    stack->function = function;
}

static inline void shadow_stack_call(ShadowStack *stack, uint64_t slot, uint32_t site) {
    if (G_UNLIKELY(stack->current.top->slot - slot - 1 >= stack->reach))
        shadow_stack_find_place(stack, slot);
    shadow_stack_push(stack, FRAME_CALL, slot, site);
    stack->departure = LEFT_BY_CALL;
}

static inline void shadow_stack_return(ShadowStack *stack, uint64_t slot) {
    const Frame *top = stack->current.top;
    stack->departure = LEFT_BY_INDIRECT_JUMP;
    stack->site = SITE_NONE;
    if (G_UNLIKELY(top->slot != slot || top->kind != FRAME_CALL || !stack->reach)) {
        shadow_stack_return_slowly(stack, slot);
        return;
    }
    stack->path = top->path;
    stack->function = top->function;
    stack->current.top--;
}

// Also for running on into the next block.
static inline void shadow_stack_jump(ShadowStack *stack, bool is_indirect, uint32_t site) {
    stack->departure = is_indirect ? LEFT_BY_INDIRECT_JUMP : LEFT_BY_JUMP;
    stack->site = site;
}

static inline void shadow_stack_arrive(ShadowStack *stack, FunctionId function, bool is_entry) {
    if (stack->departure == LEFT_BY_CALL)
        shadow_stack_descend(stack, function);
    else if (function != stack->function || stack->departure == LEFT_BY_STRAY_RETURN)
        shadow_stack_arrive_slowly(stack, function, is_entry);
}
