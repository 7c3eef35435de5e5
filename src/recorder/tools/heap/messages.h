// Sends findings and questions to the host, as protocol.h lays them out. Each goes at once, so
// that a process which is killed loses none.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/linux/loader.h"
#include "recorder/tools/heap/stacks.h"

// Notes what the program's first message will say.
void messages_init(const ProgramLaunch *launch);
// Sends that message, if it is due. The caller holds the recorder's lock.
void messages_start_if_new(Thread *thread);

// The caller holds both locks for these.
void messages_before_fork(Thread *thread);
void messages_in_forked_child(void);

// Fills in the program. Up to FAULT_STACK_COUNT stacks follow the message.
void messages_send(Thread *thread, HeapMessage message, const StackId *stacks, size_t count);
// The caller holds the heap's lock. `is_new` has the host log it at once. By Memcheck's rules the
// thread waits until a new error is logged, and the host may then have the process exit.
void messages_fault(Thread *thread, const HeapFault *fault, const StackId stacks[FAULT_STACK_COUNT],
                    bool is_new);
// The caller holds the heap's lock for these two as well. A text is under HEAP_MAX_TEXT_BYTES.
void messages_fault_with_text(Thread *thread, const HeapFault *fault, const char *text,
                              const StackId stacks[FAULT_STACK_COUNT]);
void messages_print(Thread *thread, const char *text, StackId stack);
void messages_holding(Thread *thread, StackId stack, HeapHolding holding);

// Waits for the answer, which is all zeros if nobody reads this thread's messages. The caller holds
// the recorder's lock, and no other thread can send a fault.
HeapAnswer messages_ask(Thread *thread, HeapMessage question);
// The same, but only Memcheck's rules need the answer.
HeapAnswer messages_end(Thread *thread, HeapEnd end);
