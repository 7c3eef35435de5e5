// One address space of the program: reads its definitions (trace/definition.h), and turns its own
// numbers for blocks and mappings into those of the whole run.
//
// A space is counted by reference, and shared by the readers of its threads. Any of them may call
// these functions.
#pragma once

#include "engine/memory_order.h"
#include "engine/run.h"
#include "engine/thread_group.h"

typedef struct TracedSpace TracedSpace;

// Both return NULL after failing the run. The second starts with a copy of the parent's
// definitions, and takes a reference to `memory` unless that is NULL.
TracedSpace *space_new(SimRun *run, uint64_t slot);
TracedSpace *space_fork(SimRun *run, TracedSpace *parent, const SpawnEvent *event,
                        VirtualMemory *memory);

// Both are NULL unless the kernel is simulated.
VirtualMemory *space_memory(const TracedSpace *space);
MemoryOrder *space_memory_order(const TracedSpace *space);

JitPool *space_compiled_code(const TracedSpace *space);

// NULL until the space's only thread gives it one, which the space then owns.
ThreadGroup *space_thread_group(const TracedSpace *space);
void space_set_thread_group(TracedSpace *space, ThreadGroup *group);

TracedSpace *space_ref(TracedSpace *space);
void space_unref(TracedSpace *space); // which may be NULL

// Reads all the definitions that are published. The ids stay valid for the life of the space.
BlockIds space_catch_up(TracedSpace *space);

// Whether a whole chunk of definitions is unread, so that their writer may soon have to wait.
bool space_has_backlog(const TracedSpace *space);

// As SimSender.find_mapping.
bool space_find_mapping(void *space, uint64_t own_number, uint32_t *number);
