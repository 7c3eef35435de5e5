// Describes the program's errors, with the block that each is about, and sends them to the host
// unless the program has turned that off.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/tools/heap/stacks.h"

typedef struct {
    // Of the first byte that may not be accessed, or of the instruction's access.
    GuestAddress address;
    uint64_t size_bytes;
    bool writes;
    HeapActor actor;
    const char *name; // of the routine for BY_ROUTINE, and of the parameter for BY_KERNEL
} BadAccess;

// The thread is at the instruction or at the routine's entry. This takes the heap's lock.
void faults_bad_access(Thread *thread, const BadAccess *access);

typedef struct {
    UndefinedUse use;
    HeapActor actor;
    const char *name;     // as in a BadAccess
    GuestAddress address; // for USE_IN_BUFFER: its first undefined byte, and the size from there
    uint64_t size_bytes;
    UndefinedOrigin origin;
    uint64_t created_at; // an address of code for ORIGIN_STACK, and else a StackId
} UndefinedValue;

// This takes the heap's lock too.
void faults_undefined(Thread *thread, const UndefinedValue *value);

// The caller holds the heap's lock for the rest. An invalid free at the start of a freed block is
// reported as a double free.

// For a thread at the entry of `function`.
void faults_bad_call(Thread *thread, HeapFaultKind kind, const char *function, uint64_t argument);
// `count` is its argument that limits the copy, or 0.
void faults_overlap(Thread *thread, const char *function, GuestAddress to, GuestAddress from,
                    uint64_t count);

// For a thread that has just made a client request.
StackId request_stack(const Thread *thread);
void faults_bad_request(Thread *thread, HeapFaultKind kind, GuestAddress address);
void faults_failed_check(Thread *thread, GuestAddress address, uint64_t size_bytes);

// The caller holds the recorder's lock too.
void faults_crash(Thread *thread, const siginfo_t *info);
