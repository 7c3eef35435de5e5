// The compiled code of one address space, which its cores borrow while their L1 stages run.
//
// A Jit serves one core at a time, so nothing in it needs a lock, and its code can be patched or
// dropped at any moment. The pool has as many as have been in use at once. That is at most one for
// each of the host's workers, however many threads the program has.
#pragma once

#include "model/jit/jit.h"

typedef struct JitPool JitPool;

JitPool *jit_pool_new(void);
// Every Jit must have been given back.
void jit_pool_free(JitPool *pool);

// Counts the cores that use the pool. They must all have the same settings, block ids and memory.
void jit_pool_join(JitPool *pool);
void jit_pool_leave(JitPool *pool);
// Whether more than one does.
bool jit_pool_is_shared(const JitPool *pool);

// Returns a detached Jit, or NULL if there is none to spare. Any thread may call these two.
Jit *jit_pool_take(JitPool *pool);
void jit_pool_give(JitPool *pool, Jit *jit);
