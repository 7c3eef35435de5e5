#include "collect/attribution/shadow_stack.h"

#include "base/numbers.h"

#include <string.h>

enum {
    // A call at most this far below the top frame is on the same stack. It is eight times the usual
    // limit of a whole stack, so that no large array in a frame is taken for a switch.
    FRAME_REACH_BYTES = 64 << 20,
    // The same distance while adrift, when a switch is likely. Fibers' stacks often lie side by
    // side, and are hardly ever smaller than a page.
    NEAR_BYTES = 4096,
    // A return from this close below the top frame is a jump to an address that the function has
    // pushed, as in a retpoline. One from further away resumes or starts a fiber.
    PUSHED_RETURN_BYTES = 1024,
    // A frame takes at least 16 bytes of the program's stack, so this is twice what fits in the
    // usual 8 MiB. Past it, the outer half is forgotten.
    MAX_FRAMES = 1 << 20,
    // Nothing says when a fiber has been destroyed, so past this many, all are forgotten.
    MAX_PARKED = 1 << 17,
    // An interpreter's handlers may jump to each other for ever. After this many tail calls in a
    // row, a further one replaces the last.
    MAX_TAIL_CALLS = 8,
    // How many frames land() searches, so that a deep stack does not make every jump slow.
    MAX_LANDING_SEARCH = 256,
    // The sizes of Go's stacks are multiples of this, and so is the distance by which one moves.
    MOVE_UNIT_BYTES = 2048,
    // FRAME_REACH_BYTES once a stack has moved. Go's small stacks lie close to each other.
    MOVING_REACH_BYTES = 8192,

    FIRST_CAPACITY = 16, // frames; small, since each of many thousands of fibers has that many
    SLOT_BYTES = 8,
    UNMATCHED = 1, // a bit that no real slot has
};

// A slot for the frame that lies just above a real one, and that no return can match.
static uint64_t unmatched_above(uint64_t slot) {
    return (slot + SLOT_BYTES) | UNMATCHED;
}

static FiberFrames frames_new(uint64_t base_slot) {
    ShadowFrame *frames = g_new(ShadowFrame, FIRST_CAPACITY);
    *frames = (ShadowFrame){base_slot, PATH_ROOT, FUNCTION_ROOT, SITE_NONE, FRAME_BASE, 0};
    return (FiberFrames){frames, frames, frames + FIRST_CAPACITY, false};
}

static void free_parked(void *frames) {
    g_free(((FiberFrames *)frames)->frames);
    g_free(frames);
}

static int compare_slots(const void *a, const void *b, G_GNUC_UNUSED void *data) {
    return COMPARE((uintptr_t)a, (uintptr_t)b);
}

static void set_adrift(ShadowStack *stack, bool adrift) {
    stack->reach = adrift ? 0 : stack->has_moving_stacks ? MOVING_REACH_BYTES : FRAME_REACH_BYTES;
    if (!adrift) stack->landing = -1;
}

void shadow_stack_init(ShadowStack *stack, PathTree *tree) {
    *stack = (ShadowStack){.tree = tree,
                           .current = frames_new(UNMATCHED),
                           .departure = LEFT_BY_CALL,
                           .landing = -1,
                           .parked = g_tree_new_full(compare_slots, NULL, NULL, free_parked)};
}

void shadow_stack_copy(ShadowStack *copy, const ShadowStack *original, PathTree *tree) {
    const FiberFrames *from = &original->current;
    ShadowFrame *frames = g_new(ShadowFrame, (size_t)(from->end - from->frames));
    memcpy(frames, from->frames, (size_t)(from->top + 1 - from->frames) * sizeof(ShadowFrame));
    *copy = *original;
    copy->tree = tree;
    copy->current = (FiberFrames){frames, frames + (from->top - from->frames),
                                  frames + (from->end - from->frames), from->had_signal};
    copy->parked = g_tree_new_full(compare_slots, NULL, NULL, free_parked);
}

void shadow_stack_clear(ShadowStack *stack) {
    g_free(stack->current.frames);
    g_tree_unref(stack->parked);
}

