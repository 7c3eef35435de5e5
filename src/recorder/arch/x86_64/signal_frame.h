// The frame that the kernel builds on a program's stack for a signal handler, built by hand.
#pragma once

#include "recorder/arch/x86_64/context.h"

#include <signal.h>
#include <ucontext.h>

// Where a ucontext_t keeps each Register.
extern const uint8_t saved_register_index[REGISTER_COUNT];

// What the kernel told the recorder's handler, to pass on to the program's.
typedef struct {
    uint64_t error_code, trap_number, fault_address;
    uint64_t vector_features; // the components that this thread's frames hold
    uint32_t vector_bytes;
} FrameFacts;

void frame_facts_take(FrameFacts *facts, const ucontext_t *kernel_frame);

// The parts of a frame that are not processor state.
typedef struct {
    uint64_t mask;
    stack_t alternate_stack;
} FrameSignalState;

typedef struct {
    GuestAddress top;    // the frame goes below this
    GuestAddress bottom; // and, if this is not 0, above this
    GuestAddress handler, restorer;
    const siginfo_t *info;
    FrameSignalState state;
} FrameRequest;

enum { RED_ZONE_BYTES = 128 };

// Saves the context in a frame and makes it enter the handler. Returns false, with the context
// unchanged, if the frame cannot be written.
bool frame_push(Context *context, const FrameFacts *facts, const FrameRequest *request);

// Loads the context from the frame that a handler has returned from. False if that is not one.
bool frame_pop(Context *context, const FrameFacts *facts, FrameSignalState *state);
