// Follows one thread through a PathTree, from its calls, returns and jumps between functions.
//
// The idea: push a frame at each call and pop one at each return. But calls and returns need not
// pair up. longjmp and exceptions leave frames without returning, a tail call enters a function
// without calling, and fibers and signal handlers switch to other stacks. So each frame also holds
// its *slot*, the address on the program's stack where its return address is. The slot of the next
// call or return then tells which frames are still live, since stacks grow down:
//
//     the program's stack          the shadow stack
//     0x9000 |                |    BASE       slot 0x9001     odd, so that no return matches it
//     0x8ff8 | return to main |    CALL       slot 0x8ff8     main calls parse
//            |                |    TAIL_CALL  slot 0x8ff8     parse jumps to parse_list
//     0x8f40 | return to ...  |    CALL       slot 0x8f40     parse_list calls longjmp   <- top
//
//     a return from slot 0x8f40    pops the top frame: the usual case, which is inline below
//     a return from slot 0x8ff8    pops the other two frames as well
//     a call with slot 0x8ff8      shows that all three are dead, and main is running again
//     a slot far from all these    is on another stack. These frames are parked, by their top slot,
//                                  and that stack's own are resumed or begun
//
// After a jump that no frame explains, the thread is *adrift*: its path is a guess, made from the
// function that it is in, until the next call or return gives a slot.
//
// Report how a block was left, with shadow_stack_call(), _return() or _jump(). Then report where
// the next one is, with shadow_stack_arrive().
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
    uint8_t departure; // in a FRAME_SIGNAL: the Departure that the signal interrupted
} ShadowFrame;

// The frames of one of the program's stacks, outermost first. The first is a FRAME_BASE.
typedef struct {
    ShadowFrame *frames, *top, *end;
    bool had_signal; // so some of its slots may be on a handler's own stack
} FiberFrames;

typedef struct {
    PathTree *tree;
    uint32_t path;
    FunctionId function;
    uint32_t weight;      // how many times a call counts; 0 if nothing does
    bool counts_where[2]; // whether it does on a path, by its PathNode.is_inside

    // Private.
    FiberFrames current;
    Departure departure; // how the last block was left
    uint32_t site;       // and, after a jump, that block
    uint64_t reach;      // how far below the top frame a call is taken as on its stack; 0 if adrift
    uint64_t stray_slot; // of a return that matched no frame
    ptrdiff_t landing;   // while adrift: the frames above this one seem dead; or -1
    GTree *parked;       // the FiberFrames of suspended fibers, by their top slot
    uint64_t growing_top; // that of the last one that may have been left for Go to move it
    bool has_moving_stacks;
} ShadowStack;

void shadow_stack_init(ShadowStack *stack, PathTree *tree);
// `tree` is a copy of the original's. Suspended fibers are left out.
void shadow_stack_copy(ShadowStack *copy, const ShadowStack *original, PathTree *tree);
void shadow_stack_clear(ShadowStack *stack);

void shadow_stack_signal_enter(ShadowStack *stack, uint64_t slot);
void shadow_stack_signal_return(ShadowStack *stack);

static inline bool shadow_stack_has_fibers(const ShadowStack *stack) {
    return g_tree_nnodes(stack->parked) > 0;
}

// Pointers to every path index that the stack holds, for path_tree_prune().
GPtrArray *shadow_stack_held_paths(ShadowStack *stack);

// The rare cases of the functions below.
void shadow_stack_find_stack(ShadowStack *stack, uint64_t slot);
void shadow_stack_make_room(FiberFrames *frames);
void shadow_stack_return_slowly(ShadowStack *stack, uint64_t slot);
void shadow_stack_arrive_slowly(ShadowStack *stack, FunctionId function, bool is_entry);

static inline void shadow_stack_push(ShadowStack *stack, FrameKind kind, uint64_t slot,
                                     uint32_t site) {
    if (G_UNLIKELY(stack->current.top + 1 == stack->current.end))
        shadow_stack_make_room(&stack->current);
    *++stack->current.top =
        (ShadowFrame){slot, stack->path, stack->function, site, (uint8_t)kind, 0};
}

static inline bool shadow_stack_counts(const ShadowStack *stack, uint32_t path) {
    return stack->weight && ((stack->counts_where[false] && stack->counts_where[true]) ||
                             stack->counts_where[stack->tree->nodes[path].is_inside]);
}

// Enters a function from the top frame's caller.
static inline void shadow_stack_descend(ShadowStack *stack, FunctionId function) {
    const ShadowFrame *top = stack->current.top;
    PathLink *link = path_tree_link(stack->tree, top->path, top->site, function);
    link->count += shadow_stack_counts(stack, link->child) ? stack->weight : 0;
    stack->path = link->child;
    stack->function = function;
}

static inline void shadow_stack_call(ShadowStack *stack, uint64_t slot, uint32_t site) {
    // One unsigned comparison asks whether the slot is below the top frame's, and within reach.
    if (G_UNLIKELY(stack->current.top->slot - slot - 1 >= stack->reach))
        shadow_stack_find_stack(stack, slot);
    shadow_stack_push(stack, FRAME_CALL, slot, site);
    stack->departure = LEFT_BY_CALL;
}

static inline void shadow_stack_return(ShadowStack *stack, uint64_t slot) {
    const ShadowFrame *top = stack->current.top;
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