void shadow_stack_make_room(FiberFrames *frames) {
    size_t count = (size_t)(frames->end - frames->frames);
    if (count >= MAX_FRAMES) {
        memmove(frames->frames + 1, frames->frames + count / 2, count / 2 * sizeof(ShadowFrame));
        frames->top = frames->frames + count / 2;
        frames->frames->slot = unmatched_above(frames->frames[1].slot);
        frames->frames[1].kind = FRAME_CALL;
        return;
    }
    frames->frames = g_renew(ShadowFrame, frames->frames, 2 * count);
    frames->top = frames->frames + count - 1;
    frames->end = frames->frames + 2 * count;
}

// Goes back to the caller in `frame`, dropping it and those above.
static void pop_through(ShadowStack *stack, ShadowFrame *frame) {
    g_assert(frame > stack->current.frames && frame <= stack->current.top);
    stack->path = frame->path;
    stack->function = frame->function;
    stack->current.top = frame - 1;
}

// The innermost frame that is live if the stack pointer is at `slot`, or NULL if that is on another
// stack. A signal handler may have a stack of its own.
static ShadowFrame *live_frame(const FiberFrames *frames, uint64_t slot) {
    uint64_t lowest = frames->top->slot;
    if (!frames->had_signal && (slot + NEAR_BYTES < lowest || slot > frames->frames->slot))
        return NULL;
    for (ShadowFrame *frame = frames->top;; frame--) {
        if (slot < frame->slot && slot + NEAR_BYTES >= lowest) return frame;
        if (frame->kind == FRAME_BASE) return NULL;
        if (frame->kind == FRAME_SIGNAL) lowest = frame[-1].slot;
    }
}

// A Go function that needs more stack calls the runtime before it has pushed anything. The runtime
// copies the stack, and jumps back into the function.
static bool may_grow_stack(const ShadowFrame *frame) {
    return frame->kind == FRAME_CALL && frame[-1].slot == frame->slot + SLOT_BYTES;
}

// The innermost call, if it may be such a one; else NULL.
static const ShadowFrame *growth_call(const FiberFrames *frames) {
    const ShadowFrame *frame = frames->top;
    while (frame->kind == FRAME_TAIL_CALL) frame--;
    return may_grow_stack(frame) ? frame : NULL;
}

// Whether the function is the one that would run above this live frame.
static bool leads_to(const FiberFrames *frames, const ShadowFrame *live, FunctionId function) {
    const ShadowFrame *frame = MIN(live + 1, frames->top);
    while (frame->function != function && frame[-1].kind == FRAME_TAIL_CALL) frame--;
    return frame->function == function;
}

// Suspends the current stack and resumes another, or starts one above `slot` if `next` is NULL.
static void switch_stack(ShadowStack *stack, FiberFrames *next, uint64_t slot) {
    FiberFrames left = stack->current;
    if (next) g_tree_steal(stack->parked, GSIZE_TO_POINTER(next->top->slot));
    stack->current = next ? *next : frames_new(unmatched_above(slot));
    g_free(next);
    stack->landing = -1;
    if (left.top->slot & UNMATCHED) { // it is in no call, so nothing can return to it
        g_free(left.frames);
        return;
    }
    if (growth_call(&left)) stack->growing_top = left.top->slot;
    if (g_tree_nnodes(stack->parked) >= MAX_PARKED) g_tree_remove_all(stack->parked);
    g_tree_insert(stack->parked, GSIZE_TO_POINTER(left.top->slot), g_memdup2(&left, sizeof left));
}

static uint64_t distance_to_top(const FiberFrames *frames, uint64_t slot) {
    return MAX(frames->top->slot, slot) - MIN(frames->top->slot, slot);
}

// Stacks can lie within each other, as arrays in a frame, so the one with the nearest top wins. Go
// gives a stack's place to another while the frames are still parked, so there they must also fit
// the function.
static FiberFrames *stack_holding(ShadowStack *stack, uint64_t slot, FunctionId function) {
    GTreeNode *above = g_tree_upper_bound(stack->parked, GSIZE_TO_POINTER(slot));
    GTreeNode *below = above ? g_tree_node_previous(above) : g_tree_node_last(stack->parked);
    FiberFrames *candidates[] = {&stack->current, below ? g_tree_node_value(below) : NULL,
                                 above ? g_tree_node_value(above) : NULL};
    FiberFrames *best = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        FiberFrames *frames = candidates[i];
        const ShadowFrame *live = frames ? live_frame(frames, slot) : NULL;
        if (!live || (i && stack->has_moving_stacks && !leads_to(frames, live, function))) continue;
        if (!best || distance_to_top(frames, slot) < distance_to_top(best, slot)) best = frames;
    }
    return best;
}

static void move_frames(ShadowStack *stack, uint64_t distance) {
    for (ShadowFrame *frame = stack->current.frames; frame <= stack->current.top; frame++)
        frame->slot += distance;
    stack->has_moving_stacks = true;
}

// If the thread has landed in a function whose stack may have grown, moves the frames to the
// nearest place where that function's own slot is at least `lowest`. That is too low if its frame
// is larger than MOVE_UNIT_BYTES, which its return then shows.
static void follow_growth(ShadowStack *stack, uint64_t lowest) {
    if (stack->landing < 0) return;
    ShadowFrame *own = stack->current.frames + stack->landing;
    if (own == stack->current.top || !may_grow_stack(own + 1)) return;
    const uint64_t distance =
        (lowest - own->slot + MOVE_UNIT_BYTES - 1) & -(uint64_t)MOVE_UNIT_BYTES;
    const FiberFrames *holder = stack_holding(stack, lowest - SLOT_BYTES, stack->function);
    if (!distance || (holder && holder != &stack->current)) return;
    pop_through(stack, own + 1);
    move_frames(stack, distance);
}

// A jump back to a function that led here by tail calls is no further call, but a return, as from a
// part that the compiler has split off. Returns false if the function is not one of those.
static bool undo_tail_calls(ShadowStack *stack, FunctionId function) {
    for (ShadowFrame *frame = stack->current.top; frame->kind == FRAME_TAIL_CALL; frame--) {
        if (frame->function != function) continue;
        pop_through(stack, frame);
        return true;
    }
    return false;
}

static void tail_call(ShadowStack *stack, FunctionId function) {
    const ShadowFrame *top = stack->current.top;
    ptrdiff_t in_a_row = 0;
    while (top[-in_a_row].kind == FRAME_TAIL_CALL) in_a_row++;
    // The loader ends with an indirect jump to the program, and is not its caller.
    bool replaces = (stack->function & FUNCTION_IS_STUB) || in_a_row == MAX_TAIL_CALLS ||
                    (top->kind == FRAME_BASE && stack->departure != LEFT_BY_JUMP);
    if (!replaces) shadow_stack_push(stack, FRAME_TAIL_CALL, top->slot, stack->site);
    shadow_stack_descend(stack, function);
}

// Makes the stack agree with `function` running with its stack pointer at `slot`.
static void settle(ShadowStack *stack, uint64_t slot, FunctionId function) {
    FiberFrames *holder = stack_holding(stack, slot, function);
    bool switches = holder != &stack->current;
    if (switches) switch_stack(stack, holder, slot);
    ShadowFrame *live = holder ? live_frame(&stack->current, slot) : stack->current.top;
    if (stack->landing >= 0) live = MIN(live, stack->current.frames + stack->landing);
    set_adrift(stack, false);
    stack->site = SITE_NONE;
    if (live < stack->current.top) {
        pop_through(stack, live + 1);
    } else if (switches) {
        shadow_stack_descend(stack, function);
    }
    if (function != stack->function && !undo_tail_calls(stack, function))
        tail_call(stack, function);
}

void shadow_stack_find_stack(ShadowStack *stack, uint64_t slot) {
    if (stack->current.top->slot == UNMATCHED && stack->current.top->kind != FRAME_SIGNAL &&
        !stack->current.had_signal) {
        // The thread's first call is the first to show where its stack is.
        for (ShadowFrame *frame = stack->current.frames; frame <= stack->current.top; frame++)
            frame->slot = unmatched_above(slot);
        set_adrift(stack, false);
        return;
    }
    stack->departure = LEFT_BY_JUMP;
    follow_growth(stack, slot + SLOT_BYTES);
    settle(stack, slot, stack->function);
}

void shadow_stack_return_slowly(ShadowStack *stack, uint64_t slot) {
    follow_growth(stack, slot);
    if (stack->current.top->slot != slot) {
        FiberFrames *fiber = g_tree_lookup(stack->parked, GSIZE_TO_POINTER(slot));
        const uint64_t distance = slot - stack->current.top->slot;
        if (fiber)
            switch_stack(stack, fiber, slot);
        else if (stack->has_moving_stacks && stack->reach && distance % MOVE_UNIT_BYTES == 0)
            move_frames(stack, distance);
    }
    ShadowFrame *live = live_frame(&stack->current, slot);
    if (live && live < stack->current.top && live[1].slot == slot) {
        pop_through(stack, live + 1);
        set_adrift(stack, false);
    } else {
        stack->departure = LEFT_BY_STRAY_RETURN;
        stack->stray_slot = slot;
    }
}

// A jump into the middle of a function further out is a longjmp or a caught exception, unless it
// resumes a fiber that is in the same function. So the frames stay until a slot tells.
static bool land(ShadowStack *stack, FunctionId function) {
    ShadowFrame *frame = stack->current.top;
    for (int i = 0; i < MAX_LANDING_SEARCH && frame->kind != FRAME_BASE; i++, frame--) {
        if (frame->function != function) continue;
        stack->path = frame->path;
        stack->function = function;
        stack->landing = frame - 1 - stack->current.frames;
        return true;
    }
    return false;
}

// Goes back to the stack that was left last for it to grow, if this function asked for that.
static void resume_grown_stack(ShadowStack *stack, FunctionId function) {
    FiberFrames *grown = g_tree_lookup(stack->parked, GSIZE_TO_POINTER(stack->growing_top));
    const ShadowFrame *call = grown ? growth_call(grown) : NULL;
    if (call && call->function == function) switch_stack(stack, grown, call->slot);
}

void shadow_stack_arrive_slowly(ShadowStack *stack, FunctionId function, bool is_entry) {
    if (stack->departure == LEFT_BY_STRAY_RETURN &&
        stack->current.top->slot - stack->stray_slot > PUSHED_RETURN_BYTES) {
        if (is_entry) { // how makecontext starts a fiber
            switch_stack(stack, NULL, stack->stray_slot);
            set_adrift(stack, false);
            shadow_stack_descend(stack, function);
        } else {
            settle(stack, stack->stray_slot, function);
        }
        return;
    }
    if (function == stack->function || undo_tail_calls(stack, function)) return;
    if (!is_entry && stack->departure != LEFT_BY_JUMP && !(stack->function & FUNCTION_IS_STUB)) {
        set_adrift(stack, true);
        if (stack->departure == LEFT_BY_INDIRECT_JUMP) resume_grown_stack(stack, function);
        if (land(stack, function)) return;
    }
    tail_call(stack, function);
}

// A handler looks like a call, above a frame that keeps the state of the interrupted code.
void shadow_stack_signal_enter(ShadowStack *stack, uint64_t slot) {
    shadow_stack_push(stack, FRAME_SIGNAL, unmatched_above(slot), SITE_NONE);
    stack->current.top->departure = (uint8_t)stack->departure;
    stack->current.had_signal = true;
    shadow_stack_push(stack, FRAME_CALL, slot, SITE_NONE);
    stack->departure = LEFT_BY_CALL;
    set_adrift(stack, false);
}

void shadow_stack_signal_return(ShadowStack *stack) {
    ShadowFrame *frame = stack->current.top;
    while (frame->kind != FRAME_SIGNAL && frame->kind != FRAME_BASE) frame--;
    set_adrift(stack, frame->kind != FRAME_SIGNAL);
    shadow_stack_jump(stack, true, SITE_NONE);
    if (frame->kind != FRAME_SIGNAL) return;
    if (frame->departure != LEFT_BY_STRAY_RETURN) stack->departure = frame->departure;
    pop_through(stack, frame);
}

static gboolean hold_frames(G_GNUC_UNUSED void *key, void *value, void *held) {
    FiberFrames *frames = value;
    for (ShadowFrame *frame = frames->frames; frame <= frames->top; frame++)
        g_ptr_array_add(held, &frame->path);
    return FALSE;
}

GPtrArray *shadow_stack_held_paths(ShadowStack *stack) {
    GPtrArray *held = g_ptr_array_new();
    g_ptr_array_add(held, &stack->path);
    hold_frames(NULL, &stack->current, held);
    g_tree_foreach(stack->parked, hold_frames, held);
    return held;
}
